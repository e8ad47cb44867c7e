// An OpenSHMEM program that waits on a global variable for ever.

#include <shmem.h>

long never_set = -5;

int main() {
  shmem_init();
  shmem_long_wait_until(&never_set, SHMEM_CMP_GT, 0);
  shmem_finalize();
}
