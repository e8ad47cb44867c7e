#pragma once

#include <list>
#include <mutex>

#include "memory/block.hpp"

namespace railyard {

/// Lends blocks out and reuses those that come back, so that none is freed before the pool. Any thread may call.
class BlockPool {
 public:
  using Allocate = std::function<MemoryBlock(std::size_t bytes, std::optional<int> node)>;

  /// `allocate` must give zeroed memory.
  explicit BlockPool(Allocate allocate) : allocate_(std::move(allocate)) {}

  /// Zeroed. It must not outlive the pool.
  MemoryBlock take(std::size_t bytes, std::optional<int> node);

 private:
  struct Entry {
    std::size_t bytes;  ///< As asked for; the block may be larger.
    std::optional<int> node;
    MemoryBlock block;
    bool is_lent = true;
  };

  Allocate allocate_;
  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace railyard
