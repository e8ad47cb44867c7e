#pragma once

// What the proxy and the doorbell back end both need to fill a queue.

#include <railyard/device/core/wait.hpp>
#include <railyard/device/groups.hpp>

namespace railyard::detail {

/// What fence and quiet need of a handle.
struct QueueSet {
  DeviceState* state;
  std::uint8_t queue_count;
  bool has_doorbells;
};

/// Calls body(queue) so that lanes in lockstep name one queue at a time.
template <class Group, class Body>
RAILYARD_DEVICE void in_one_queue(unsigned queue, Body body) {
  if constexpr (std::is_same_v<Group, Thread>) {
    target::by_value(queue, body);
  } else {
    // A group's lanes name one PE. Should its entry change under them, they all take the first lane's queue.
    body(static_cast<unsigned>(target::per_wave(static_cast<int>(queue))));
  }
}

/// Consecutive numbers for the lanes that name one counter.
RAILYARD_DEVICE std::uint64_t claim(std::uint64_t* counter) {
  // All counters lie in one allocation, so their low bits tell them apart.
  const auto cohort = target::Cohort::gather(static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(counter)));
  const std::uint64_t number = cohort.claim(counter) + cohort.rank();
  cohort.leave();
  return number;
}

/// Up to 8 bytes from any address, as the low bytes of a word.
RAILYARD_STEP std::uint64_t pack(const void* from, unsigned first, unsigned end) {
  std::uint64_t word = 0;
  RAILYARD_ROLLED
  while (end > first) word = word << 8 | static_cast<const std::uint8_t*>(from)[--end];
  return word;
}

}  // namespace railyard::detail
