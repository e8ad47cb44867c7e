// A program that runs MPI itself, and makes one job of its even ranks and one of its odd ones.

#include <mpi.h>

#include "checked_exchange.hpp"

using namespace railyard;

int main(int argc, char** argv) try {
  const std::string_view mistake = argc > 1 ? argv[1] : "";
  MPI_Comm half = MPI_COMM_WORLD;
  if (mistake == "too-early") join_job({}, {}, {.mpi_comm = &half}, {});
  if (mistake == "after-pmix") join_job(process_environment(), {.bootstrap = BootstrapKind::pmix}, {}, {})->leave();
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  auto job = join_job({}, {}, {.mpi_comm = &half}, {});
  MPI_Comm_free(&half);
  test::checked_exchange(*job);
  if (mistake == "wrong-order") MPI_Finalize();
  fmt::print("rank {} is PE {} of {}\n", rank, job->rank(), job->size());
  job->leave();
  job.reset();
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  return 1;
}
