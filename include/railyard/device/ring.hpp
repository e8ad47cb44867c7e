#pragma once

// The producer's side of the request ring and of the bounce slots.
//
// Both hand out tickets in order, and a thread waits only on holders of earlier tickets. A wavefront's lanes claim
// together and no lane waits for another's slot, so lanes that run in lockstep cannot deadlock. That needs at least
// as many slots as a wavefront has lanes.

#include <railyard/device/wait.hpp>

namespace railyard::detail {

RAILYARD_DEVICE std::uint64_t depth_of(const DeviceState* state) { return std::uint64_t{1} << state->depth_bits; }

RAILYARD_DEVICE void await_room(DeviceState* state, std::uint64_t requests) {
  std::uint64_t consumed = 0;
  poll_until(state, [&] {
    consumed = target::load(&state->mailbox->consumed);
    return requests <= consumed + depth_of(state);
  });
  // Racing writers may set the cache back, which only costs another look at the host.
  target::store(&state->consumed_cache, consumed);
}

RAILYARD_DEVICE std::uint64_t fill(DeviceState* state, std::uint64_t ticket, std::uint64_t header, std::uint64_t remote,
                                   std::uint64_t local, std::uint64_t size) {
  const unsigned depth_bits = state->depth_bits;
  const std::uint64_t mask = depth_of(state) - 1;
  Request* const slot = target::global(&state->ring[ticket & mask]);
  // A CPU's next claim waits until this slot's stores have left, so the line must be at hand by then.
  target::prepare_to_store(&state->ring[(ticket + 96) & mask]);
  slot->remote = remote;
  slot->local = local;
  slot->size = size;
  target::store_release(&slot->header, header | lap_of(ticket, depth_bits));
  return ticket + 1;
}

/// A CPU's claim also waits for saved registers to reach the stack. With the wait out of line, none are saved.
RAILYARD_COLD std::uint64_t fill_when_free(DeviceState* state, std::uint64_t ticket, std::uint64_t header,
                                           std::uint64_t remote, std::uint64_t local, std::uint64_t size) {
  await_room(state, ticket + 1);
  return fill(state, ticket, header, remote, local, size);
}

/// Returns the count of requests up to and including this one.
RAILYARD_DEVICE std::uint64_t push(DeviceState* state, std::uint64_t header, std::uint64_t remote = 0,
                                   std::uint64_t local = 0, std::uint64_t size = 0) {
  const target::Claim claim = target::claim(&state->claimed);
  if (claim.wave_end > target::load(&state->consumed_cache) + depth_of(state)) {
    if constexpr (!target::kLanesRunTogether) return fill_when_free(state, claim.mine, header, remote, local, size);
    await_room(state, claim.wave_end);
  }
  return fill(state, claim.mine, header, remote, local, size);
}

RAILYARD_DEVICE void await_completion(const DeviceState* state, std::uint64_t requests) {
  poll_until(state, [=] { return target::load(&state->mailbox->completed) >= requests; });
  target::acquire();
}

/// Registered host memory for data that a NIC cannot reach where it lies.
class BounceSlot {
 public:
  RAILYARD_DEVICE explicit BounceSlot(DeviceState* state)
      : state_(state), ticket_(target::claim(&state->bounce_claimed).mine) {
    const BounceTurn* const turn = &state->bounce_turns[index()];
    const std::uint64_t lap = ticket_ / kBounceSlots;
    poll_until(state, [=] { return target::load(&turn->lap) == lap; });
    target::acquire();
    if (const std::uint64_t requests = target::load(&turn->busy_until)) await_completion(state, requests);
  }

  RAILYARD_DEVICE std::uint64_t index() const { return ticket_ % kBounceSlots; }
  RAILYARD_DEVICE std::byte* data() const { return target::global(state_->bounce + index() * kBounceBytes); }

  /// The next owner may use the slot once so many requests are complete.
  RAILYARD_DEVICE void hand_on(std::uint64_t requests) const {
    BounceTurn* const turn = &state_->bounce_turns[index()];
    target::store(&turn->busy_until, requests);
    target::store_release(&turn->lap, ticket_ / kBounceSlots + 1);
  }

 private:
  DeviceState* state_;
  std::uint64_t ticket_;
};

}  // namespace railyard::detail
