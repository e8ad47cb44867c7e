#pragma once

// Whole operations on send queues. A block has one to a peer on each rail. The first is its `home`, which atomics,
// signals and small transfers take. `remote` is an offset in the peer's heap.

#include <railyard/device/backend/queues.hpp>
#include <railyard/device/backend/send_payloads.hpp>
#include <railyard/device/core/routes.hpp>

namespace railyard::detail {

struct Stripe {
  unsigned rail;
  unsigned bytes;
};

/// The request that goes on with a transfer of at least kBulkBytes, from byte `at`. Blocks take turns on the rails, and
/// a large transfer takes all of them.
RAILYARD_STEP Stripe stripe_at(SendQueueRef home, std::size_t at, std::size_t bytes) {
  constexpr std::size_t kStripeFrom = 128 << 10;
  constexpr unsigned kLargest = 256 << 20;
  const unsigned rails = home->rails;
  unsigned share = bytes < kLargest ? static_cast<unsigned>(bytes) : kLargest;
  unsigned rail = 0;
  if (rails > 1) {
    if (share >= kStripeFrom) share = ((share - 1) / rails | (kBulkBytes - 1)) + 1;
    const unsigned stripe = static_cast<unsigned>(at / kBulkBytes) / (share / kBulkBytes);
    rail = ((block_hash() >> home.all()->block_bits) + stripe) % rails;
  }
  return {rail, bytes - at < share ? static_cast<unsigned>(bytes - at) : share};
}

/// One that nobody waits for here.
template <class Payload>
RAILYARD_DEVICE void start(SendQueueRef queue, Role role, std::uint64_t remote, Payload payload) {
  post(queue, role, remote, payload);
}

/// Slots are handed out as those of the proxy's ring are, and cannot deadlock for the same reason.
RAILYARD_STEP std::uint16_t take_result_slot(SendQueueRef queue) {
  const std::uint64_t number = claim(&queue.all()->results_claimed);
  const auto slot = static_cast<std::uint16_t>(number % kResultSlots);
  poll_until(target::global(queue.state),
             [=] { return target::load(&queue.all()->result_laps[slot]) == number / kResultSlots; });
  return slot;
}

/// Frees the slot.
RAILYARD_STEP std::uint64_t await_result(SendQueueRef queue, std::uint64_t end, unsigned slot) {
  poll_for_nic(queue, end);
  target::acquire();
  const std::uint64_t result = target::load(queue.all()->results + slot);
  std::uint64_t* const lap = &queue.all()->result_laps[slot];
  const std::uint64_t next_lap = target::load(lap) + 1;
  target::release_to_nic();
  target::store(lap, next_lap);
  return result;
}

/// Fills in the payload's slot.
template <class Payload>
RAILYARD_DEVICE std::uint64_t fetch(SendQueueRef queue, Role role, std::uint64_t remote, Payload payload) {
  payload.slot = take_result_slot(queue);
  return await_result(queue.unhoisted(), post(queue, role, remote, payload), payload.slot);
}

}  // namespace railyard::detail
