#pragma once

// The kernels' part of RAILYARD_TRACE. It lies on the path that checks operations, so it costs nothing when off.

#include <railyard/device/core/checks.hpp>

namespace railyard::detail {

RAILYARD_DEVICE void record_event(DeviceState* state, railyard_event_kind kind, std::uint64_t offset, std::size_t bytes,
                                  int pe) {
  if ((state->checks & RAILYARD_CHECK_TRACE) == 0) return;
  const std::uint64_t number = target::update(&state->events_claimed, {WordOp::add, 8, 1, 0});
  const bool fits = number < state->most_events;
  const std::uint64_t who = static_cast<unsigned>(kind) << 10 | target::opaque(target::thread_rank());
  target::put_words(reinterpret_cast<std::uint64_t*>(&state->events[fits ? number : state->most_events]), target::now(),
                    fits ? bytes : number + 1 - state->most_events,
                    who << kOffsetBits | offset % (std::uint64_t{1} << kOffsetBits),
                    static_cast<std::uint64_t>(pe) << 32 | target::opaque(target::block_rank()));
}

RAILYARD_COLD void check_and_record_wait(DeviceState* state, const void* symmetric, std::size_t bytes, int pe) {
  state = target::global(state);
  require_own_range(state, symmetric, bytes, pe);
  record_event(state, RAILYARD_EVENT_WAIT, heap_offset(state, symmetric), bytes, 0);
}

RAILYARD_COLD void record_end(DeviceState* state) { record_event(target::global(state), RAILYARD_EVENT_END, 0, 0, 0); }

}  // namespace railyard::detail
