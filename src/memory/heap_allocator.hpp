#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace railyard {

/// A best-fit allocator of heap offsets. The same calls give the same offsets on every PE. Its bookkeeping is outside
/// the heap, which the host may be unable to address.
class HeapAllocator {
 public:
  /// Sizes are rounded up to this, so that two allocations never share a cache line.
  static constexpr std::size_t kGranule = 128;

  HeapAllocator(std::size_t begin, std::size_t end);

  /// `alignment` is a power of two. Empty if no gap is large enough.
  std::optional<std::size_t> allocate(std::size_t bytes, std::size_t alignment);

  bool is_allocated(std::size_t offset) const { return used_.contains(offset); }
  std::size_t size_at(std::size_t offset) const { return used_.at(offset); }
  void release(std::size_t offset);

  std::size_t free_bytes() const { return free_bytes_; }
  std::size_t largest_gap() const { return gaps_by_size_.empty() ? 0 : gaps_by_size_.rbegin()->first; }

 private:
  void add_gap(std::size_t offset, std::size_t size);
  void remove_gap(std::size_t offset, std::size_t size);

  std::map<std::size_t, std::size_t> used_;
  std::map<std::size_t, std::size_t> gaps_;
  std::set<std::pair<std::size_t, std::size_t>> gaps_by_size_;
  std::size_t free_bytes_ = 0;
};

}  // namespace railyard
