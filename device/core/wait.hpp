#pragma once

#include <railyard/detail/protocol.hpp>
#include <railyard/device/target/select.hpp>

namespace railyard::detail {

/// `body` must capture by value, or its captures would go to the stack. Slow paths do not nest.
template <class Body>
RAILYARD_SLOW_PATH auto slow_path(Body body) {
  return body();
}

RAILYARD_DEVICE void exit_if_aborted(const DeviceState* state) {
  if (target::load(&state->kernel_status->aborted) != 0) target::exit_thread();
}

/// Every wait of a kernel goes through here, so that each ends when the job does.
template <class Done>
RAILYARD_DEVICE void poll_until(const DeviceState* state, Done done) {
  const target::Lockstep lockstep{};
  RAILYARD_ROLLED
  for (unsigned polls = 0; !done(); ++polls) {
    if (polls % 128 == 127) exit_if_aborted(state);
    target::relax(polls);
  }
  lockstep.leave();
}

/// The part of a railyard_wait_note that differs between waits.
struct Awaited {
  railyard_wait_kind kind;
  const void* address;
  std::uint64_t wanted;
  std::uint64_t seen;
  std::uint32_t detail = 0;
};

/// Ends the thread if the job has ended, and leaves a note if the host's census has moved on since the wait's last
/// look. `ticks` is 0 at first. The result has the first tick that the wait has seen, above the last.
RAILYARD_DEVICE unsigned answer_host(DeviceState* state, unsigned ticks, Awaited awaited) {
  state = target::global(state);
  const std::uint64_t both = target::load(reinterpret_cast<const std::uint64_t*>(&state->kernel_status->aborted));
  if (static_cast<std::uint32_t>(both) != 0) target::exit_thread();
  const auto tick = static_cast<unsigned>(both >> 32);
  if (ticks == 0) return tick << 16 | tick;
  if (ticks % (1U << 16) == tick) return ticks;
  ticks = ticks >> 16 << 16 | tick;
  const std::uint64_t number = target::update(&state->notes_claimed, {WordOp::add, 8, 1, 0});
  auto* const note = reinterpret_cast<std::uint64_t*>(&state->kernel_status->notes[number % RAILYARD_WAIT_NOTES]);
  target::put_pair(note, reinterpret_cast<std::uintptr_t>(awaited.address), awaited.wanted);
  target::put_pair(note + 2, awaited.seen, std::uint64_t{ticks} << 32 | awaited.detail);
  const std::uint64_t who = static_cast<unsigned>(awaited.kind) << 16 | target::thread_rank();
  target::put_pair(note + 4, who << 32 | target::block_rank(), number);
  return ticks;
}

RAILYARD_COLD unsigned answer_host_out_of_line(DeviceState* state, unsigned ticks, Awaited awaited) {
  return answer_host(state, ticks, awaited);
}

/// For a wait that a wrong program may never leave. If it outlasts a tick of the host's census, it says what it waits
/// for, which `describe` gives as an Awaited. The host makes its deadlock report from these.
template <bool IsInlined = false, class Done, class Describe>
RAILYARD_DEVICE void poll_until(DeviceState* state, Done done, Describe describe) {
  const target::Lockstep lockstep{};
  unsigned ticks = 0;
  RAILYARD_ROLLED
  for (unsigned polls = 0; !done(); ++polls) {
    if (polls % 128 == 127) {
      ticks = IsInlined ? answer_host(state, ticks, describe()) : answer_host_out_of_line(state, ticks, describe());
    }
    target::relax(polls);
  }
  lockstep.leave();
}

/// For calls that programs put in their own polling loops. What such a loop waits for may depend on another fiber of
/// the CPU target, or on a PE that has died.
RAILYARD_DEVICE void yield_to_others(const DeviceState* state) {
  if (!target::now_and_then()) return;
  exit_if_aborted(state);
  target::relax_once();
}

}  // namespace railyard::detail
