#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace railyard {

/// Send buffers of one size. The one freed last is reused first, while it is still in the cache.
class PacketPool {
 public:
  PacketPool(std::span<std::byte> memory, std::size_t packet_bytes) : packet_bytes_(packet_bytes) {
    for (std::size_t at = 0; at + packet_bytes <= memory.size(); at += packet_bytes) free_.push_back(&memory[at]);
  }

  std::span<std::byte> take() {
    if (free_.empty()) return {};
    std::byte* const packet = free_.back();
    free_.pop_back();
    return {packet, packet_bytes_};
  }

  void give_back(std::byte* packet) { free_.push_back(packet); }

 private:
  std::size_t packet_bytes_;
  std::vector<std::byte*> free_;
};

}  // namespace railyard
