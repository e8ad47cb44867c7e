#pragma once

#include <railyard/detail/protocol.hpp>
#include <railyard/device/target/select.hpp>

namespace railyard::detail {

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

/// For calls that programs put in their own polling loops. What such a loop waits for may depend on another fiber of
/// the CPU target, or on a PE that has died.
RAILYARD_DEVICE void yield_to_others(const DeviceState* state) {
  if (!target::now_and_then()) return;
  exit_if_aborted(state);
  target::relax_once();
}

}  // namespace railyard::detail
