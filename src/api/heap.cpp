// The calls that divide the symmetric heap.

#include <railyard/host.hpp>

#include "api/current_job.hpp"

namespace railyard {
namespace {

void* allocate_or(WhenFull when_full, std::size_t bytes, std::size_t alignment,
                  WhenUnequal when_unequal = WhenUnequal::fail) {
  return api::with_job("allocate", [&](Runtime& job) {
    void* const pointer = job.allocate(bytes, alignment, when_full, when_unequal);
    api::publish_extent(job);
    return pointer;
  });
}

}  // namespace

void api::publish_extent(Runtime& job) {
  if (Timeline::active != nullptr) return;  // an inlined call would not be recorded
  __atomic_store_n(&detail::host_routes.extent, job.heap().extent() - job.heap().start(), __ATOMIC_RELAXED);
}

void* detail::allocate(std::size_t bytes, std::size_t alignment) {
  return allocate_or(WhenFull::fail, bytes, alignment);
}

void* detail::allocate_or_null(std::size_t bytes, std::size_t alignment) {
  return allocate_or(WhenFull::warn, bytes, alignment);
}

void* detail::allocate_largest(std::size_t bytes, std::size_t alignment) {
  return allocate_or(WhenFull::warn, bytes, alignment, WhenUnequal::take_largest);
}

std::size_t detail::allocation_size(const void* symmetric) {
  return api::with_job("reallocate", [&](Runtime& job) { return job.heap().size_of(symmetric); });
}

void deallocate(void* symmetric) {
  api::with_job("deallocate", [&](Runtime& job) {
    if (symmetric != nullptr) job.deallocate(symmetric);
  });
}

}  // namespace railyard
