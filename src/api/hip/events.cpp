#include <chrono>
#include <future>

#include "api/hip/status.hpp"

/// A stream keeps the promise. If a failure drops its work instead, the broken promise still ends every wait.
struct ihipEvent_t {
  using Time = std::chrono::steady_clock::time_point;

  std::shared_future<Time> reached;  ///< Not valid until it is recorded.
  bool is_timed;
};

inline namespace railyard_hip {

namespace hip = railyard::hip;

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  if (event == nullptr) return hip::noted(hipErrorInvalidValue);
  *event = new ihipEvent_t{.is_timed = (flags & hipEventDisableTiming) == 0};
  return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
  if (event == nullptr) return hip::noted(hipErrorInvalidHandle);
  delete event;
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  if (event == nullptr) return hip::noted(hipErrorInvalidHandle);
  if (hip::is_capturing(stream)) return hip::noted(hipErrorStreamCaptureUnsupported);
  const auto promise = std::make_shared<std::promise<ihipEvent_t::Time>>();
  event->reached = promise->get_future();
  return hip::enqueue(__func__, stream, [promise] { promise->set_value(std::chrono::steady_clock::now()); });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  if (event == nullptr) return hip::noted(hipErrorInvalidHandle);
  try {
    if (event->reached.valid()) event->reached.get();
    return hipSuccess;
  } catch (const std::future_error&) {
    const hipError_t cause = hipDeviceSynchronize();
    return cause != hipSuccess ? cause : hip::noted(hipErrorLaunchFailure);
  }
}

hipError_t hipEventQuery(hipEvent_t event) {
  const bool is_pending = event != nullptr && event->reached.valid() &&
                          event->reached.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  return is_pending ? hipErrorNotReady : hipEventSynchronize(event);
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  for (hipEvent_t event : {start, stop}) {
    if (const hipError_t status = hipEventQuery(event); status != hipSuccess) return status;
    if (!event->reached.valid() || !event->is_timed) return hip::noted(hipErrorInvalidHandle);
  }
  const std::chrono::duration<float, std::milli> span = stop->reached.get() - start->reached.get();
  return hip::give(milliseconds, span.count());
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  if (event == nullptr) return hip::noted(hipErrorInvalidHandle);
  if (hip::is_capturing(stream)) return hip::noted(hipErrorStreamCaptureUnsupported);
  return hip::enqueue(__func__, stream, [reached = event->reached] {
    if (reached.valid()) reached.wait();
  });
}

}  // namespace railyard_hip
