#include "memory/block_pool.hpp"

#include <algorithm>

namespace railyard {

MemoryBlock BlockPool::take(std::size_t bytes, std::optional<int> node) {
  const std::lock_guard lock(mutex_);
  auto entry = std::ranges::find_if(
      entries_, [&](const Entry& each) { return !each.is_lent && each.bytes == bytes && each.node == node; });
  if (entry == entries_.end()) {
    entry = entries_.insert(entries_.end(), {bytes, node, allocate_(bytes, node)});
  } else {
    entry->is_lent = true;
    std::ranges::fill(entry->block.bytes(), std::byte{0});
  }
  return {entry->block.data(), entry->block.size(), [this, entry](std::byte*) {
            const std::lock_guard returning(mutex_);
            entry->is_lent = false;
          }};
}

}  // namespace railyard
