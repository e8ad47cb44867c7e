#pragma once

// The library's own kernels for the doorbell back end, from stream_kernels.cpp.

#include <railyard/detail/entry_points.hpp>

namespace railyard {

/// One block that does a quiet of all send queues.
void launch_send_queue_quiet(detail::DeviceState* state, NativeStream stream);

/// In pinned host memory.
struct SendQueueProbe {
  std::uint32_t passed;        ///< How many of the send queues have.
  std::uint32_t has_failed;    ///< The next one has an error completion, or has fetched a wrong value.
  std::uint32_t is_cancelled;  ///< The host sets this to end the kernel.
};

/// Tries each kind of request on the first `count` send queues, one after another.
void launch_send_queue_probe(detail::DeviceState* state, unsigned count, SendQueueProbe* probe, NativeStream stream);

}  // namespace railyard
