#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace railyard {

/// Registered buffers of one size. The one freed last is reused first, while it is still in the cache.
class BufferPool {
 public:
  BufferPool(std::span<std::byte> memory, std::size_t buffer_bytes) : buffer_bytes_(buffer_bytes) {
    for (std::size_t at = 0; at + buffer_bytes <= memory.size(); at += buffer_bytes) free_.push_back(&memory[at]);
  }

  std::size_t free_count() const { return free_.size(); }

  /// Empty if all are in use.
  std::span<std::byte> take() {
    if (free_.empty()) return {};
    std::byte* const buffer = free_.back();
    free_.pop_back();
    return {buffer, buffer_bytes_};
  }

  void give_back(std::byte* buffer) { free_.push_back(buffer); }

 private:
  std::size_t buffer_bytes_;
  std::vector<std::byte*> free_;
};

/// One peer's use of a pool. It gets at most half of what the others leave, so that several peers that have stopped
/// answering still leave some.
class BufferQuota {
 public:
  explicit BufferQuota(BufferPool& pool) : pool_(pool) {}

  std::span<std::byte> take() {
    const std::span<std::byte> buffer = held_ < pool_.free_count() ? pool_.take() : std::span<std::byte>();
    held_ += buffer.empty() ? 0 : 1;
    return buffer;
  }

  void give_back(std::byte* buffer) {
    --held_;
    pool_.give_back(buffer);
  }

 private:
  BufferPool& pool_;
  std::size_t held_ = 0;
};

}  // namespace railyard
