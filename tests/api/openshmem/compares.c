/* Prints whose header this is, then for each comparison whether 5 holds against 4, 5 and 6. */
#include <shmem.h>
#include <stdio.h>

int main(void) {
  static long word = 5;
  const int comparisons[] = {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT, SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE};
  shmem_init();
  printf("%s", SHMEM_VENDOR_STRING);
  for (int i = 0; i < 6; ++i) {
    putchar(' ');
    for (long other = 4; other <= 6; ++other) printf("%d", shmem_long_test(&word, comparisons[i], other));
  }
  shmem_finalize();
  return 0;
}
