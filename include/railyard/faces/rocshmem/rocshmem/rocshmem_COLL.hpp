#pragma once

// Collectives. On each PE of the team, one host thread or one thread group of a kernel makes the call. Hosts pair up
// with hosts and kernels with kernels, and each side is in one collective of a team at a time.
// The names with `_wg_` in the middle, and `_to_all`, are the spellings from before rocSHMEM 3.0.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RAILYARD_ROC_CALL(...) ::railyard::detail::CollectiveCall{::railyard::detail::Collective::__VA_ARGS__}

// A sync returns once all members have called it. A barrier is a quiet and then a sync.

#define RAILYARD_ROC_SYNC_ALL(F, call, kind) \
  F(void, , call, (), (), core.collective(::railyard::roc::world_handle(), RAILYARD_ROC_CALL(kind)))
#define RAILYARD_ROC_SYNC(F, call, kind) \
  F(void, , call, (rocshmem_team_t team), (), core.collective(team, RAILYARD_ROC_CALL(kind)))
#define RAILYARD_ROC_SYNCS(F) \
  RAILYARD_ROC_SYNC_ALL(F##_CTX, _barrier_all, barrier) RAILYARD_ROC_SYNC_ALL(F##_CTX, _sync_all, sync) \
  RAILYARD_ROC_SYNC(F##_CTX, _team_sync, sync) \
  RAILYARD_ROC_ONLY_CTX(F, void, , _barrier, (rocshmem_team_t team), collective(team, RAILYARD_ROC_CALL(barrier))) \
  RAILYARD_ROC_ONLY_CTX(F, void, , _sync, (rocshmem_team_t team), collective(team, RAILYARD_ROC_CALL(sync)))

namespace rocshmem {
RAILYARD_ROC_SYNCS(RAILYARD_ROC_BOTH) RAILYARD_ROC_SYNC_ALL(RAILYARD_ROC_THREAD, _barrier, barrier)
RAILYARD_ROC_SYNCS(RAILYARD_ROC_WAVE) RAILYARD_ROC_SYNC_ALL(RAILYARD_ROC_WAVE, _barrier, barrier)
RAILYARD_ROC_SYNCS(RAILYARD_ROC_WG) RAILYARD_ROC_SYNC_ALL(RAILYARD_ROC_WG, _barrier, barrier)
RAILYARD_ROC_SYNC_ALL(RAILYARD_ROC_BLOCK_CTX, _wg_barrier_all, barrier)
RAILYARD_ROC_SYNC_ALL(RAILYARD_ROC_BLOCK_CTX, _wg_sync_all, sync)
RAILYARD_ROC_SYNC(RAILYARD_ROC_BLOCK_CTX, _wg_team_sync, sync)
RAILYARD_ROC_SYNC(RAILYARD_ROC_HOST, _barrier, barrier)
}

// Data movement. On return the caller's destination is filled, and its source may be reused.
// S is "mem" or nothing, and W the bytes of an element. With `keeps`, a broadcast leaves the root's destination alone.

#define RAILYARD_ROC_WIDTH(T) sizeof(::railyard::roc::Native<T>)
#define RAILYARD_ROC_DATA(T, ...) (rocshmem_team_t team, T* dest, const T* source, int nelems __VA_OPT__(, ) __VA_ARGS__)
#define RAILYARD_ROC_MOVE(kind, ...) RAILYARD_ROC_CALL(kind, dest, source, static_cast<size_t>(nelems), __VA_ARGS__)
#define RAILYARD_ROC_BROADCAST(F, R, T, N, S, W, keeps) \
  F##_CTX(R, N, _broadcast##S, RAILYARD_ROC_DATA(T, int pe_root), (), \
          core.collective(team, RAILYARD_ROC_MOVE(broadcast, W, pe_root, keeps)))
#define RAILYARD_ROC_MOVES(F, R, T, N, S, W, keeps) \
  RAILYARD_ROC_BROADCAST(F, R, T, N, S, W, keeps) \
  F##_CTX(R, N, _alltoall##S, RAILYARD_ROC_DATA(T), (), core.collective(team, RAILYARD_ROC_MOVE(all_to_all, W))) \
  F##_CTX(R, N, _fcollect##S, RAILYARD_ROC_DATA(T), (), core.collective(team, RAILYARD_ROC_MOVE(fcollect, W)))

#define RAILYARD_ROC_TYPED_MOVES(F, T, N) \
  RAILYARD_ROC_MOVES(RAILYARD_ROC_WG, void, T, N, , RAILYARD_ROC_WIDTH(T), false) \
  RAILYARD_ROC_MOVES(RAILYARD_ROC_WAVE, int, T, N, , RAILYARD_ROC_WIDTH(T), false) \
  RAILYARD_ROC_MOVES(RAILYARD_ROC_BLOCK, void, T, N##_wg, , RAILYARD_ROC_WIDTH(T), true) \
  RAILYARD_ROC_WG(void, N, _alltoallv, \
                  (rocshmem_team_t team, T* dest, const size_t* /*dest_nelems*/, const size_t* dest_displs, \
                   T* source, const size_t* source_nelems, const size_t* source_displs), (), \
                  core.collective(team, RAILYARD_ROC_CALL(all_to_all_shares, dest, source, 0, RAILYARD_ROC_WIDTH(T), 0, false, {}, \
                                                          {dest_displs, source_displs, source_nelems}))) \
  RAILYARD_ROC_BROADCAST(RAILYARD_ROC_HOST, void, T, N, , RAILYARD_ROC_WIDTH(T), false) \
  RAILYARD_ROC_ONLY_CTX(RAILYARD_ROC_HOST, void, N, _broadcast, \
                        (T* dest, const T* source, int nelems, int pe_root, int pe_start, int log_pe_stride, \
                         int pe_size, long* /*p_sync*/), \
                        collective_on_set(pe_start, log_pe_stride, pe_size, \
                                          RAILYARD_ROC_MOVE(broadcast, RAILYARD_ROC_WIDTH(T), pe_root, true)))

namespace rocshmem {
RAILYARD_TYPES_SCALAR(RAILYARD_ROC_TYPED_MOVES, ) RAILYARD_ROC_TYPES_HALF(RAILYARD_ROC_TYPED_MOVES, )
RAILYARD_ROC_MOVES(RAILYARD_ROC_WG, void, void, , mem, 1, false)
RAILYARD_ROC_MOVES(RAILYARD_ROC_WAVE, int, void, , mem, 1, false)
}

// Reductions. On return the caller has its result, and its source may be reused.

#define RAILYARD_ROC_ARITHMETIC(T, op) \
  {::railyard::detail::Arithmetic::Op::op, ::railyard::detail::Arithmetic::kNumberOf<::railyard::roc::Native<T>>, RAILYARD_ROC_WIDTH(T)}
#define RAILYARD_ROC_COMBINE(T, Op) ::railyard::detail::combine<::railyard::roc::Native<T>, ::railyard::Op>()
#define RAILYARD_ROC_REDUCE(F, T, N, call, kind, op) \
  RAILYARD_ROC_ONLY_CTX(F, int, N, call, RAILYARD_ROC_DATA(T), \
                        reduce(team, RAILYARD_ROC_MOVE(kind, RAILYARD_ROC_WIDTH(T)), RAILYARD_ROC_ARITHMETIC(T, op)))
#define RAILYARD_ROC_HOST_REDUCE(T, N, call, kind, Op) \
  RAILYARD_ROC_ONLY_CTX(RAILYARD_ROC_HOST, int, N, call, RAILYARD_ROC_DATA(T), \
                        collective(team, RAILYARD_ROC_MOVE(kind, RAILYARD_ROC_WIDTH(T)), RAILYARD_ROC_COMBINE(T, Op)))

#define RAILYARD_ROC_REDUCTIONS(F, T, N, name, Op, op) \
  RAILYARD_ROC_REDUCE(RAILYARD_ROC_WG, T, N, name##_reduce, reduce, op) \
  RAILYARD_ROC_REDUCE(RAILYARD_ROC_WAVE, T, N, name##_reduce, reduce, op) \
  RAILYARD_ROC_REDUCE(RAILYARD_ROC_BLOCK, T, N, name##_wg_reduce, reduce, op) \
  RAILYARD_ROC_REDUCE(RAILYARD_ROC_WG, T, N, name##_reduce_scatter, reduce_scatter, op) \
  RAILYARD_ROC_REDUCE(RAILYARD_ROC_WAVE, T, N, name##_reduce_scatter, reduce_scatter, op) \
  RAILYARD_ROC_HOST_REDUCE(T, N, name##_reduce, reduce, Op) \
  RAILYARD_ROC_HOST_REDUCE(T, N, name##_reduce_scatter, reduce_scatter, Op) \
  RAILYARD_ROC_HOST_REDUCE(T, N, name##_to_all, reduce, Op) \
  RAILYARD_ROC_ONLY_CTX(RAILYARD_ROC_HOST, void, N, name##_to_all, \
                        (T* dest, const T* source, int nelems, int pe_start, int log_pe_stride, int pe_size, \
                         T* /*p_wrk*/, long* /*p_sync*/), \
                        collective_on_set(pe_start, log_pe_stride, pe_size, RAILYARD_ROC_MOVE(reduce, RAILYARD_ROC_WIDTH(T)), \
                                          RAILYARD_ROC_COMBINE(T, Op))) \
  RAILYARD_ROC_ONLY_CTX(RAILYARD_ROC_HOST, int, N, name##_reduce_on_stream, RAILYARD_ROC_DATA(T, hipStream_t stream), \
                        enqueue_collective(team, RAILYARD_ROC_MOVE(reduce, RAILYARD_ROC_WIDTH(T)), RAILYARD_ROC_ARITHMETIC(T, op), stream))

#define RAILYARD_ROC_REDUCE_NUMBERS(F, T, N) \
  RAILYARD_OPS_SUM_PRODUCT(RAILYARD_ROC_REDUCTIONS, F, T, N) RAILYARD_OPS_MIN_MAX(RAILYARD_ROC_REDUCTIONS, F, T, N)
#define RAILYARD_ROC_REDUCE_INTEGERS(F, T, N) \
  RAILYARD_ROC_REDUCE_NUMBERS(F, T, N) RAILYARD_OPS_BITWISE(RAILYARD_ROC_REDUCTIONS, F, T, N)

namespace rocshmem {
RAILYARD_TYPES_REAL(RAILYARD_ROC_REDUCE_NUMBERS, ) RAILYARD_ROC_TYPES_HALF(RAILYARD_ROC_REDUCE_NUMBERS, )
RAILYARD_TYPES_COUNTER(RAILYARD_ROC_REDUCE_INTEGERS, ) RAILYARD_TYPES_SHORT(RAILYARD_ROC_REDUCE_INTEGERS, )
RAILYARD_TYPES_NARROW_SIGNED(RAILYARD_ROC_REDUCE_INTEGERS, ) RAILYARD_TYPES_NARROW_UNSIGNED(RAILYARD_ROC_REDUCE_INTEGERS, )
RAILYARD_ROC_REDUCE_INTEGERS(, char, _char) RAILYARD_ROC_REDUCE_INTEGERS(, signed char, _schar)
RAILYARD_ROC_REDUCE_INTEGERS(, unsigned char, _uchar)
}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
