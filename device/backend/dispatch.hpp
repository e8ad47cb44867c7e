#pragma once

// The one place where a route turns into a back end. A back end is a small class, made for one operation on one PE:
//
//   put_word(op, to, value), get_word(from)      one scalar; `op` says whether the put is data, a signal or a sync's
//   flag put<Group, InFlight>(), get<Group, InFlight>()   a group's transfer; the caller syncs the group before and
//   after read<Group, ElementBytes>(from, bytes, use)  calls use(at, data, bytes, lane) on the peer's data, piece by
//   piece atomic(op, word, update), fetch_atomic(word, update) order_before_signal()                        keeps the
//   next signal behind the data that this back end has carried static fence(), quiet()                      cover all
//   PEs that it reaches

#include <railyard/device/backend/direct.hpp>
#include <railyard/device/backend/proxy.hpp>

namespace railyard::detail {

/// What one operation needs of a RouteEntry.
struct Route {
  std::int64_t offset;
  unsigned backend = RAILYARD_BACKEND_DIRECT;
  unsigned queue = 0;
};

/// Returns operation(backend).
template <class Operation>
RAILYARD_DEVICE auto dispatch(DeviceState* state, Route route, int pe, Operation operation) {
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
