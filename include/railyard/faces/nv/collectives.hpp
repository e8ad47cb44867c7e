#pragma once

// NVSHMEM's teams and collectives. On each member, one host thread, one thread group of a kernel or one stream makes
// the call. Hosts pair up with hosts; kernels and streams pair up with each other.

#include <railyard/faces/nv/rows.hpp>

namespace railyard::nvshmem {

template <class T>
inline constexpr auto kNumberOf = std::is_same_v<T, __half>          ? detail::Arithmetic::Number::half
                                  : std::is_same_v<T, __nv_bfloat16> ? detail::Arithmetic::Number::bfloat
                                                                     : detail::Arithmetic::kNumberOf<T>;

}  // namespace railyard::nvshmem

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
RAILYARD_NV_BOTH(int, , _team_my_pe, (nvshmem_team_t team), (), core.team_of(team).my_pe())
RAILYARD_NV_BOTH(int, , _team_n_pes, (nvshmem_team_t team), (), core.team_of(team).n_pes())
RAILYARD_NV_BOTH(int, , _team_translate_pe, (nvshmem_team_t src_team, int src_pe, nvshmem_team_t dest_team), (),
                 core.team_of(src_team).translate(src_pe, core.team_of(dest_team)))
RAILYARD_NV_HOST(int, , _team_split_strided,
                 (nvshmem_team_t parent_team, int start, int stride, int size, const nvshmem_team_config_t* /*config*/,
                  long /*config_mask*/, nvshmem_team_t* new_team), (),
                 core.split(parent_team, start, stride, size, new_team))
RAILYARD_NV_HOST(int, , _team_split_2d,
                 (nvshmem_team_t parent_team, int xrange,
                  const nvshmem_team_config_t* /*xaxis_config*/, long /*xaxis_mask*/, nvshmem_team_t* xaxis_team,
                  const nvshmem_team_config_t* /*yaxis_config*/, long /*yaxis_mask*/, nvshmem_team_t* yaxis_team), (),
                 core.split_2d(parent_team, xrange, xaxis_team, yaxis_team))
RAILYARD_NVX_HOST(int, , _team_get_uniqueid, (nvshmemx_team_uniqueid_t* uniqueid), (), core.make_team_id(uniqueid))
RAILYARD_NVX_HOST(int, , _team_init,
                  (nvshmem_team_t* team, nvshmem_team_config_t* config, long config_mask, int npes, int pe_idx_in_team),
                  (), core.join_team(team, config, config_mask, npes, pe_idx_in_team))
RAILYARD_NV_HOST(void, , _team_destroy, (nvshmem_team_t team), (), core.destroy_unless_predefined(team))

#define RAILYARD_NV_CALL(...) {::railyard::detail::Collective::__VA_ARGS__}
#define RAILYARD_NV_DATA(T, ...) (nvshmem_team_t team, T* dest, const T* src, size_t nelems __VA_OPT__(, ) __VA_ARGS__)

// A sync returns once all members have called it. A barrier is a quiet and then a sync.
#define RAILYARD_NV_SYNCS(F) \
  F(void, , _barrier_all, (), (), core.collective(NVSHMEM_TEAM_WORLD, RAILYARD_NV_CALL(barrier))) \
  F(void, , _sync_all, (), (), core.collective(NVSHMEM_TEAM_WORLD, RAILYARD_NV_CALL(sync))) \
  F(int, , _barrier, (nvshmem_team_t team), (), core.collective(team, RAILYARD_NV_CALL(barrier))) \
  F(int, , _team_sync, (nvshmem_team_t team), (), core.collective(team, RAILYARD_NV_CALL(sync)))
#define nvshmem_sync nvshmem_team_sync

// S is "mem" or nothing, and W the bytes of an element.
#define RAILYARD_NV_MOVES_SIZED(F, T, N, S, W) \
  F(int, N, _broadcast##S, RAILYARD_NV_DATA(T, int root), (), \
    core.collective(team, RAILYARD_NV_CALL(broadcast, dest, src, nelems, W, root))) \
  F(int, N, _alltoall##S, RAILYARD_NV_DATA(T), (), core.collective(team, RAILYARD_NV_CALL(all_to_all, dest, src, nelems, W))) \
  F(int, N, _fcollect##S, RAILYARD_NV_DATA(T), (), core.collective(team, RAILYARD_NV_CALL(fcollect, dest, src, nelems, W)))
#define RAILYARD_NV_MOVES(F, T, N) RAILYARD_NV_MOVES_SIZED(F, T, N, , sizeof(T))

#define RAILYARD_NV_ROW_REDUCE(F, T, N, call, kind, op) \
  F(int, N, call, RAILYARD_NV_DATA(T), (), \
    core.reduce(team, RAILYARD_NV_CALL(kind, dest, src, nelems, sizeof(T)), \
                {::railyard::detail::Arithmetic::Op::op, ::railyard::nvshmem::kNumberOf<T>, sizeof(T)}))
#define RAILYARD_NV_REDUCE(F, T, N, name, Op, op) \
  RAILYARD_NV_ROW_REDUCE(F, T, N, name##_reduce, reduce, op) \
  RAILYARD_NV_ROW_REDUCE(F, T, N, name##_reducescatter, reduce_scatter, op)
#define RAILYARD_NV_REDUCE_NUMBERS(F, T, N) \
  RAILYARD_OPS_SUM_PRODUCT(RAILYARD_NV_REDUCE, F, T, N) RAILYARD_OPS_MIN_MAX(RAILYARD_NV_REDUCE, F, T, N)
#define RAILYARD_NV_REDUCE_BITS(F, T, N) RAILYARD_OPS_BITWISE(RAILYARD_NV_REDUCE, F, T, N)

#define RAILYARD_NV_COLLECTIVES(F) \
  RAILYARD_NV_SYNCS(F) RAILYARD_NV_TYPES(RAILYARD_NV_MOVES, F) RAILYARD_NV_MOVES_SIZED(F, void, , mem, 1) \
  RAILYARD_NV_TYPES(RAILYARD_NV_REDUCE_NUMBERS, F) RAILYARD_TYPES_BITS(RAILYARD_NV_REDUCE_BITS, F)

RAILYARD_NV_COLLECTIVES(RAILYARD_NV_BOTH) RAILYARD_NV_SCOPES(RAILYARD_NV_COLLECTIVES)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

#if defined(__HIPCC__) || defined(__CUDACC__) || !defined(RAILYARD_GPU_TARGET)
    namespace railyard::nvshmem {

  struct Located {
    double value;
    double location;
  };

  /// A tie goes to the lower location, so that the order of the members does not matter.
  struct MaxLocation {
    RAILYARD_ANYWHERE Located operator()(Located a, Located b) const {
      return a.value > b.value || (a.value == b.value && b.location > a.location) ? a : b;
    }
  };

}  // namespace railyard::nvshmem

/// A template, so that only the programs that call it compile it.
template <class Element = railyard::nvshmem::Located>
__device__ int nvshmemx_double2_maxloc_reduce_block(nvshmem_team_t team, double2* dest, const double2* src,
                                                    size_t nelems) {
  const railyard::detail::KernelJob& job = railyard::detail::kernel_job();
  job.reduce<railyard::Block>(railyard::Team(job.live_team(railyard::nvshmem::Nvshmem::team_number(team))),
                              reinterpret_cast<Element*>(dest), reinterpret_cast<const Element*>(src), nelems,
                              railyard::nvshmem::MaxLocation());
  return NVSHMEMX_SUCCESS;
}
#endif
