// Every row of shmem_calls.h, as a function. The usual names are weak, so that a profiling tool can replace them.

#include "api/openshmem/face.hpp"

#pragma GCC diagnostic ignored "-Wunused-parameter"  // hints and work arrays

#define DEFINE(R, N, call, parameters, arguments, ...)                   \
  R pshmem##N##call parameters try { return __VA_ARGS__; } catch (...) { \
    die("shmem" #N #call);                                               \
  }                                                                      \
  R shmem##N##call parameters __attribute__((weak, alias("pshmem" #N #call)));

#define DEFINE_CTX(R, N, call, parameters, arguments, ...)                          \
  DEFINE(R, N, call, parameters, arguments, __VA_ARGS__)                            \
  DEFINE(R, _ctx##N, call, (shmem_ctx_t ctx, RAILYARD_SHMEM_UNWRAP parameters), (), \
         (pe = world_pe(ctx, pe), __VA_ARGS__))

namespace railyard::openshmem {
extern "C" {
#pragma GCC visibility push(default)

RAILYARD_SHMEM_ALL(DEFINE)

void start_pes(int /*npes*/) {
  shmem_init();
  finish_when_exiting();
}
int _my_pe() { return shmem_my_pe(); }
int _num_pes() { return shmem_n_pes(); }
void* shmalloc(size_t size) { return shmem_malloc(size); }
void* shmemalign(size_t alignment, size_t size) { return shmem_align(alignment, size); }
void* shrealloc(void* ptr, size_t size) { return shmem_realloc(ptr, size); }
void shfree(void* ptr) { shmem_free(ptr); }

void pshmem_global_exit(int status) { exit_all(status); }
void shmem_global_exit(int status) __attribute__((weak, alias("pshmem_global_exit"), noreturn));

#pragma GCC visibility pop
}
}  // namespace railyard::openshmem
