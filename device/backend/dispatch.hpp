#pragma once

// The one place where a route turns into a back end. A back end is a small class, made for one operation on one PE:
//
// - put_word(op, to, value) and get_word(from) move one scalar. `op` tells data, signals and a sync's flags apart.
// - put<Group>() and get<Group>() are a group's transfers. The caller syncs the group before and after.
// - read<Group, ElementBytes>(from, bytes, use) calls use(at, data, bytes, lane) on the peer's data, piece by piece.
//   Only collectives need it, so the doorbell back end has none.
// - atomic(op, word, update) and fetch_atomic(word, update).
// - order_before_signal(op) keeps the next signal behind the data that this back end has carried for the block.

#include <railyard/device/backend/direct.hpp>
#include <railyard/device/backend/doorbell.hpp>
#include <railyard/device/backend/proxy.hpp>
#include <railyard/device/core/routes.hpp>

namespace railyard::detail {

/// Returns operation(backend), for a route that is not direct. It was chosen with the same `May`.
template <Rings May, class Operation>
RAILYARD_DEVICE auto dispatch_queued(DeviceState* state, unsigned queue, int pe, Operation operation) {
  if constexpr (May == Rings::if_connected) {
    if (queue >= BackendChoice::kFirstSendQueue)
      return operation(DoorbellBackend(state, queue - BackendChoice::kFirstSendQueue));
  }
  return operation(ProxyBackend(state, queue, pe));
}

/// The same for any route.
template <Rings May, class Operation>
RAILYARD_DEVICE auto dispatch(DeviceState* state, BackendChoice route, int pe, Operation operation) {
  return route.is_direct() ? operation(DirectBackend{state, route.offset})
                           : dispatch_queued<May>(state, route.queue, pe, operation);
}

template <class Group, Rings May>
RAILYARD_DEVICE void quiet_queues(QueueSet job) {
  if (May == Rings::if_connected && job.has_doorbells) quiet_send_queues<Group>(job.state);
  if (is_leader<Group>()) ProxyBackend::quiet(job);
}

/// Here and below, the caller syncs the group before and after.
template <class Group, Rings May>
RAILYARD_DEVICE void quiet_all_backends(QueueSet job) {
  if (job.queue_count != 0) {
    slow_path([=] { quiet_queues<Group, May>(job); });
    if (May == Rings::if_connected) Group::sync();
  }
  if (is_leader<Group>()) DirectBackend::quiet();
}

template <class Group>
RAILYARD_DEVICE void fence_all_backends(QueueSet job) {
  // A later update may take another send queue or the proxy, and only a wait can keep it behind.
  if (job.has_doorbells) return quiet_all_backends<Group, Rings::if_connected>(job);
  if (!is_leader<Group>()) return;
  DirectBackend::fence();
  if (job.queue_count != 0) slow_path([=] { ProxyBackend::fence(job); });
}

}  // namespace railyard::detail
