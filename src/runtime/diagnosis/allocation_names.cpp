#include "runtime/diagnosis/allocation_names.hpp"

#include <fmt/core.h>

namespace railyard {

void AllocationNames::add(const void* start, std::size_t bytes, std::size_t room) {
  CallSite site = CallSite::here();
  const std::lock_guard lock(mutex_);
  allocations_[offset_of(start)] = {++count_, bytes, room, std::move(site)};
}

void AllocationNames::remove(const void* start) {
  const std::lock_guard lock(mutex_);
  allocations_.erase(offset_of(start));
}

void AllocationNames::set_image(std::uintptr_t address) {
  const std::lock_guard lock(mutex_);
  image_ = address;
  for (auto& [offset, allocation] : allocations_) allocation.number = count_ = 0;
}

void AllocationNames::name(std::uint64_t offset, Waiters& waiters) const {
  const std::lock_guard lock(mutex_);
  auto found = allocations_.upper_bound(offset);
  if (found == allocations_.begin() || offset - std::prev(found)->first >= std::prev(found)->second.room) {
    waiters.object = offset < heap_.size() ? "a part of the heap that is not allocated, or has been freed"
                                           : "memory outside the symmetric heap, which no other PE can update";
    return;
  }
  const auto& [start, allocation] = *--found;
  if (allocation.number == 0) {
    waiters.object = "the global variable at " + place_in_program(image_ + (offset - start));
    return;
  }
  if (allocation.name.empty()) {
    const std::string site = allocation.site.text();
    allocation.name = fmt::format("allocation {} ({} B){}", allocation.number, allocation.bytes,
                                  site.empty() ? "" : ", made in " + site);
  }
  waiters.object = allocation.name;
  waiters.numbers.first_offset = waiters.numbers.last_offset = static_cast<std::int64_t>(offset - start);
}

}  // namespace railyard
