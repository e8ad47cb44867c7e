// rocSHMEM's calls for the heap and for registered buffers.

#include <map>
#include <mutex>

#include "api/current_job.hpp"
#include "api/rocshmem/layer.hpp"

namespace railyard::roc::host {
namespace {

/// Any memory may be the local end of a transfer, so registering changes nothing. The ranges are kept only to refuse
/// an overlap, or the unregistering of an unknown buffer.
std::mutex buffers_mutex;
std::map<std::uintptr_t, std::uintptr_t> buffer_ends;

bool is_symmetric(Call call, const void* pointer, std::size_t bytes) {
  return api::job_for(call).heap().is_symmetric(pointer, bytes);
}

}  // namespace

void* allocate(Call call, std::size_t bytes, std::size_t alignment) {
  return Job::guarded(call, [&] { return detail::allocate_largest(bytes, alignment); });
}

void* allocate_zeroed(Call call, std::size_t count, std::size_t width) {
  const std::size_t bytes = detail::bytes_of(count, width);
  auto* const memory = static_cast<std::byte*>(allocate(call, bytes, 1));
  if (memory == nullptr) return nullptr;
  Job::guarded(call, [&] {
    const std::vector<std::byte> zeros(std::min<std::size_t>(bytes, 4 << 20));
    for (std::size_t at = 0; at < bytes; at += zeros.size()) {
      railyard::put(memory + at, zeros.data(), std::min(zeros.size(), bytes - at), railyard::my_pe());
    }
    barrier();
  });
  return memory;
}

void deallocate(Call call, void* symmetric) {
  Job::guarded(call, [&] { railyard::deallocate(symmetric); });
}

void* ptr(Call call, const void* symmetric, int pe) {
  return Job::guarded(
      call, [&] { return is_symmetric(call, symmetric, 1) ? detail::mapped_address(symmetric, pe) : nullptr; });
}

int register_buffer(Call call, void* start, std::size_t bytes) {
  Job::guarded(call, [] { detail::require_job("register"); });
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  if (first == 0 || first + bytes <= first)
    return refuse(call, fmt::format("{} bytes at {} are no buffer", bytes, start));
  const std::scoped_lock lock(buffers_mutex);
  const auto after = buffer_ends.lower_bound(first + bytes);
  if (after != buffer_ends.begin() && std::prev(after)->second > first) {
    return refuse(call,
                  fmt::format("the {} bytes at {} overlap a registered buffer; unregister that first", bytes, start));
  }
  buffer_ends[first] = first + bytes;
  return rocshmem::ROCSHMEM_SUCCESS;
}

int unregister_buffer(Call call, void* start) {
  const std::scoped_lock lock(buffers_mutex);
  if (buffer_ends.erase(reinterpret_cast<std::uintptr_t>(start)) != 0) return rocshmem::ROCSHMEM_SUCCESS;
  return refuse(call, fmt::format("no registered buffer starts at {}", start));
}

void unregister_buffers(Call /*call*/) {
  const std::scoped_lock lock(buffers_mutex);
  buffer_ends.clear();
}

void* register_symmetric(Call call, void* start, std::size_t bytes) {
  if (Job::guarded(call, [&] { return is_symmetric(call, start, bytes); })) {
    return register_buffer(call, start, bytes) == rocshmem::ROCSHMEM_SUCCESS ? start : nullptr;
  }
  refuse(call, "other PEs can reach only the heap; take the buffer from rocshmem_malloc");
  return nullptr;
}

}  // namespace railyard::roc::host
