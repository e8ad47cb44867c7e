/* The C API, for host threads, on every target. Each call has the meaning of the native call of the same name, in
 * host.hpp, collectives.hpp, stream.hpp or registered_buffer.hpp. Sizes are in bytes unless a call takes a type. */
#ifndef RAILYARD_RAILYARD_H
#define RAILYARD_RAILYARD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum railyard_status {
  RAILYARD_OK,
  RAILYARD_ERROR_USAGE,  /* a bad argument, setting or input file */
  RAILYARD_ERROR_SYSTEM, /* the machine, a driver or the network cannot do what the job needs */
  RAILYARD_ERROR_REMOTE, /* another PE failed or left */
  RAILYARD_ERROR_TIMEOUT /* a step took longer than RAILYARD_TIMEOUT */
} railyard_status;

/* The cause and the remedy of this thread's latest failure, or "". The text lasts until its next failure. */
const char* railyard_last_error(void);

/* The job */

typedef struct railyard_unique_id {
  unsigned char bytes[128];
} railyard_unique_id;

railyard_status railyard_get_unique_id(railyard_unique_id* id);

/* Joins the launcher's job. With no launcher, the process is a job of one PE. */
railyard_status railyard_init(void);
railyard_status railyard_init_with_id(const railyard_unique_id* id, int rank, int size);
railyard_status railyard_finalize(void);

/* These two give -1 outside a job. */
int railyard_my_pe(void);
int railyard_n_pes(void);

/* Tells the kernels of a hipModule_t or CUmodule about the job. Call it after init and before their first launch. */
railyard_status railyard_module_init(void* module);

/* Memory */

railyard_status railyard_allocate(size_t bytes, size_t alignment, void** symmetric);
railyard_status railyard_deallocate(void* symmetric);

/* Where a kernel's loads and stores reach an address, or the start of the heap, on that PE. Null if only the network
 * does. */
railyard_status railyard_ptr(const void* symmetric, int pe, void** mapped);
railyard_status railyard_heap_base(int pe, void** mapped);

/* A railyard::RegisteredBuffer. Each must be deregistered, before finalize or after it; null is ignored. */
typedef struct railyard_registration railyard_registration;
railyard_status railyard_register(const void* start, size_t bytes, railyard_registration** registration);
void railyard_deregister(railyard_registration* registration);

railyard_status railyard_register_symmetric(void* start, size_t bytes);
railyard_status railyard_deregister_symmetric(void* start);

/* Streams */

/* A hipStream_t, a cudaStream_t or a stream of the CPU target; null is the default stream. A call on a stream returns
 * at once, and runs in the stream's order. With RAILYARD_HOST the calling thread does the work. */
typedef void* railyard_stream;
#define RAILYARD_HOST ((railyard_stream) ~(uintptr_t)0)

railyard_status railyard_stream_create(railyard_stream* stream);
railyard_status railyard_stream_destroy(railyard_stream stream);
railyard_status railyard_synchronize(railyard_stream stream);

/* Codes. A parameter that takes one is an int, and a value that is not listed is an error. */

enum { /* type */
       RAILYARD_INT8,
       RAILYARD_INT16,
       RAILYARD_INT32,
       RAILYARD_INT64,
       RAILYARD_UINT8,
       RAILYARD_UINT16,
       RAILYARD_UINT32,
       RAILYARD_UINT64,
       RAILYARD_FLOAT16,
       RAILYARD_BFLOAT16,
       RAILYARD_FLOAT32,
       RAILYARD_FLOAT64
};

enum { /* op */
       RAILYARD_OP_SUM,
       RAILYARD_OP_PRODUCT,
       RAILYARD_OP_MIN,
       RAILYARD_OP_MAX,
       RAILYARD_OP_AND,
       RAILYARD_OP_OR,
       RAILYARD_OP_XOR,
       RAILYARD_OP_SET
};

enum { /* compare */
       RAILYARD_CMP_EQ,
       RAILYARD_CMP_NE,
       RAILYARD_CMP_GT,
       RAILYARD_CMP_GE,
       RAILYARD_CMP_LT,
       RAILYARD_CMP_LE
};

/* Point to point */

railyard_status railyard_put(void* to, const void* from, size_t bytes, int pe, railyard_stream stream);
railyard_status railyard_get(void* to, const void* from, size_t bytes, int pe, railyard_stream stream);
railyard_status railyard_put_nbi(void* to, const void* from, size_t bytes, int pe);
railyard_status railyard_get_nbi(void* to, const void* from, size_t bytes, int pe);

/* `op` is SET or SUM. With 0 bytes it only signals. */
railyard_status railyard_put_signal(void* to, const void* from, size_t bytes, uint64_t* signal, uint64_t value, int op,
                                    int pe, railyard_stream stream);

/* On a word of 4 or 8 bytes. `op` is SET, SUM, AND, OR or XOR. The other pointers lead to host values of `type`. Unless
 * `old` is null, the call waits, and stores there the value from before. */
railyard_status railyard_atomic(void* word, int type, int op, const void* value, void* old, int pe);
railyard_status railyard_compare_swap(void* word, int type, const void* expected, const void* desired, void* old,
                                      int pe);

railyard_status railyard_wait_until(const uint64_t* word, int compare, uint64_t reference, railyard_stream stream);
railyard_status railyard_test(const uint64_t* word, int compare, uint64_t reference, int* holds);

railyard_status railyard_fence(void);
railyard_status railyard_quiet(railyard_stream stream);

/* Teams */

typedef uintptr_t railyard_team_id;
#define RAILYARD_TEAM_NONE ((railyard_team_id)0) /* what a PE gets from a split that leaves it out */
#define RAILYARD_TEAM_WORLD ((railyard_team_id)1)
#define RAILYARD_TEAM_SHARED ((railyard_team_id)2)

railyard_status railyard_team_split(railyard_team_id parent, int start, int stride, int size, railyard_team_id* team);
railyard_status railyard_team_destroy(railyard_team_id team);

/* These three give -1 if there is no such team or member. */
int railyard_team_my_pe(railyard_team_id team);
int railyard_team_n_pes(railyard_team_id team);
int railyard_team_translate(railyard_team_id team, int member, railyard_team_id other);

/* Collectives, on symmetric buffers */

railyard_status railyard_barrier(railyard_team_id team, railyard_stream stream);
railyard_status railyard_sync(railyard_team_id team, railyard_stream stream);
railyard_status railyard_broadcast(railyard_team_id team, void* to, const void* from, size_t bytes, int root,
                                   railyard_stream stream);
railyard_status railyard_collect(railyard_team_id team, void* to, const void* from, size_t bytes,
                                 railyard_stream stream);
railyard_status railyard_fcollect(railyard_team_id team, void* to, const void* from, size_t bytes,
                                  railyard_stream stream);
railyard_status railyard_all_to_all(railyard_team_id team, void* to, const void* from, size_t bytes,
                                    railyard_stream stream);

/* The three arrays of railyard::Shares, in bytes. */
railyard_status railyard_all_to_all_shares(railyard_team_id team, void* to, const size_t* to_offsets, const void* from,
                                           const size_t* from_offsets, const size_t* from_sizes,
                                           railyard_stream stream);

/* `op` is any but SET, and a bitwise one needs integers. */
railyard_status railyard_reduce(railyard_team_id team, void* to, const void* from, size_t count, int type, int op,
                                railyard_stream stream);
railyard_status railyard_reduce_scatter(railyard_team_id team, void* to, const void* from, size_t count, int type,
                                        int op, railyard_stream stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
