#pragma once

#include "doubles/fake_gpu.hpp"
#include "gpu/vendor/vendor.hpp"

// Each call is defined after the vendor's own declaration, so the compiler checks its signature.
#define FAKE_CALL extern "C" __attribute__((visibility("default")))

namespace railyard::test {

using vendor::kSuccess;
using vendor::Status;

/// Runs the body of a runtime call, unless it is this call's turn to fail with `failure`.
template <class Body>
Status runtime_call(const char* name, Status failure, Body body) {
  FakeGpu& gpu = FakeGpu::get();
  const std::lock_guard lock(gpu.mutex);
  gpu.started = true;
  const Status status = gpu.fails(name) ? failure : body(gpu);
  if (status != kSuccess) FakeGpu::thread().last_error = status;
  return status;
}

inline Status allocate(const char* name, FakeAllocation::Kind kind, void** memory, std::size_t size, unsigned flags) {
  return runtime_call(name, RAILYARD_GPU(ErrorMemoryAllocation), [&](FakeGpu& gpu) {
    *memory = gpu.allocate(kind, size, flags);
    return *memory != nullptr ? kSuccess : RAILYARD_GPU(ErrorMemoryAllocation);
  });
}

/// Frees even when the call is made to fail, or a test would mistake the failure for a leak.
inline Status release(const char* name, FakeAllocation::Kind kind, void* memory) {
  FakeGpu& state = FakeGpu::get();
  const std::lock_guard lock(state.mutex);
  state.waits_for_kernels(name);
  const bool known = state.release(kind, memory);
  return runtime_call(name, RAILYARD_GPU(ErrorUnknown),
                      [=](FakeGpu&) { return known ? kSuccess : RAILYARD_GPU(ErrorInvalidValue); });
}

/// Records how this vendor's runtime would carry out a copy, and returns whether it accepts that kind.
bool admit_copy(FakeGpu& gpu, const void* to, const void* from, std::size_t bytes, int kind);

/// A new descriptor of the allocation that holds `memory`, or -1.
int fake_dmabuf(const void* memory, std::size_t bytes);

}  // namespace railyard::test
