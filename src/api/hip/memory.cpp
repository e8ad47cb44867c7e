#include <cstdlib>
#include <map>

#include "api/current_job.hpp"
#include "api/hip/status.hpp"
#include "memory/numa.hpp"

namespace railyard::hip {
namespace {

struct Allocations {
  std::mutex mutex;
  std::map<std::uintptr_t, std::size_t, std::greater<>> sizes;
};

/// Never destroyed: a program's static objects may own memory.
Allocations& allocations() {
  static auto* const all = new Allocations;
  return *all;
}

/// The bytes from there to the end of its allocation, if it lies in one of hipMalloc's.
std::optional<std::size_t> room_at(const void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  const std::scoped_lock lock(allocations().mutex);
  const auto below = allocations().sizes.lower_bound(address);
  if (below == allocations().sizes.end() || address - below->first >= below->second) return std::nullopt;
  return below->first + below->second - address;
}

bool can_hold(const void* pointer, std::size_t bytes) {
  return pointer != nullptr && bytes <= room_at(pointer).value_or(bytes);
}

bool is_pageable(const void* pointer) {
  return !room_at(pointer) && (api::current_job == nullptr || !api::current_job->heap().contains(pointer));
}

hipError_t copy_after(hipStream_t stream, void* to, const void* from, std::size_t bytes) {
  const hipError_t status = hipStreamSynchronize(stream);
  if (status == hipSuccess) std::memmove(to, from, bytes);
  return status;
}

}  // namespace
}  // namespace railyard::hip

inline namespace railyard_hip {

namespace hip = railyard::hip;

hipError_t hipMalloc(void** memory, std::size_t bytes) {
  if (hip::give(memory, nullptr) != hipSuccess) return hipErrorInvalidValue;
  if (bytes == 0) return hipSuccess;
  // Whole pages can become a symmetric buffer.
  if (posix_memalign(memory, bytes % railyard::page_size() == 0 ? railyard::page_size() : 256, bytes) != 0)
    return hip::noted(hipErrorOutOfMemory);
  const std::scoped_lock lock(hip::allocations().mutex);
  hip::allocations().sizes[reinterpret_cast<std::uintptr_t>(*memory)] = bytes;
  return hipSuccess;
}

hipError_t hipFree(void* memory) {
  if (memory == nullptr) return hipSuccess;
  const hipError_t status = hipDeviceSynchronize();  // programs free what a kernel still uses, and count on this
  const std::scoped_lock lock(hip::allocations().mutex);
  if (hip::allocations().sizes.erase(reinterpret_cast<std::uintptr_t>(memory)) == 0)
    return hip::noted(hipErrorInvalidValue);
  std::free(memory);
  return status;
}

hipError_t hipMemcpy(void* to, const void* from, std::size_t bytes, hipMemcpyKind /*kind*/) {
  if (bytes == 0) return hipSuccess;
  if (!hip::can_hold(to, bytes) || !hip::can_hold(from, bytes)) return hip::noted(hipErrorInvalidValue);
  return hip::copy_after(nullptr, to, from, bytes);
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  if (bytes == 0) return hipSuccess;
  if (!hip::can_hold(to, bytes) || !hip::can_hold(from, bytes)) return hip::noted(hipErrorInvalidValue);
  // As on ROCm, the call waits where the program may reuse its own memory at once.
  if (kind != hipMemcpyDeviceToDevice && !hip::is_capturing(stream) &&
      (hip::is_pageable(to) || hip::is_pageable(from))) {
    return hip::copy_after(stream, to, from, bytes);
  }
  return hip::enqueue(__func__, stream, [=] { std::memmove(to, from, bytes); });
}

hipError_t hipMemsetAsync(void* to, int value, std::size_t bytes, hipStream_t stream) {
  if (bytes == 0) return hipSuccess;
  if (!hip::can_hold(to, bytes)) return hip::noted(hipErrorInvalidValue);
  return hip::enqueue(__func__, stream, [=] { std::memset(to, value, bytes); });
}

hipError_t hipMemset(void* to, int value, std::size_t bytes) {
  const hipError_t status = hipMemsetAsync(to, value, bytes, nullptr);
  return status != hipSuccess ? status : hipStreamSynchronize(nullptr);
}

}  // namespace railyard_hip
