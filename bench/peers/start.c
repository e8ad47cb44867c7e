// The shortest job that does anything: each PE greets the next.

#include <shmem.h>

int main(void) {
  static int greeting = -1;
  shmem_init();
  const int me = shmem_my_pe();
  const int next = (me + 1) % shmem_n_pes();
  shmem_int_p(&greeting, next, next);
  shmem_barrier_all();
  shmem_finalize();
  return greeting == me ? 0 : 1;
}
