#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace railyard {

/// Send buffers of one size. The one freed last is reused first, while it is still in the cache.
class PacketPool {
 public:
  PacketPool(std::span<std::byte> memory, std::size_t packet_bytes)
      : packet_bytes_(packet_bytes), size_(memory.size() / packet_bytes) {
    for (std::size_t at = 0; at + packet_bytes <= memory.size(); at += packet_bytes) free_.push_back(&memory[at]);
  }

  std::size_t size() const { return size_; }

  std::span<std::byte> take() {
    if (free_.empty()) return {};
    std::byte* const packet = free_.back();
    free_.pop_back();
    return {packet, packet_bytes_};
  }

  void give_back(std::byte* packet) { free_.push_back(packet); }

 private:
  std::size_t packet_bytes_;
  std::size_t size_;
  std::vector<std::byte*> free_;
};

/// One link's use of a pool. A peer that has stopped answering must leave buffers for the others.
class PacketShare {
 public:
  explicit PacketShare(PacketPool& pool) : pool_(pool) {}

  std::span<std::byte> take() {
    const std::span<std::byte> packet = 2 * held_ < pool_.size() ? pool_.take() : std::span<std::byte>();
    held_ += packet.empty() ? 0 : 1;
    return packet;
  }

  void give_back(std::byte* packet) {
    --held_;
    pool_.give_back(packet);
  }

 private:
  PacketPool& pool_;
  std::size_t held_ = 0;
};

}  // namespace railyard
