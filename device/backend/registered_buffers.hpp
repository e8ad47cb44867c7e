#pragma once

// The kernels' side of the table of registered buffers, which the host may change while they run.

#include <railyard/detail/protocol.hpp>
#include <railyard/device/core/checks.hpp>
#include <railyard/device/groups.hpp>

namespace railyard::detail {

/// True for the heap, and for more than a bounce slot's worth of one registered buffer. One step asks both, since each
/// branch around a call costs the kernel scalar registers.
RAILYARD_STEP bool proxy_reaches(const DeviceState* state, const void* local, std::size_t bytes) {
  state = target::global(state);
  if (in_heap(state, local)) return true;
  if (bytes <= kBounceBytes) return false;
  bool found = false;
  RAILYARD_ROLLED
  for (unsigned slot = target::load(&state->buffers.used); slot != 0 && !found; --slot) {
    found = buffer_holds(state, slot - 1, local, bytes);
  }
  return found;
}

/// Whether a transfer can be left to one request of the group's leader.
template <class Group>
RAILYARD_DEVICE bool goes_in_one_request(const DeviceState* state, const void* local, std::size_t bytes) {
  if constexpr (std::is_same_v<Group, Thread>) {
    return proxy_reaches(state, local, bytes);
  } else {
    if (in_heap(state, local)) return true;
    if (bytes <= kBounceBytes) return false;
    // Lanes may disagree while the host changes the table. With a look on each side of a sync, no lane skips its share
    // unless the leader sends the whole.
    const bool before = proxy_reaches(state, local, bytes);
    Group::sync();
    const bool after = proxy_reaches(state, local, bytes);
    return is_leader<Group>() ? before || after : before && after;
  }
}

}  // namespace railyard::detail
