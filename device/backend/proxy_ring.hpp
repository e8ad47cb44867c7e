#pragma once

// The producer's side of the request ring and of the bounce slots.
//
// Both hand out tickets in order, and a thread waits only on holders of earlier tickets. A wavefront's lanes claim
// together and no lane waits for another's slot, so lanes that run in lockstep cannot deadlock. That needs at least
// as many slots as a wavefront has lanes.
//
// The cold functions are small and call nothing. A kernel needs the registers of its largest callee on top of its
// own, and on AMD GPUs a callee that calls another, or nests its branches deeply, spills.

#include <railyard/device/core/wait.hpp>
#include <railyard/device/groups.hpp>

namespace railyard::detail {

/// Takes the ring's next slot and waits until it is free. The proxy cannot pass the slot before fill().
RAILYARD_COLD std::uint64_t reserve(DeviceState* state) {
  state = target::global(state);
  const std::uint64_t ticket = target::claim(&state->claimed);
  if (ticket >= target::load(&state->room_cache)) {
    std::uint64_t room = 0;
    poll_until(state, [&] { return ticket < (room = target::load(&state->mailbox->room)); });
    // Racing writers may set the cache back, which only costs another look at the host.
    target::store(&state->room_cache, room);
  }
  return ticket;
}

RAILYARD_COLD void fill(DeviceState* state, std::uint64_t ticket, std::uint64_t header, std::uint64_t remote,
                        std::uint64_t local, std::uint64_t size) {
  state = target::global(state);
  Request request{remote, local, size, header};
  escape(request);
  target::put_words(reinterpret_cast<std::uint64_t*>(&state->ring[ticket & state->ring_mask]), request.remote,
                    request.local, request.size, request.header);
}

/// Returns the count of requests up to and including this one. It has no fence (see Request), so a request that names
/// memory which the kernel has written needs a release() first.
RAILYARD_DEVICE std::uint64_t push(DeviceState* state, std::uint64_t header, std::uint64_t remote = 0,
                                   std::uint64_t local = 0, std::uint64_t size = 0) {
  const std::uint64_t ticket = reserve(state);
  fill(state, ticket, header, remote, local, size);
  return ticket + 1;
}

RAILYARD_DEVICE void poll_for_completion(const DeviceState* state, std::uint64_t requests) {
  poll_until(state, [=] { return target::load(&state->mailbox->completed) >= requests; });
  target::acquire();
}

RAILYARD_COLD void await_completion(const DeviceState* state, std::uint64_t requests) {
  poll_for_completion(target::global(state), requests);
}

/// Registered host memory for data that a NIC cannot reach where it lies.
struct BounceSlot {
  std::uint64_t ticket;

  RAILYARD_DEVICE std::uint64_t index() const { return ticket % kBounceSlots; }

  RAILYARD_DEVICE std::byte* data(const DeviceState* state) const {
    return target::global(state->bounce + index() * kBounceBytes);
  }

  /// The next owner may use the slot once so many requests are complete. Includes a release().
  RAILYARD_DEVICE void hand_on(DeviceState* state, std::uint64_t requests = 0) const {
    BounceTurn* const turn = &state->bounce_turns[index()];
    target::store(&turn->busy_until, requests);
    target::store_release(&turn->lap, ticket / kBounceSlots + 1);
  }
};

/// The caller must hand the slot on.
RAILYARD_COLD BounceSlot take_bounce_slot(DeviceState* state) {
  state = target::global(state);
  const BounceSlot slot{target::claim(&state->bounce_claimed)};
  const BounceTurn* const turn = &state->bounce_turns[slot.index()];
  poll_until(state, [=] { return target::load(&turn->lap) == slot.ticket / kBounceSlots; });
  target::acquire();
  if (const std::uint64_t requests = target::load(&turn->busy_until)) poll_for_completion(state, requests);
  return slot;
}

}  // namespace railyard::detail
