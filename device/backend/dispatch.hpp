#pragma once

// The one place where a route turns into a back end. A back end is a small class, made for one operation on one PE:
//
// - put_word(op, to, value) and get_word(from) move one scalar. `op` tells data, signals and a sync's flags apart.
// - put<Group, InFlight>() and get<Group, InFlight>() are a group's transfers, with InFlight loads in flight for each
//   lane. The caller syncs the group before and after.
// - read<Group, ElementBytes>(from, bytes, use) calls use(at, data, bytes, lane) on the peer's data, piece by piece.
// - atomic(op, word, update) and fetch_atomic(word, update).
// - order_before_signal() keeps the next signal behind the data that this back end has carried. The collectives
//   call target::release() in its place, so a back end that needs more must be added to KernelPeers::signal().
// - fence() and quiet() are static, and cover all PEs that the back end reaches.

#include <railyard/device/backend/direct.hpp>
#include <railyard/device/backend/proxy.hpp>

namespace railyard::detail {

/// What one operation needs of a RouteEntry.
struct BackendChoice {
  std::int64_t offset;
  unsigned backend = RAILYARD_BACKEND_DIRECT;
  unsigned queue = 0;
};

/// Returns operation(backend).
template <class Operation>
RAILYARD_DEVICE auto dispatch(DeviceState* state, BackendChoice route, int pe, Operation operation) {
  if (route.backend == RAILYARD_BACKEND_DIRECT) return operation(DirectBackend{state, route.offset});
  return operation(ProxyBackend(state, route.queue, pe));
}

RAILYARD_DEVICE void fence_all_backends(const HandleData& job) {
  DirectBackend::fence();
  ProxyBackend::fence(job);
}

RAILYARD_DEVICE void quiet_all_backends(const HandleData& job) {
  DirectBackend::quiet();
  ProxyBackend::quiet(job);
}

}  // namespace railyard::detail
