#pragma once

// Collectives. Those with `_wg_` in the middle, and `_to_all`, are the spellings from before rocSHMEM 3.0.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RAILYARD_ROC_CALL(kind, ...) \
  ::railyard::detail::CollectiveCall{::railyard::detail::Collective::kind __VA_OPT__(, ) __VA_ARGS__}

// Meetings.

#define RAILYARD_ROC_MEET_ALL(SIDE, name, kind, Group) \
  RAILYARD_ROC_CTX(SIDE, void, name, (), collective Group, (::railyard::roc::world_handle(), RAILYARD_ROC_CALL(kind)))
#define RAILYARD_ROC_MEET(SIDE, name, kind, Group) \
  RAILYARD_ROC_CTX(SIDE, void, name, (rocshmem_team_t team), collective Group, (team, RAILYARD_ROC_CALL(kind)))
#define RAILYARD_ROC_MEETINGS(SIDE, G, Group) \
  RAILYARD_ROC_MEET_ALL(SIDE, _barrier_all##G, barrier, Group) \
  RAILYARD_ROC_MEET_ALL(SIDE, _sync_all##G, sync, Group) \
  RAILYARD_ROC_MEET(SIDE, _team_sync##G, sync, Group) \
  RAILYARD_ROC_##SIDE(void, _ctx_barrier##G, (rocshmem_ctx_t ctx, rocshmem_team_t team), \
                      collective Group, (ctx, team, RAILYARD_ROC_CALL(barrier))) \
  RAILYARD_ROC_##SIDE(void, _ctx_sync##G, (rocshmem_ctx_t ctx, rocshmem_team_t team), \
                      collective Group, (ctx, team, RAILYARD_ROC_CALL(sync))) \
  RAILYARD_ROC_KERNEL(void, _barrier##G, (), collective Group, \
                      (::railyard::roc::default_context(), ::railyard::roc::world_handle(), RAILYARD_ROC_CALL(barrier)))

namespace rocshmem {
RAILYARD_ROC_MEETINGS(BOTH, , )
RAILYARD_ROC_MEETINGS(KERNEL, _wave, <::railyard::Wave>)
RAILYARD_ROC_MEETINGS(KERNEL, _wg, <::railyard::Block>)
RAILYARD_ROC_MEET_ALL(KERNEL, _wg_barrier_all, barrier, <::railyard::Block>)
RAILYARD_ROC_MEET_ALL(KERNEL, _wg_sync_all, sync, <::railyard::Block>)
RAILYARD_ROC_MEET(KERNEL, _wg_team_sync, sync, <::railyard::Block>)
RAILYARD_ROC_HOST(void, _barrier, (rocshmem_team_t team),
                  collective, (::railyard::roc::default_context(), team, RAILYARD_ROC_CALL(barrier)))
}

// Data movement. `keeps` says that a broadcast leaves the root's destination alone, as the older calls did.

#define RAILYARD_ROC_DATA(T) (rocshmem_ctx_t ctx, rocshmem_team_t team, T* dest, const T* source, int nelems)
#define RAILYARD_ROC_ROOTED(T) (rocshmem_ctx_t ctx, rocshmem_team_t team, T* dest, const T* source, int nelems, int pe_root)
#define RAILYARD_ROC_MOVE(kind, W, ...) \
  RAILYARD_ROC_CALL(kind, dest, source, static_cast<size_t>(nelems), W __VA_OPT__(, ) __VA_ARGS__)

#define RAILYARD_ROC_MOVES(R, T, before, after, W, Group, keeps) \
  RAILYARD_ROC_KERNEL(R, _ctx##before##_alltoall##after, RAILYARD_ROC_DATA(T), \
                      collective<::railyard::Group>, (ctx, team, RAILYARD_ROC_MOVE(all_to_all, W))) \
  RAILYARD_ROC_KERNEL(R, _ctx##before##_fcollect##after, RAILYARD_ROC_DATA(T), \
                      collective<::railyard::Group>, (ctx, team, RAILYARD_ROC_MOVE(fcollect, W))) \
  RAILYARD_ROC_KERNEL(R, _ctx##before##_broadcast##after, RAILYARD_ROC_ROOTED(T), \
                      collective<::railyard::Group>, (ctx, team, RAILYARD_ROC_MOVE(broadcast, W, pe_root, keeps)))

#define RAILYARD_ROC_TYPED_MOVES(F, T, N) \
  RAILYARD_ROC_MOVES(void, T, N, _wg, sizeof(T), Block, false) \
  RAILYARD_ROC_MOVES(int, T, N, _wave, sizeof(T), Wave, false) \
  RAILYARD_ROC_MOVES(void, T, N##_wg, , sizeof(T), Block, true) \
  RAILYARD_ROC_KERNEL(void, N##_alltoall_wg, (rocshmem_team_t team, T* dest, const T* source, int nelems), \
                      collective<::railyard::Block>, \
                      (::railyard::roc::default_context(), team, RAILYARD_ROC_MOVE(all_to_all, sizeof(T)))) \
  RAILYARD_ROC_KERNEL(void, N##_alltoallv_wg, \
                      (rocshmem_team_t team, T* dest, const size_t* /*dest_nelems*/, const size_t* dest_displs, \
                       T* source, const size_t* source_nelems, const size_t* source_displs), \
                      collective<::railyard::Block>, \
                      (::railyard::roc::default_context(), team, \
                       RAILYARD_ROC_CALL(all_to_all_shares, dest, source, 0, sizeof(T), 0, false, {}, \
                                         {dest_displs, source_displs, source_nelems}))) \
  RAILYARD_ROC_HOST(void, _ctx##N##_broadcast, RAILYARD_ROC_ROOTED(T), \
                    collective, (ctx, team, RAILYARD_ROC_MOVE(broadcast, sizeof(T), pe_root))) \
  RAILYARD_ROC_HOST(void, _ctx##N##_broadcast, \
                    (rocshmem_ctx_t ctx, T* dest, const T* source, int nelems, int pe_root, int pe_start, \
                     int log_pe_stride, int pe_size, long* /*p_sync*/), \
                    collective_on_set, \
                    (ctx, pe_start, log_pe_stride, pe_size, RAILYARD_ROC_MOVE(broadcast, sizeof(T), pe_root, true)))

namespace rocshmem {
RAILYARD_TYPES_SCALAR(RAILYARD_ROC_TYPED_MOVES, )
RAILYARD_ROC_MOVES(void, void, , mem_wg, 1, Block, false)
RAILYARD_ROC_MOVES(int, void, , mem_wave, 1, Wave, false)
}

// Reductions. `name` is _ctx_TYPE_OP.

#define RAILYARD_ROC_ARITHMETIC(T, op) \
  ::railyard::detail::Arithmetic{::railyard::detail::Arithmetic::Op::op, ::railyard::detail::Arithmetic::kNumberOf<T>, \
                                 sizeof(T)}
#define RAILYARD_ROC_REDUCE(T, name, kind, op, Group) \
  RAILYARD_ROC_KERNEL(int, name, RAILYARD_ROC_DATA(T), reduce<::railyard::Group>, \
                      (ctx, team, RAILYARD_ROC_MOVE(kind, sizeof(T)), RAILYARD_ROC_ARITHMETIC(T, op)))
#define RAILYARD_ROC_HOST_REDUCE(T, name, kind, Reduction) \
  RAILYARD_ROC_HOST(int, name, RAILYARD_ROC_DATA(T), collective, \
                    (ctx, team, RAILYARD_ROC_MOVE(kind, sizeof(T)), ::railyard::detail::combine<T, ::railyard::Reduction>))

#define RAILYARD_ROC_HOST_REDUCTIONS(T, name, op, Reduction) \
  RAILYARD_ROC_HOST_REDUCE(T, name##_reduce, reduce, Reduction) \
  RAILYARD_ROC_HOST_REDUCE(T, name##_reduce_scatter, reduce_scatter, Reduction) \
  RAILYARD_ROC_HOST_REDUCE(T, name##_to_all, reduce, Reduction) \
  RAILYARD_ROC_HOST(void, name##_to_all, \
                    (rocshmem_ctx_t ctx, T* dest, const T* source, int nelems, int pe_start, int log_pe_stride, \
                     int pe_size, T* /*p_wrk*/, long* /*p_sync*/), \
                    collective_on_set, (ctx, pe_start, log_pe_stride, pe_size, RAILYARD_ROC_MOVE(reduce, sizeof(T)), \
                                        ::railyard::detail::combine<T, ::railyard::Reduction>))

#define RAILYARD_ROC_REDUCTIONS(T, name, op, Reduction) \
  RAILYARD_ROC_HOST_REDUCTIONS(T, name, op, Reduction) \
  RAILYARD_ROC_REDUCE(T, name##_reduce_wg, reduce, op, Block) \
  RAILYARD_ROC_REDUCE(T, name##_wg_reduce, reduce, op, Block) \
  RAILYARD_ROC_REDUCE(T, name##_reduce_wave, reduce, op, Wave) \
  RAILYARD_ROC_REDUCE(T, name##_reduce_scatter_wg, reduce_scatter, op, Block) \
  RAILYARD_ROC_REDUCE(T, name##_reduce_scatter_wave, reduce_scatter, op, Wave) \
  RAILYARD_ROC_HOST(int, name##_reduce_on_stream, \
                    (rocshmem_ctx_t ctx, rocshmem_team_t team, T* dest, const T* source, int nelems, hipStream_t stream), \
                    enqueue_collective, \
                    (ctx, team, RAILYARD_ROC_MOVE(reduce, sizeof(T)), RAILYARD_ROC_ARITHMETIC(T, op), stream))

#define RAILYARD_ROC_OF_NUMBERS(F, T, N) \
  F(T, _ctx##N##_sum, sum, Sum) F(T, _ctx##N##_prod, product, Product) \
  F(T, _ctx##N##_min, min, Min) F(T, _ctx##N##_max, max, Max)
#define RAILYARD_ROC_OF_INTEGERS(F, T, N) \
  RAILYARD_ROC_OF_NUMBERS(F, T, N) \
  F(T, _ctx##N##_and, bit_and, BitAnd) F(T, _ctx##N##_or, bit_or, BitOr) F(T, _ctx##N##_xor, bit_xor, BitXor)

namespace rocshmem {
RAILYARD_TYPES_REAL(RAILYARD_ROC_OF_NUMBERS, RAILYARD_ROC_REDUCTIONS)
RAILYARD_TYPES_SIGNED(RAILYARD_ROC_OF_INTEGERS, RAILYARD_ROC_REDUCTIONS)
RAILYARD_ROC_OF_INTEGERS(RAILYARD_ROC_REDUCTIONS, short, _short)
}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
