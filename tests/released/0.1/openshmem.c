// OpenSHMEM 1.5, from C.

#include <shmem.h>

#include "check.h"

static long counter, lock;
static uint64_t arrived;

int main(void) {
  shmem_init();
  const int me = shmem_my_pe(), next = (me + 1) % shmem_n_pes();
  int major, minor;
  shmem_info_get_version(&major, &minor);
  CHECK(major == SHMEM_MAJOR_VERSION && (major > 1 || minor >= 5));
  int* const words = shmem_calloc(8, sizeof *words);

  shmem_ctx_t context;
  CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &context) == 0);
  shmem_ctx_int_p(context, words, me, next);
  shmem_ctx_quiet(context);
  shmem_ctx_destroy(context);
  shmem_put_signal(words + 1, &me, 1, &arrived, 1, SHMEM_SIGNAL_ADD, next);
  CHECK(shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, 1) == 1);
  CHECK(words[0] == (me + 3) % 4 && words[1] == words[0] && shmem_g(words, next) == me);

  shmem_long_atomic_inc(&counter, 0);
  shmem_barrier_all();
  shmem_set_lock(&lock);
  shmem_long_p(&counter, shmem_atomic_fetch(&counter, 0) + 1, 0);
  shmem_clear_lock(&lock);
  shmem_barrier_all();
  CHECK(shmem_long_g(&counter, 0) == 8);

  CHECK(shmem_int_sum_reduce(SHMEM_TEAM_WORLD, words + 2, words, 1) == 0 && words[2] == 6);
  CHECK(shmem_fcollect(SHMEM_TEAM_WORLD, words + 4, words, 1) == 0 && words[4] == 3);
  shmem_team_t even;
  CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, 2, NULL, 0, &even) == 0);
  CHECK(shmem_team_my_pe(even) == (me % 2 == 0 ? me / 2 : -1));
  shmem_team_destroy(even);
  shmem_free(words);
  shmem_finalize();
}
