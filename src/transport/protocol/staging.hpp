#pragma once

#include "base/bytes.hpp"
#include "base/fifo.hpp"
#include "transport/buffer_pool.hpp"

namespace railyard {

/// One peer's registered memory for local data that a NIC cannot reach where it lies.
class Staging {
 public:
  /// Small enough that copying one block overlaps the transfer of the last.
  static constexpr std::size_t kBlockBytes = std::size_t{32} << 10;

  explicit Staging(BufferPool& blocks) : quota_(blocks) {}

  /// Up to kBlockBytes, held until `steps` completion steps are done. Null while there is no room.
  std::byte* take(std::size_t bytes, std::uint64_t steps) {
    constexpr std::size_t kCacheLine = 64;
    if (blocks_.empty() || used_ + bytes > kBlockBytes) {
      const std::span<std::byte> block = quota_.take();
      if (block.empty()) return nullptr;
      blocks_.push_back({block.data()});
      used_ = 0;
    }
    blocks_.back().held_until = steps;
    return blocks_.back().data + std::exchange(used_, used_ + round_up(bytes, kCacheLine));
  }

  void release(std::uint64_t steps_done) {
    for (; !blocks_.empty() && blocks_.front().held_until <= steps_done; blocks_.pop_front()) {
      quota_.give_back(blocks_.front().data);
    }
  }

 private:
  struct Block {
    std::byte* data;
    std::uint64_t held_until;
  };

  BufferQuota quota_;
  Fifo<Block> blocks_;
  std::size_t used_ = 0;  ///< Of the last block.
};

}  // namespace railyard
