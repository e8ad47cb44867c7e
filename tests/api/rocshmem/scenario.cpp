// Jobs that start or end in a way of their own. The argument names one.

#include <sys/wait.h>
#include <unistd.h>

#include <rocshmem/rocshmem.hpp>
#include <string_view>

using namespace rocshmem;

namespace {

__global__ void misuse(std::string_view how, int* word, rocshmem_team_t gone) {
  rocshmem_ctx_t context = ROCSHMEM_CTX_INVALID;
  if (how == "kernel-context") rocshmem_ctx_int_p(context, word, 1, 0);
  if (how == "kernel-team") rocshmem_ctx_sync_wg(ROCSHMEM_CTX_DEFAULT, gone);
  if (how == "kernel-comparison") rocshmem_int_wait_until(word, 17, 0);
  if (int own = 0; how == "kernel-source") {
    rocshmem_ctx_int_broadcast_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, word, &own, 1, 0);
  }
  if (int own = 0; how == "kernel-destination") {
    rocshmem_ctx_int_alltoall_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, &own, word, 1);
  }
  if (how == "kernel-pe") {
    rocshmem_wg_team_create_ctx(ROCSHMEM_TEAM_SHARED, 0, &context);
    rocshmem_ctx_int_p(context, word, 1, 5);
  }
}

__global__ void count_in(int* word) { rocshmem_int_atomic_inc(word, 0); }

/// Prints how many PEs have joined the job.
void join_by_id() {
  rocshmem_uniqueid_t id;
  rocshmem_init_attr_t attributes;
  int pipe_ends[2];
  if (pipe(pipe_ends) != 0) return;
  const pid_t child = fork();
  rocshmem_get_uniqueid(&id);  // on every PE, though only one id is used
  if ((child == 0 ? read(pipe_ends[0], &id, sizeof id) : write(pipe_ends[1], &id, sizeof id)) != sizeof id) return;
  rocshmem_set_attr_uniqueid_args(child == 0 ? 1 : 0, 2, &id, &attributes);
  rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attributes);
  // A second init nests, unless it asks for another job.
  if (rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attributes) != ROCSHMEM_SUCCESS) std::abort();
  rocshmem_finalize();
  rocshmem_set_attr_uniqueid_args(0, 1, &id, &attributes);
  if (rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attributes) != ROCSHMEM_ERROR) std::abort();
  auto* const word = static_cast<int*>(rocshmem_calloc(1, sizeof(int)));
  hipLaunchKernelGGL(count_in, 1, 1, 0, nullptr, word);
  hipDeviceSynchronize();
  rocshmem_barrier_all();
  if (child != 0) std::printf("%d", *word);
  rocshmem_finalize();
  if (child != 0) waitpid(child, nullptr, 0);
}

#if defined(MPI_VERSION)
/// Prints the size of a job of every other rank.
void join_by_communicator() {
  int rank = 0;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  rocshmem_init_attr_t attributes{.mpi_comm = &half};
  rank % 2 == 0 ? rocshmem_init(half) : static_cast<void>(rocshmem_init_attr(ROCSHMEM_INIT_WITH_MPI_COMM, &attributes));
  std::printf("%d", rocshmem_n_pes());
  rocshmem_finalize();
  MPI_Finalize();
}
#endif

}  // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  if (name == "joins-by-id") return join_by_id(), 0;
#if defined(MPI_VERSION)
  if (name == "joins-by-communicator") return join_by_communicator(), 0;
#endif
  if (name == "kernel-too-early") {
    hipLaunchKernelGGL(count_in, 1, 1, 0, nullptr, nullptr);
    return hipDeviceSynchronize() == hipSuccess ? 0 : 1;
  }

  rocshmem_init();
  auto* const word = static_cast<int*>(rocshmem_malloc(sizeof(int)));
  rocshmem_team_t team = nullptr;
  rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, 1, nullptr, 0, &team);
  rocshmem_team_destroy(team);
  rocshmem_ctx_t context;
  rocshmem_ctx_create(0, &context);
  rocshmem_ctx_destroy(context);

  if (name == "allocates") std::printf("%d", rocshmem_malloc(3 << 20) != nullptr);
  if (name == "maps") std::printf("%d", rocshmem_ptr(word, 1 - rocshmem_my_pe()) != nullptr);
  if (name == "exits")
    rocshmem_my_pe() == 0 ? rocshmem_global_exit(0) : rocshmem_int_wait_until(word, ROCSHMEM_CMP_EQ, 1);
  if (name == "host-context") rocshmem_ctx_int_p(context, word, 1, 0);
  if (name == "host-free") rocshmem_free(word + 1);
  if (name == "host-team") rocshmem_team_n_pes(team);
  if (name == "host-signal") rocshmem_putmem_signal(word, word, 0, nullptr, 0, 9, 0);
  if (name == "host-root") rocshmem_broadcastmem_on_stream(ROCSHMEM_TEAM_WORLD, word, word, 1, 4, nullptr);
  hipLaunchKernelGGL(misuse, 1, 1, 0, nullptr, name, word, team);
  if (hipDeviceSynchronize() != hipSuccess) return 1;
  rocshmem_finalize();
}
