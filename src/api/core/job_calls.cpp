#include <railyard/detail/api/job_calls.hpp>

#include <map>
#include <mutex>
#include <railyard/registered_buffer.hpp>

#include "api/core/implicit_job.hpp"
#include "api/current_job.hpp"
#include "base/log.hpp"
#include "bootstrap/cluster.hpp"

namespace railyard::detail::job_calls {
namespace {

/// What ImplicitJob needs to report errors. Without a prefix they are in the words of the API that has started the job.
struct AnyKernelApi {
  static constexpr const char* kPrefix = nullptr;
  static constexpr int kFailure = 1;
  static constexpr std::uintptr_t kContextNumbers = 0;
  static constexpr bool kHasKernels = true;
};

using Job = ImplicitJob<AnyKernelApi>;

bootstrap::RankAndSize own_rank_and_size() {
  if (api::current_job == nullptr && !api::parent_job) return bootstrap::launched_as(process_environment());
  return {railyard::my_pe(), railyard::n_pes()};
}

/// It outlasts a registration that the job refuses, since these APIs take any number of buffers.
struct ProgramBuffer {
  std::uintptr_t end = 0;
  std::optional<RegisteredBuffer> registration;
};

struct ProgramBuffers {
  std::mutex mutex;
  std::map<std::uintptr_t, ProgramBuffer> by_start;
  bool has_warned = false;
};

/// Never destroyed: at exit, the GPU's runtime may have ended first.
ProgramBuffers& program_buffers() {
  static auto* const all = new ProgramBuffers;
  return *all;
}

bool is_symmetric(Call call, const void* pointer, std::size_t bytes) {
  return api::job_for(call).heap().is_symmetric(pointer, bytes);
}

}  // namespace

int my_pe(Call call) {
  return Job::guarded(call, [] { return own_rank_and_size().rank; });
}

int n_pes(Call call) {
  return Job::guarded(call, [] { return own_rank_and_size().size; });
}

int init_module(Call call, void* module) {
  try {
    detail::tell_loaded_module(module);
    return 0;
  } catch (const Error& error) {
    return Job::refuse(call, detail::explain(error, nullptr));
  }
}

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
  return Job::guarded(call, [&] {
    const bool is_known =
        is_symmetric(call, symmetric, 1) || api::job_for(call).symmetric_buffers().place_of(symmetric, 1);
    return is_known ? detail::mapped_address(symmetric, pe) : nullptr;
  });
}

int register_buffer(Call call, void* start, std::size_t bytes) {
  Job::guarded(call, [] { detail::require_job("register"); });
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  if (first == 0 || first + bytes <= first)
    return Job::refuse(call, fmt::format("{} bytes at {} are no buffer", bytes, start));
  ProgramBuffers& buffers = program_buffers();
  const std::scoped_lock lock(buffers.mutex);
  const auto after = buffers.by_start.lower_bound(first + bytes);
  if (after != buffers.by_start.begin() && std::prev(after)->second.end > first) {
    return Job::refuse(
        call, fmt::format("the {} bytes at {} overlap a registered buffer; unregister that first", bytes, start));
  }
  ProgramBuffer& buffer = buffers.by_start[first];
  buffer.end = first + bytes;
  try {
    // The job's few slots are kept for the buffers that gain by one.
    if (bytes > detail::kBounceBytes && !api::job_for(call).heap().contains(start))
      buffer.registration.emplace(start, bytes);
  } catch (const Error& error) {
    log(std::exchange(buffers.has_warned, true) ? LogLevel::info : LogLevel::warning,
        fmt::format("{}: the buffer at {} works as ordinary memory, which is slower: {}", call, start,
                    explain(error, nullptr)));
  }
  return 0;
}

int unregister_buffer(Call call, void* start) {
  ProgramBuffers& buffers = program_buffers();
  const std::scoped_lock lock(buffers.mutex);
  if (buffers.by_start.erase(reinterpret_cast<std::uintptr_t>(start)) != 0) return 0;
  return Job::refuse(call, fmt::format("no registered buffer starts at {}", start));
}

void unregister_buffers(Call /*call*/) {
  ProgramBuffers& buffers = program_buffers();
  const std::scoped_lock lock(buffers.mutex);
  buffers.by_start.clear();
}

void* register_symmetric(Call call, void* start, std::size_t bytes) {
  if (Job::guarded(call, [&] { return is_symmetric(call, start, bytes); })) {
    return register_buffer(call, start, bytes) == 0 ? start : nullptr;
  }
  return Job::attempt(call, [&] { railyard::register_symmetric(start, bytes); }) == 0 ? start : nullptr;
}

int unregister_symmetric(Call call, void* start) {
  if (Job::guarded(call, [&] { return is_symmetric(call, start, 1); })) return unregister_buffer(call, start);
  return Job::attempt(call, [&] { deregister_symmetric(start); });
}

}  // namespace railyard::detail::job_calls
