#pragma once

#include <railyard/faces/hip_on_cpu/hip/hip_runtime_api.h>

#include "gpu/cpu/executor.hpp"

namespace railyard::hip {

/// Prints the error being handled, which no status can spell out, and notes `status`.
hipError_t explained(const char* call, hipError_t status);

/// Programs size a grid whose blocks wait on each other by this, so that many of the largest blocks can run at once.
inline int processor_count() { return static_cast<int>(cpu::most_resident({.threads = cpu::kMostThreads})); }

/// Throws if a kernel or the job has failed.
void check_job();

/// Runs a body that uses a stream, and that throws once a kernel has failed.
template <class Body>
hipError_t on_stream(const char* call, hipStream_t stream, Body body) {
  try {
    if (stream != nullptr && !cpu::current_executor().has(stream)) return noted(hipErrorInvalidHandle);
    body(cpu::current_executor());
    return hipSuccess;
  } catch (const Error&) {
    return explained(call, hipErrorLaunchFailure);
  }
}

inline bool is_capturing(hipStream_t stream) { return cpu::current_executor().is_capturing(stream); }

inline hipError_t enqueue(const char* call, hipStream_t stream, std::function<void()> work) {
  return on_stream(call, stream,
                   [&](cpu::Executor& executor) { executor.launch({{.stream = stream}, std::move(work)}); });
}

}  // namespace railyard::hip
