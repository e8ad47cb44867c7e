#include <mpi.h>
#include <stdlib.h>

#include "job.h"

int job_me;
int job_size;

void job_start(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &job_me);
  MPI_Comm_size(MPI_COMM_WORLD, &job_size);
}

void job_finish(void) { MPI_Finalize(); }

void job_abort(void) {
  MPI_Abort(MPI_COMM_WORLD, 1);
  abort();
}

void* job_allocate(size_t bytes) {
  void* memory = NULL;
  MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, &memory);
  return memory;
}

void job_barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

void job_broadcast(double* data, size_t count, int root) {
  MPI_Bcast(data, (int)count, MPI_DOUBLE, root, MPI_COMM_WORLD);
}

void job_sum(double* to, const double* from, size_t count) {
  MPI_Allreduce(from, to, (int)count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

void job_all_gather(double* to, const double* from, size_t count) {
  MPI_Allgather(from, (int)count, MPI_DOUBLE, to, (int)count, MPI_DOUBLE, MPI_COMM_WORLD);
}

void job_all_to_all(double* to, const double* from, size_t count) {
  MPI_Alltoall(from, (int)count, MPI_DOUBLE, to, (int)count, MPI_DOUBLE, MPI_COMM_WORLD);
}
