#pragma once

// The kernels' side of one of the proxy's queues: its ring of requests and its bounce slots.
//
// Both are handed out in order, by a counter, and a thread waits only for threads that drew earlier numbers. A
// wavefront's lanes draw together, so none waits for another's slot, and lanes that run in lockstep cannot deadlock.
// That needs at least as many slots as a wavefront has lanes, and one queue at a time (target::by_value()).

#include <railyard/device/backend/queues.hpp>
#include <railyard/device/core/wait.hpp>
#include <railyard/device/groups.hpp>

namespace railyard::detail {

/// Passed as an index, which takes half the registers of a pointer.
struct QueueRef {
  DeviceState* state;
  unsigned index;

  /// Without per_lane(), a caller's loop would keep the first queue's address in scalar registers.
  RAILYARD_DEVICE QueueState* operator->() const { return &target::global(target::per_lane(state))->queues[index]; }
};

/// Takes the number of the next request, and waits until its slot is free. The proxy cannot pass it before fill().
RAILYARD_STEP std::uint64_t reserve(QueueRef queue) {
  const std::uint64_t number = claim(&queue->claimed);
  if (number >= target::load(&queue->room_cache)) {
    std::uint64_t room = 0;
    poll_until(target::global(queue.state), [&] { return number < (room = target::load(&queue->progress->room)); });
    // Racing writers may set the cache back, which only costs another load from host memory.
    target::store(&queue->room_cache, room);
  }
  return number;
}

RAILYARD_STEP void fill(QueueRef queue, std::uint64_t number, std::uint64_t header, std::uint64_t remote,
                        std::uint64_t local, std::uint64_t size) {
  Request request{remote, local, size, header};
  escape(request);
  target::put_words(reinterpret_cast<std::uint64_t*>(&queue->ring[number & queue->ring_mask]), request.remote,
                    request.local, request.size, request.header);
}

/// Returns one past the request's number. It has no fence, so a request that names memory which the kernel has written
/// needs a release() first.
RAILYARD_DEVICE std::uint64_t push(QueueRef queue, std::uint64_t header, std::uint64_t remote = 0,
                                   std::uint64_t local = 0, std::uint64_t size = 0) {
  const std::uint64_t number = reserve(queue);
  fill(queue, number, header, remote, local, size);
  return number + 1;
}

/// Waits until a counter that the proxy raises reaches `end`.
RAILYARD_DEVICE void poll_for_proxy(const DeviceState* state, const std::uint64_t* counter, std::uint64_t end) {
  poll_until(target::global(state), [=] { return target::load(counter) >= end; });
  target::acquire();
}

/// Waits for the requests to `pe` below `end`. Those to other PEs do not matter.
RAILYARD_STEP void await_completion(QueueRef queue, int pe, std::uint64_t end) {
  poll_for_proxy(queue.state, queue->completed + pe, end);
}

RAILYARD_STEP void await_quiet(QueueRef queue) {
  const std::uint64_t end = target::load(&queue->quiet_end);
  if (target::load(&queue->quieted_cache) >= end) return target::acquire();
  poll_for_proxy(queue.state, &queue->progress->quieted, end);
  target::store(&queue->quieted_cache, end);
}

/// Registered host memory, for data that lies where a NIC cannot reach it.
struct BounceSlot {
  std::uint64_t number;

  RAILYARD_DEVICE std::uint64_t index() const { return number % kBounceSlots; }

  RAILYARD_DEVICE std::byte* data(QueueRef queue) const {
    return target::global(reinterpret_cast<std::byte*>(queue->bounce) + index() * kBounceBytes);
  }

  /// The next owner may use the slot once the requests to `pe` below `end` are complete. Includes a release().
  RAILYARD_DEVICE void free_after(QueueRef queue, int pe, std::uint64_t end) const {
    target::store(&queue->bounce_turns[index()].busy_pe, pe);
    pass_on(queue, end);
  }

  RAILYARD_DEVICE void free(QueueRef queue) const { pass_on(queue, 0); }

 private:
  RAILYARD_DEVICE void pass_on(QueueRef queue, std::uint64_t busy_until) const {
    BounceTurn* const turn = &queue->bounce_turns[index()];
    target::store(&turn->busy_until, busy_until);
    target::store_release(&turn->lap, number / kBounceSlots + 1);
  }
};

/// The caller must free the slot.
RAILYARD_STEP BounceSlot take_bounce_slot(QueueRef queue) {
  const BounceSlot slot{claim(&queue->bounce_claimed)};
  const BounceTurn* const turn = &queue->bounce_turns[slot.index()];
  poll_until(target::global(queue.state), [=] { return target::load(&turn->lap) == slot.number / kBounceSlots; });
  target::acquire();
  if (const std::uint64_t end = target::load(&turn->busy_until)) {
    poll_for_proxy(queue.state, queue->completed + target::load(&turn->busy_pe), end);
  }
  return slot;
}

}  // namespace railyard::detail
