#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "memory/block.hpp"

namespace railyard::cpu {

/// Stacks with guard pages, kept for reuse by any thread: mapping one takes as long as hundreds of switches.
class StackPool {
 public:
  /// The stack returns to the pool when it is destroyed, so the pool must outlive it.
  MemoryBlock take();

  std::size_t in_use() const { return in_use_; }

 private:
  std::byte* map_stack();

  std::mutex mutex_;
  std::vector<MemoryBlock> mappings_;
  std::vector<std::byte*> free_;
  std::atomic<std::size_t> in_use_ = 0;
};

}  // namespace railyard::cpu
