#include "memory/heap_allocator.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace railyard {

HeapAllocator::HeapAllocator(std::size_t begin, std::size_t end) {
  begin = round_up(begin, kGranule);
  if (end > begin) add_gap(begin, (end - begin) / kGranule * kGranule);
}

std::optional<std::size_t> HeapAllocator::allocate(std::size_t bytes, std::size_t alignment) {
  if (bytes > largest_gap()) return std::nullopt;
  const std::size_t size = round_up(std::max<std::size_t>(bytes, 1), kGranule);
  for (auto gap = gaps_by_size_.lower_bound({size, 0}); gap != gaps_by_size_.end(); ++gap) {
    const auto [gap_size, gap_offset] = *gap;
    const std::size_t offset = round_up(gap_offset, alignment);
    if (offset + size > gap_offset + gap_size) continue;
    remove_gap(gap_offset, gap_size);
    add_gap(gap_offset, offset - gap_offset);
    add_gap(offset + size, gap_offset + gap_size - offset - size);
    used_.emplace(offset, size);
    return offset;
  }
  return std::nullopt;
}

void HeapAllocator::release(std::size_t offset) {
  std::size_t end = offset + used_.at(offset);
  used_.erase(offset);
  if (const auto after = gaps_.find(end); after != gaps_.end()) {
    end += after->second;
    remove_gap(after->first, after->second);
  }
  if (auto before = gaps_.lower_bound(offset); before != gaps_.begin()) {
    const auto [gap_offset, gap_size] = *--before;
    if (gap_offset + gap_size == offset) {
      offset = gap_offset;
      remove_gap(gap_offset, gap_size);
    }
  }
  add_gap(offset, end - offset);
}

void HeapAllocator::add_gap(std::size_t offset, std::size_t size) {
  if (size == 0) return;
  gaps_.emplace(offset, size);
  gaps_by_size_.emplace(size, offset);
  free_bytes_ += size;
}

void HeapAllocator::remove_gap(std::size_t offset, std::size_t size) {
  gaps_.erase(offset);
  gaps_by_size_.erase({size, offset});
  free_bytes_ -= size;
}

}  // namespace railyard
