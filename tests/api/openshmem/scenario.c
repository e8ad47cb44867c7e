/* An OpenSHMEM program that starts, ends or fails in the way that its argument names. */

#include <mpp/shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long word;
static int profiled;

/* As a profiling tool would. */
void shmem_quiet(void) {
  ++profiled;
  pshmem_quiet();
}

int main(int argc, char** argv) {
  const char* const name = argc > 1 ? argv[1] : "";
  long local = 0;
  if (strcmp(name, "starts-late") == 0) shmem_malloc(1);
  start_pes(0);
  if (strcmp(name, "exits-all") == 0) {
    printf("%d", _my_pe() == 0 ? 0 : 1);
    shmem_barrier_all();
    if (_my_pe() == 0) shmem_global_exit(argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0);
    for (;;) shmem_wait(&word, 0);
  }
  if (strcmp(name, "allocates") == 0) printf("%d", shmalloc(2 << 20) != NULL);
  if (strcmp(name, "puts-to-the-stack") == 0) shmem_long_p(&local, 1, 0);
  if (strcmp(name, "misaligns") == 0) shmem_int_atomic_inc((int*)((char*)&word + 1), 0);
  if (strcmp(name, "keeps-a-context") == 0) {
    shmem_ctx_t context;
    shmem_ctx_create(0, &context);
    shmem_ctx_destroy(context);
    shmem_ctx_long_p(context, &word, 1, 0);
  }
  if (strcmp(name, "outlives-its-team") == 0) {
    shmem_team_t team;
    shmem_ctx_t context;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 1, NULL, 0, &team);
    shmem_team_create_ctx(team, 0, &context);
    shmem_team_destroy(team);
    shmem_ctx_quiet(context);
  }
  if (strcmp(name, "has-no-context") == 0) {
    shmem_ctx_quiet(SHMEM_CTX_INVALID); /* allowed, unlike the put */
    shmem_ctx_long_p(SHMEM_CTX_INVALID, &word, 1, 0);
  }
  if (strcmp(name, "destroys-the-default") == 0) shmem_ctx_destroy(SHMEM_CTX_DEFAULT);
  if (strcmp(name, "miscompares") == 0) shmem_long_test(&word, 6, 0);
  if (strcmp(name, "profiles") == 0) {
    shmem_long_p(&word, 7, (_my_pe() + 1) % _num_pes());
    shmem_quiet();
    shmem_wait_until(&word, SHMEM_CMP_EQ, 7);
    printf("%d", profiled);
  }
  return 0;
}
