#pragma once

// Flushes and waits on send queues, for signals and for quiet.

#include <railyard/device/backend/send_payloads.hpp>
#include <railyard/device/groups.hpp>

namespace railyard::detail {

/// A write is complete once the target's NIC has it. It is in memory once a read behind it is complete.
RAILYARD_DEVICE void flush(SendQueueRef queue) {
  if ((target::load(queue.published()) & RAILYARD_PUBLISHED_UNFLUSHED) == 0) return;
  post(queue, Role::flush, 0, WordPayload{kUnwantedResult, sizeof(std::uint64_t)});
}

/// Waits for all that has been published so far. If no more has come meanwhile, the next quiet may skip the queue.
RAILYARD_STEP void await_published(SendQueueRef queue) {
  const std::uint64_t published = target::load(queue.published());
  if ((published & RAILYARD_PUBLISHED_BUSY) == 0) return;
  poll_for_nic(queue, published >> RAILYARD_PUBLISHED_SHIFT);
  if ((published & RAILYARD_PUBLISHED_UNFLUSHED) != 0) return;
  target::update(queue.published(), {WordOp::compare_swap, 8, published - RAILYARD_PUBLISHED_BUSY, published});
}

/// The first busy send queue among `queue` and those at each `step` after it, or RAILYARD_MOST_SEND_QUEUES.
RAILYARD_STEP unsigned next_busy(SendQueueRef queue, unsigned step) {
  constexpr unsigned kInFlight = 8;
  const unsigned used = low_half(target::load(&queue.all()->send_queues_used));
  RAILYARD_ROLLED
  for (; used > queue.index; queue.index += kInFlight * step) {
    unsigned busy = 0;
    for (unsigned k = 0; k < kInFlight; ++k) {
      // Past the end it looks at the first again, which needs no branch between the loads.
      const unsigned ahead = used > queue.index + k * step ? k * step : 0;
      busy |= (low_half(target::load(queue.published() + ahead)) & RAILYARD_PUBLISHED_BUSY) << k;
    }
    if (busy == 0) continue;
    for (; busy % 2 == 0; busy /= 2) queue.index += step;
    return queue.index;
  }
  return RAILYARD_MOST_SEND_QUEUES;
}

/// The group's lanes share the send queues. Each flushes all of its own before it waits for any, so that the round
/// trips overlap.
template <class Group>
RAILYARD_DEVICE void quiet_send_queues(DeviceState* state) {
  const auto next = [=](unsigned from) { return next_busy({state, from}, lane_in<Group>().count); };
  const unsigned first = next(lane_in<Group>().rank);
  RAILYARD_ROLLED
  for (unsigned index = first; index != RAILYARD_MOST_SEND_QUEUES; index = next(index + lane_in<Group>().count)) {
    target::by_value(index, [=](unsigned one) { flush({state, one}); });
  }
  RAILYARD_ROLLED
  for (unsigned index = first; index != RAILYARD_MOST_SEND_QUEUES; index = next(index + lane_in<Group>().count)) {
    await_published({state, index});
  }
}

}  // namespace railyard::detail
