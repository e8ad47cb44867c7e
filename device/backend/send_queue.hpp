#pragma once

// How any number of wavefronts share a NIC's send queue. The lanes of one wavefront that post together are a cohort:
//
// 1. Reserve. One atomic add gives the cohort consecutive numbers. It waits until the ring has room for them.
// 2. Write. Each lane encodes its own work request, and the last one asks for a completion.
// 3. Publish. The cohort waits until `published` reaches its first number. It then has the doorbell to itself,
//    until its last lane moves `published` on.
//
// A cohort waits only for the NIC and for cohorts with lower numbers, and a wavefront in lockstep posts to one queue at
// a time (target::by_value()). So there is no deadlock.

#include <railyard/device/backend/nic/bnxt.hpp>
#include <railyard/device/backend/nic/ionic.hpp>
#include <railyard/device/backend/nic/mlx5.hpp>
#include <railyard/device/core/wait.hpp>

namespace railyard::detail {

struct SendQueueRef {
  DeviceState* state;
  unsigned index;

  RAILYARD_DEVICE SendQueue* operator->() const {
    return reinterpret_cast<SendQueue*>(target::global(state) + 1) + index;
  }
  RAILYARD_DEVICE DoorbellState* all() const { return &target::global(state)->doorbells; }
  RAILYARD_DEVICE std::uint64_t* published() const { return &all()->published[index]; }
  RAILYARD_DEVICE SendQueueRef after(unsigned queues) const { return {state, index + queues}; }

  /// In a loop, the compiler would otherwise keep all that it can derive from the index in registers.
  RAILYARD_DEVICE SendQueueRef unhoisted() const { return {state, target::opaque(index)}; }
};

/// What a request means to a later quiet.
enum class Role : std::uint8_t {
  update,     ///< The quiet must flush it.
  unawaited,  ///< It need not.
  flush,      ///< A read, which pushes the earlier writes into the target's memory.
};

struct SendProgress {
  std::int64_t completed;  ///< All requests below this are. It may be too low, but is never too high.
  bool has_failed;
};

RAILYARD_DEVICE std::uint32_t completed_from(unsigned family, std::uint32_t stored) {
  return family == RAILYARD_NIC_MLX5   ? Mlx5::completed(stored)
         : family == RAILYARD_NIC_BNXT ? Bnxt::completed(stored)
                                       : Ionic::completed(stored);
}

/// The NIC counts only modulo the ring's size, but fewer published requests than that are ever incomplete. A count that
/// has run ahead of `published` reads as a lap behind. The loads must keep their order for that: `published`, then the
/// count, and then the status, since the count includes a request that has failed.
RAILYARD_DEVICE SendProgress progress_of(SendQueueRef queue) {
  const std::uint64_t published = target::load(queue.published());
  // The shift gives 0, but only once that load has finished.
  const std::uint16_t* const count = queue->completed_count + (published >> 63);
  const std::uint32_t stored = target::load(count);
  const std::uint32_t status = target::load(queue->status);
  const std::uint64_t end = published >> RAILYARD_PUBLISHED_SHIFT;
  const std::uint32_t incomplete = (low_half(end) - completed_from(queue->family, stored)) & queue->ring_mask;
  return {static_cast<std::int64_t>(end - incomplete), (status & queue->failure_bits) != 0};
}

/// Waits for the requests below `end`, and returns how many are complete. If one has failed, it tells the host, which
/// then ends the job and with it this wait.
RAILYARD_DEVICE std::int64_t poll_for_nic(SendQueueRef queue, std::uint64_t end) {
  std::int64_t completed = 0;
  poll_until(target::global(queue.state), [&] {
    const SendProgress progress = progress_of(queue.unhoisted());
    if (progress.has_failed) {
      target::store(&target::global(queue.state)->kernel_status->failed_send_queue, queue.index + 1);
    }
    completed = progress.completed;
    return !progress.has_failed && completed >= static_cast<std::int64_t>(end);
  });
  return completed;
}

struct Reservation {
  std::uint32_t first;  ///< The low half of the cohort's first number, which tells apart all that can be waiting.
  target::Cohort cohort;

  RAILYARD_DEVICE RingEntry entry(SendQueueRef queue) const {
    return {queue->number, queue->ring_mask, first + cohort.rank()};
  }

  RAILYARD_DEVICE bool is_last() const { return cohort.rank() + 1 == cohort.count(); }
};

RAILYARD_STEP Reservation reserve_entries(SendQueueRef queue, Role role) {
  // A cohort fills half of the ring at most.
  const unsigned part = target::lane_id() & (0 - queue->depth / 2);
  const auto cohort = target::Cohort::gather(queue.index << 16 | static_cast<unsigned>(role) << 8 | part);
  const std::uint64_t room = target::load(&queue->room_cache);
  const std::uint64_t end = cohort.claim(&queue->reserved) + cohort.count();
  if (end > room) {
    // Racing writers may set the cache back, which only costs another look at the completion.
    target::store<std::uint64_t>(&queue->room_cache, poll_for_nic(queue, end - queue->depth + 1) + queue->depth - 1);
  }
  return {low_half(end) - cohort.count(), cohort};
}

struct WrittenEntry {
  std::uint64_t doorbell;
  std::uint32_t bytes = 0;
};

template <class Nic>
RAILYARD_DEVICE std::uint64_t encode_into(SendQueueRef queue, const WorkRequest& request, RingEntry entry) {
  auto* const words = reinterpret_cast<std::uint64_t*>(queue->ring + entry.index() * Nic::kEntryBytes);
  Nic::encode(request, entry, [&](unsigned part, std::uint64_t low, std::uint64_t high) {
    if (std::is_same_v<Nic, Ionic> && part == 0) target::release_to_nic();
    target::put_pair(words + std::size_t{2} * part, low, high);
  });
  return Nic::doorbell(request, entry);
}

template <class Payload>
RAILYARD_STEP WrittenEntry write_entry(SendQueueRef queue, Reservation place, std::uint64_t remote, Payload payload) {
  WorkRequest request = payload.request(queue);
  request.remote = queue->remote_heap + remote;
  request.is_signalled = place.is_last();
  const int family = target::per_wave(queue->family);
  if (family == RAILYARD_NIC_MLX5) return {encode_into<Mlx5>(queue, request, place.entry(queue))};
  if (family == RAILYARD_NIC_IONIC) return {encode_into<Ionic>(queue, request, place.entry(queue))};
  return {encode_into<Bnxt>(queue, request, place.entry(queue)), request.bytes};
}

/// In the cohort's turn, since packet sequence numbers run through all requests.
RAILYARD_DEVICE void number_packets(SendQueueRef queue, Reservation place, unsigned bytes) {
  const unsigned more_packets = (bytes - 1) >> queue->mtu_log2;
  const std::uint32_t first =
      target::load(&queue->next_psn) + place.cohort.rank() + place.cohort.sum_below(more_packets);
  target::put(static_cast<std::uint64_t*>(queue->record) + Bnxt::table_row(place.entry(queue)),
              Bnxt::table_value(place.entry(queue), first, more_packets + 1));
  place.cohort.sync();
  if (place.is_last()) target::store(&queue->next_psn, first + more_packets + 1);
  target::release_to_nic();
}

/// By the last lane of a cohort, in its turn. `before` is the `published` word that it found.
RAILYARD_DEVICE void ring_and_pass_on(SendQueueRef queue, std::uint32_t before, std::uint64_t end, Role role,
                                      std::uint64_t doorbell) {
  const std::uint32_t was_unflushed = before & RAILYARD_PUBLISHED_UNFLUSHED;
  const std::uint32_t is_unflushed = role == Role::flush       ? 0
                                     : role == Role::unawaited ? was_unflushed
                                                               : std::uint32_t{RAILYARD_PUBLISHED_UNFLUSHED};
  const bool tells_host = is_unflushed > was_unflushed;
  // A cohort that follows will ring for this one too, unless so many are unrung that it could lack room to get there.
  const bool ends_batch =
      (before ^ low_half(end) << RAILYARD_PUBLISHED_SHIFT) >> RAILYARD_PUBLISHED_SHIFT >> queue->batch_log2 != 0;
  if (ends_batch || tells_host || low_half(target::load(&queue->reserved)) == low_half(end)) {
    if (queue->family == RAILYARD_NIC_MLX5) {
      target::store(static_cast<std::uint32_t*>(queue->record), Mlx5::record({.number = low_half(end) - 1}));
      target::release_to_nic();
    }
    target::ring_doorbell(queue->doorbell, doorbell);
    if (tells_host) target::store(&target::global(queue.state)->kernel_status->has_posted, 1U);
    target::release_to_nic();  // or the next doorbell could overtake this one
  }
  target::store(queue.published(), end << RAILYARD_PUBLISHED_SHIFT | is_unflushed | RAILYARD_PUBLISHED_BUSY);
}

/// Returns one past the cohort's last number.
RAILYARD_STEP std::uint64_t publish(SendQueueRef queue, Reservation place, Role role, WrittenEntry written) {
  target::release_to_nic();
  std::uint64_t before = 0;
  poll_until(target::global(queue.state), [&] {
    before = target::load(queue.published());
    return low_half(before >> RAILYARD_PUBLISHED_SHIFT) == place.first;
  });
  const std::uint64_t end = (before >> RAILYARD_PUBLISHED_SHIFT) + place.cohort.count();
  if (queue->family == RAILYARD_NIC_BNXT) number_packets(queue, place, written.bytes);
  place.cohort.sync();
  if (place.is_last()) ring_and_pass_on(queue, low_half(before), end, role, written.doorbell);
  place.cohort.sync();
  place.cohort.leave();
  return end;
}

/// Returns a number that the request lies below. `remote` is a heap offset, and payload.request(queue) gives the rest.
/// Memory that the request names needs no release() first.
template <class Payload>
RAILYARD_DEVICE std::uint64_t post(SendQueueRef queue, Role role, std::uint64_t remote, Payload payload) {
  const Reservation place = reserve_entries(queue, role);
  const WrittenEntry written = write_entry(queue.unhoisted(), place, remote, payload);
  return publish(queue.unhoisted(), place, role, written);
}

}  // namespace railyard::detail
