#pragma once

// NVSHMEM's puts, gets, signals, atomics, waits and ordering. rows.h has their rules.

#include <railyard/faces/nv/rows.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RAILYARD_NV_ROW_STRIDED(F, T, N, call, action, W) \
  F(void, N, call, (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), (), \
    core.action(dest, source, {dst, sst}, nelems, W, pe))
#define RAILYARD_NV_STRIDED_SIZED(F, T, N, S, W) \
  RAILYARD_NV_ROW_STRIDED(F, T, N, _iput##S, put_strided, W) RAILYARD_NV_ROW_STRIDED(F, T, N, _iget##S, get_strided, W)
#define RAILYARD_NV_STRIDED(F, T, N) RAILYARD_NV_STRIDED_SIZED(F, T, N, , sizeof(T))

#define RAILYARD_NV_TRANSFERS(F) \
  RAILYARD_NV_TYPES(RAILYARD_ROWS_RMA, F) RAILYARD_NV_SIZES(RAILYARD_ROWS_RMA_SIZED, F) \
  RAILYARD_ROWS_RMA_SIZED(F, void, , mem, 1) \
  RAILYARD_NV_TYPES(RAILYARD_NV_STRIDED, F) RAILYARD_NV_SIZES(RAILYARD_NV_STRIDED_SIZED, F)
#define RAILYARD_NV_SIGNALLED_PUTS(F) \
  RAILYARD_NV_TYPES(RAILYARD_ROWS_PUT_SIGNAL, F) RAILYARD_NV_SIZES(RAILYARD_ROWS_PUT_SIGNAL_SIZED, F) \
  RAILYARD_ROWS_PUT_SIGNAL_SIZED(F, void, , mem, 1)
#define RAILYARD_NV_SIGNAL(F) \
  F(void, , _signal_op, (uint64_t* sig_addr, uint64_t signal, int sig_op, int pe), (), \
    core.signal(sig_addr, signal, sig_op, pe))

RAILYARD_NV_TRANSFERS(RAILYARD_NV_BOTH) RAILYARD_NV_SCOPES(RAILYARD_NV_TRANSFERS)
RAILYARD_NV_SIGNALLED_PUTS(RAILYARD_NV_THREAD) RAILYARD_NV_SCOPES(RAILYARD_NV_SIGNALLED_PUTS)
RAILYARD_NV_TYPES(RAILYARD_ROWS_ELEMENT, RAILYARD_NV_BOTH) RAILYARD_NV_TYPES(RAILYARD_ROWS_ELEMENT, RAILYARD_NVX_STREAM)
RAILYARD_NV_SIGNAL(RAILYARD_NVX_BOTH) RAILYARD_NV_SIGNAL(RAILYARD_NVX_STREAM)

RAILYARD_NV_BOTH(void, , _fence, (), (), core.fence())
RAILYARD_NV_BOTH(void, , _quiet, (), (), core.quiet())
RAILYARD_NVX_STREAM(void, , _quiet, (), (), core.quiet())

// Atomics.

#define RAILYARD_NV_WORD_ATOMICS(F, T, N) \
  RAILYARD_ROWS_ATOMIC_SET(F, T, N) F(T, N, _atomic_fetch, (const T* source, int pe), (), core.load(source, pe))

RAILYARD_TYPES_WORD(RAILYARD_NV_WORD_ATOMICS, RAILYARD_NV_BOTH)
RAILYARD_TYPES_COUNTER(RAILYARD_ROWS_ATOMIC_ADD, RAILYARD_NV_BOTH)
RAILYARD_TYPES_COUNTER(RAILYARD_ROWS_ATOMIC_INTEGER, RAILYARD_NV_BOTH)
RAILYARD_TYPES_MASK(RAILYARD_ROWS_ATOMIC_BITWISE, RAILYARD_NV_BOTH)

// Waits and tests.

#define RAILYARD_NV_WAITS(F, T, N) RAILYARD_ROWS_WAIT(F, T, N) RAILYARD_ROWS_WATCH(F, int, T, N, _test, test_many)
#define RAILYARD_NV_STREAM_WAIT(F, T, N) \
  F(void, N, _wait_until, (T* ivar, int cmp, T cmp_value), (), core.wait_all(ivar, 1, nullptr, cmp, cmp_value, nullptr))
#define RAILYARD_NV_STREAM_WAITS(F, T, N) \
  RAILYARD_NV_STREAM_WAIT(F, T, N) \
  F(void, N, _wait_until_all, (T* ivars, size_t nelems, const int* status, int cmp, T cmp_value), (), \
    core.wait_all(ivars, nelems, status, cmp, cmp_value, nullptr)) \
  F(void, N, _wait_until_all_vector, (T* ivars, size_t nelems, const int* status, int cmp, T* cmp_values), (), \
    core.wait_all(ivars, nelems, status, cmp, 0, cmp_values))

RAILYARD_TYPES_FLAG(RAILYARD_NV_WAITS, RAILYARD_NV_THREAD)
RAILYARD_TYPES_FLAG(RAILYARD_NV_STREAM_WAITS, RAILYARD_NVX_STREAM)
RAILYARD_NV_STREAM_WAIT(RAILYARD_NVX_STREAM, uint64_t, _signal)
RAILYARD_NV_THREAD(uint64_t, , _signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value), (),
                   core.wait(sig_addr, cmp, cmp_value))
RAILYARD_NV_BOTH(uint64_t, , _signal_fetch, (uint64_t* sig_addr), (), core.fetch_signal(sig_addr))

// The forms that name queue pairs. A fence or a quiet covers all of them, and every PE.

#define RAILYARD_NV_QP_ORDER(suffix, Group, call, action) \
  RAILYARD_NV_ROW(KERNEL, nvshmemx_qp, suffix, Group, void, , call, \
                  (int /*pe*/, nvshmemx_qp_handle_t* /*handles*/, int /*count*/), (), core.action())
#define RAILYARD_NV_QP_CALLS(F, suffix, Group) \
  RAILYARD_NV_TYPES(RAILYARD_ROWS_RMA, F) RAILYARD_NV_TYPES(RAILYARD_ROWS_PUT_SIGNAL, F) \
  RAILYARD_NV_QP_ORDER(suffix, Group, _fence, fence) RAILYARD_NV_QP_ORDER(suffix, Group, _quiet, quiet)

RAILYARD_NV_QP_CALLS(RAILYARD_NVX_QP, , Thread)
RAILYARD_NV_QP_CALLS(RAILYARD_NVX_QP_WARP, _warp, Wave)
RAILYARD_NV_QP_CALLS(RAILYARD_NVX_QP_BLOCK, _block, Block)
RAILYARD_NV_TYPES(RAILYARD_ROWS_ELEMENT, RAILYARD_NVX_QP) RAILYARD_NV_SIGNAL(RAILYARD_NVX_QP_CTX)
RAILYARD_NVX_HOST(int, , _qp_create, (int num_qps, nvshmemx_qp_handle_t** handles), (),
                  core.make_queue_pairs(num_qps, handles))
// NOLINTEND(bugprone-macro-parentheses)
    // clang-format on
