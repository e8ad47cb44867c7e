/* OpenSHMEM 1.5 on Railyard, for C and C++. shmem_calls.h lists the calls. */
#ifndef RAILYARD_SHMEM_H
#define RAILYARD_SHMEM_H

#include <stddef.h>
#include <stdint.h>

#include "shmem_calls.h"

#define SHMEM_MAJOR_VERSION 1
#define SHMEM_MINOR_VERSION 5
#define SHMEM_MAX_NAME_LEN 256
#define SHMEM_VENDOR_STRING "Railyard"

#define SHMEM_THREAD_SINGLE 0
#define SHMEM_THREAD_FUNNELED 1
#define SHMEM_THREAD_SERIALIZED 2
#define SHMEM_THREAD_MULTIPLE 3

/* These have Open MPI's values. Its shmem.h lies beside mpi.h, so a program that uses MPI too may include that header
 * by accident, and its comparisons must still mean the same. */
#define SHMEM_CMP_EQ 0
#define SHMEM_CMP_NE 1
#define SHMEM_CMP_GT 2
#define SHMEM_CMP_LE 3
#define SHMEM_CMP_LT 4
#define SHMEM_CMP_GE 5

#define SHMEM_SIGNAL_SET 0
#define SHMEM_SIGNAL_ADD 1

#define SHMEM_CTX_SERIALIZED 1L
#define SHMEM_CTX_PRIVATE 2L
#define SHMEM_CTX_NOSTORE 4L
#define SHMEM_TEAM_NUM_CONTEXTS 1L
#define SHMEM_MALLOC_ATOMICS_REMOTE 1L
#define SHMEM_MALLOC_SIGNAL_REMOTE 2L

#define SHMEM_SYNC_VALUE 0L
#define SHMEM_SYNC_SIZE 1
#define SHMEM_BARRIER_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_BCAST_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_COLLECT_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALL_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALLS_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_MIN_WRKDATA_SIZE 1

#define _SHMEM_MAJOR_VERSION SHMEM_MAJOR_VERSION
#define _SHMEM_MINOR_VERSION SHMEM_MINOR_VERSION
#define _SHMEM_MAX_NAME_LEN SHMEM_MAX_NAME_LEN
#define _SHMEM_VENDOR_STRING SHMEM_VENDOR_STRING
#define _SHMEM_CMP_EQ SHMEM_CMP_EQ
#define _SHMEM_CMP_NE SHMEM_CMP_NE
#define _SHMEM_CMP_GT SHMEM_CMP_GT
#define _SHMEM_CMP_GE SHMEM_CMP_GE
#define _SHMEM_CMP_LT SHMEM_CMP_LT
#define _SHMEM_CMP_LE SHMEM_CMP_LE
#define _SHMEM_SYNC_VALUE SHMEM_SYNC_VALUE
#define _SHMEM_BARRIER_SYNC_SIZE SHMEM_SYNC_SIZE
#define _SHMEM_BCAST_SYNC_SIZE SHMEM_SYNC_SIZE
#define _SHMEM_COLLECT_SYNC_SIZE SHMEM_SYNC_SIZE
#define _SHMEM_REDUCE_SYNC_SIZE SHMEM_SYNC_SIZE
#define _SHMEM_REDUCE_MIN_WRKDATA_SIZE SHMEM_REDUCE_MIN_WRKDATA_SIZE

typedef struct railyard_shmem_team* shmem_team_t;
typedef struct railyard_shmem_ctx* shmem_ctx_t;
typedef struct {
  int num_contexts;
} shmem_team_config_t;

#define SHMEM_TEAM_INVALID ((shmem_team_t)0)
#define SHMEM_TEAM_WORLD ((shmem_team_t)1)
#define SHMEM_TEAM_SHARED ((shmem_team_t)2)
#define SHMEM_CTX_INVALID ((shmem_ctx_t)0)
#define SHMEM_CTX_DEFAULT ((shmem_ctx_t)1)

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Declares each row twice: as shmem_..., and as pshmem_... for profiling tools. */
#define RAILYARD_SHMEM_DECLARE(R, N, call, parameters, ...) \
  R shmem##N##call parameters;                              \
  R pshmem##N##call parameters;
#define RAILYARD_SHMEM_DECLARE_CTX(R, N, call, parameters, ...) \
  RAILYARD_SHMEM_DECLARE(R, N, call, parameters, )              \
  RAILYARD_SHMEM_DECLARE(R, _ctx##N, call, (shmem_ctx_t ctx, RAILYARD_UNWRAP parameters), )
RAILYARD_SHMEM_ALL(RAILYARD_SHMEM_DECLARE)

/* Any one PE may call it, and it ends them all. */
__attribute__((noreturn)) void shmem_global_exit(int status);
__attribute__((noreturn)) void pshmem_global_exit(int status);

/* Deprecated names. After start_pes, the job is finalized when the program exits with status 0. */
void start_pes(int npes);
int _my_pe(void);
int _num_pes(void);
void* shmalloc(size_t size);
void* shmemalign(size_t alignment, size_t size);
void* shrealloc(void* ptr, size_t size);
void shfree(void* ptr);

#include "shmem_inline.h"

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#include "shmem_generic.h"

#endif
