#pragma once

// The kinds of work request that post() takes. They travel in registers, so each holds as little as it can.

#include <railyard/device/backend/send_queue.hpp>

namespace railyard::detail {

/// Up to 16 bytes that ride in the request.
struct ValuePayload {
  std::uint64_t first;
  std::uint64_t second;
  std::uint16_t bytes;
  bool is_signal;

  RAILYARD_DEVICE WorkRequest request(SendQueueRef queue) const {
    return {.op = NicOp::write_inline,
            .is_fenced = is_signal,
            .bytes = bytes,
            .remote_key = target::load(&queue->remote_key),
            .first = first,
            .second = second};
  }
};

/// Below this, latency matters most: a transfer takes the rail that a signal will take, and PCIe's strict ordering.
inline constexpr unsigned kBulkBytes = 4 << 10;

/// To or from this PE's heap.
struct HeapPayload {
  const void* local;
  std::uint32_t bytes;
  bool is_read;

  RAILYARD_DEVICE WorkRequest request(SendQueueRef queue) const {
    return {.op = is_read ? NicOp::read : NicOp::write,
            .bytes = bytes,
            .remote_key = target::load(!is_read && bytes >= kBulkBytes ? &queue->relaxed_key : &queue->remote_key),
            .local = reinterpret_cast<std::uintptr_t>(local),
            .local_key = target::load(&queue->heap_key)};
  }
};

inline constexpr std::uint16_t kUnwantedResult = kResultSlots;

/// A read of up to 8 bytes into a result slot.
struct WordPayload {
  std::uint16_t slot;
  std::uint16_t bytes;

  RAILYARD_DEVICE WorkRequest request(SendQueueRef queue) const {
    return {.op = NicOp::read,
            .bytes = bytes,
            .remote_key = target::load(&queue->remote_key),
            .local = reinterpret_cast<std::uintptr_t>(queue.all()->results + slot),
            .local_key = queue->results_key};
  }
};

struct AtomicPayload {
  std::uint64_t operand;
  std::uint64_t expected;
  std::uint16_t slot;
  bool is_add;
  bool is_signal;

  RAILYARD_DEVICE WorkRequest request(SendQueueRef queue) const {
    WorkRequest atomic = WordPayload{slot, sizeof operand}.request(queue);
    atomic.op = is_add ? NicOp::fetch_add : NicOp::compare_swap;
    atomic.is_fenced = is_signal && queue->before_add != RAILYARD_ORDER_BY_QUEUE;
    atomic.first = operand;
    atomic.second = expected;
    return atomic;
  }
};

}  // namespace railyard::detail
