/* C11's type-generic forms. Each function returns what it has found, for pe_test.cpp to judge. */

#include <shmem.h>

static int next(void) { return (shmem_my_pe() + 1) % shmem_n_pes(); }

double generic_transfers(void) {
  static float real;
  static long double wide[2];
  static unsigned char byte;
  const long double sent[2] = {0.25L, 0.5L};
  shmem_p(&real, 1.5F, next());
  shmem_put(SHMEM_CTX_DEFAULT, wide, sent, 2, next());
  shmem_p(SHMEM_CTX_DEFAULT, &byte, 200, next());
  shmem_barrier_all();
  return real + (double)shmem_g((const long double*)&wide[1], next()) + shmem_g(&byte, next());
}

long generic_atomics(void) {
  static unsigned int mask = 0xf0;
  static long count = 10;
  long fetched = 0;
  shmem_atomic_inc(&count, next());
  shmem_fence();
  shmem_atomic_fetch_add_nbi(&fetched, &count, 5, next());
  shmem_atomic_xor(SHMEM_CTX_DEFAULT, &mask, 0xff, next());
  shmem_quiet();
  shmem_wait_until(&mask, SHMEM_CMP_EQ, 0x0f);
  return 100 * fetched + shmem_atomic_fetch(&count, next());
}

int generic_collectives(void) {
  static short one = 1;
  static short sum;
  static long work[SHMEM_BARRIER_SYNC_SIZE];
  shmem_sum_reduce(SHMEM_TEAM_WORLD, &sum, &one, 1);
  shmem_sync(SHMEM_TEAM_WORLD);
  shmem_sync(0, 0, shmem_n_pes(), work);
  return sum;
}
