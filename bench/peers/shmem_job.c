#include <shmem.h>
#include <stdlib.h>

#include "job.h"

int job_me;
int job_size;

/// Collectives take these in turn, since a PE may start one while another PE is still in the last.
static struct {
  long* sync;
  double* work;
} scratch[2];
static unsigned turn;

void job_start(void) {
  shmem_init();
  job_me = shmem_my_pe();
  job_size = shmem_n_pes();
  for (int i = 0; i < 2; ++i) {
    scratch[i].sync = job_allocate(SHMEM_SYNC_SIZE * sizeof(long));
    scratch[i].work = job_allocate(kLargestBytes / 2 + SHMEM_REDUCE_MIN_WRKDATA_SIZE * sizeof(double));
    for (int word = 0; word < SHMEM_SYNC_SIZE; ++word) scratch[i].sync[word] = SHMEM_SYNC_VALUE;
  }
  shmem_barrier_all();
}

void job_finish(void) { shmem_finalize(); }

void job_abort(void) {
  shmem_global_exit(1);
  abort();
}

void* job_allocate(size_t bytes) {
  void* const memory = shmem_align(4096, bytes);
  if (memory == NULL) job_abort();
  return memory;
}

void job_barrier(void) { shmem_barrier_all(); }

void job_broadcast(double* data, size_t count, int root) {
  shmem_broadcast64(data, data, count, root, 0, 0, job_size, scratch[++turn % 2].sync);
}

void job_sum(double* to, const double* from, size_t count) {
  ++turn;
  shmem_double_sum_to_all(to, from, (int)count, 0, 0, job_size, scratch[turn % 2].work, scratch[turn % 2].sync);
}

void job_all_gather(double* to, const double* from, size_t count) {
  shmem_fcollect64(to, from, count, 0, 0, job_size, scratch[++turn % 2].sync);
}

void job_all_to_all(double* to, const double* from, size_t count) {
  shmem_alltoall64(to, from, count, 0, 0, job_size, scratch[++turn % 2].sync);
}
