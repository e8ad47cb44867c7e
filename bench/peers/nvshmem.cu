// Two of `railyard bench`'s measures on NVSHMEM, with the same grids. scripts/gpu-check builds and runs it.
// It starts its own two PEs, and prints the one-way latency of p in microseconds and the GB/s of a 1 MiB put.

#include <nvshmem.h>
#include <nvshmemx.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr std::size_t kBytes = 1 << 20;

void require(bool good, const char* step) {
  if (good) return;
  std::fprintf(stderr, "nvshmem: cannot %s\n", step);
  std::exit(1);
}

__global__ void ping_pong(std::uint64_t* flag, std::uint64_t repeats) {
  const int me = nvshmem_my_pe();
  for (std::uint64_t i = 1; i <= repeats; ++i) {
    if (me == 0) nvshmem_uint64_p(flag, i, 1);
    nvshmem_uint64_wait_until(flag, NVSHMEM_CMP_GE, i);
    if (me == 1) nvshmem_uint64_p(flag, i, 0);
  }
}

__global__ void put(char* to, const char* from, std::uint64_t repeats) {
  const std::size_t share = kBytes / gridDim.x;
  const std::size_t at = blockIdx.x * share;
  for (std::uint64_t i = 0; i < repeats; ++i) nvshmemx_putmem_nbi_block(to + at, from + at, share, 1);
  __syncthreads();
  if (threadIdx.x == 0) nvshmem_quiet();
}

/// Seconds for one repeat, in the best of nine rounds of about 4 ms. PE 0's clock decides for both PEs.
template <class Launch>
double best_of(std::uint64_t* flag, double* shared_seconds, Launch launch) {
  double best = INFINITY;
  std::uint64_t repeats = 1;
  for (int round = 0; round < 9;) {
    require(cudaMemset(flag, 0, sizeof *flag) == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess, "clear a flag");
    nvshmem_barrier_all();
    const auto began = std::chrono::steady_clock::now();
    launch(repeats);
    require(cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess, "run a kernel");
    double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    if (nvshmem_my_pe() == 0) nvshmem_double_p(shared_seconds, seconds, 0);
    nvshmem_barrier_all();
    seconds = nvshmem_double_g(shared_seconds, 0);
    if (seconds < 0.0005) {
      repeats *= 8;
      continue;
    }
    best = std::min(best, seconds / repeats);
    repeats = static_cast<std::uint64_t>(0.004 / best) + 1;
    ++round;
  }
  return best;
}

void join(int me, const int (&pipe_ends)[2]) {
  int devices = 0;
  require(cudaGetDeviceCount(&devices) == cudaSuccess && cudaSetDevice(me % devices) == cudaSuccess, "select a GPU");
  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  require(me == 0 ? nvshmemx_get_uniqueid(&id) == 0 && write(pipe_ends[1], &id, sizeof id) == sizeof id
                  : read(pipe_ends[0], &id, sizeof id) == sizeof id,
          "share the job's id");
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  nvshmemx_set_attr_uniqueid_args(me, 2, &id, &attributes);
  require(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes) == 0, "start");
}

}  // namespace

int main() {
  int pipe_ends[2];
  require(pipe(pipe_ends) == 0, "make a pipe");
  const pid_t child = fork();
  require(child >= 0, "fork");
  const int me = child == 0 ? 1 : 0;
  close(pipe_ends[me]);
  join(me, pipe_ends);

  auto* const flag = static_cast<std::uint64_t*>(nvshmem_malloc(sizeof(std::uint64_t)));
  auto* const seconds = static_cast<double*>(nvshmem_malloc(sizeof(double)));
  auto* const data = static_cast<char*>(nvshmem_align(4096, 2 * kBytes));
  require(flag != nullptr && seconds != nullptr && data != nullptr, "allocate");
  const double round_trip = best_of(flag, seconds, [&](std::uint64_t repeats) { ping_pong<<<1, 1>>>(flag, repeats); });
  const double transfer = best_of(flag, seconds, [&](std::uint64_t repeats) {
    if (me == 0) put<<<32, 512>>>(data, data + kBytes, repeats);
  });
  nvshmem_finalize();

  int status = 0;
  if (me == 1) return 0;
  require(waitpid(child, &status, 0) == child && status == 0, "end PE 1");
  std::printf("%.3g %.3g\n", round_trip / 2 * 1e6, kBytes * 1e-9 / transfer);
}
