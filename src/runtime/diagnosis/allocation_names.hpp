#pragma once

#include <map>
#include <mutex>
#include <span>

#include "runtime/diagnosis/call_site.hpp"
#include "runtime/diagnosis/waiters.hpp"

namespace railyard {

/// Names the allocation that a heap offset lies in. Any thread may call it.
class AllocationNames {
 public:
  explicit AllocationNames(std::span<const std::byte> heap) : heap_(heap) {}

  /// Allocations are numbered from 1, in the order of the calls. `room` is what the allocator gave for `bytes`.
  void add(const void* start, std::size_t bytes, std::size_t room);
  void remove(const void* start);

  /// The only allocation so far is the twin of the program's global variables, which start at `address`.
  void set_image(std::uintptr_t address);

  /// Sets the object and the offsets.
  void name(std::uint64_t offset, Waiters& waiters) const;

 private:
  struct Allocation {
    std::uint64_t number;  ///< 0 for the global variables.
    std::size_t bytes;
    std::size_t room;
    CallSite site;
    mutable std::string name;  ///< Made on first use.
  };

  std::uint64_t offset_of(const void* start) const { return static_cast<const std::byte*>(start) - heap_.data(); }

  std::span<const std::byte> heap_;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Allocation> allocations_;
  std::uint64_t count_ = 0;
  std::uintptr_t image_ = 0;
};

}  // namespace railyard
