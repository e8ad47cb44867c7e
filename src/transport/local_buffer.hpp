#pragma once

#include <railyard/detail/protocol.hpp>

#include "memory/buffer_access.hpp"

namespace railyard {

/// A place names memory of a PE to its peers. It is an offset in the heap or, with one more than a registered buffer's
/// slot above it, an offset in that buffer.
constexpr bool is_in_buffer(std::uint64_t place) { return place >> detail::kOffsetBits != 0; }
constexpr std::uint64_t slot_of(std::uint64_t place) { return (place >> detail::kOffsetBits) - 1; }
constexpr std::uint64_t offset_of(std::uint64_t place) { return place % (std::uint64_t{1} << detail::kOffsetBits); }

/// Memory that the program has registered as a local end of transfers.
struct LocalBuffer {
  bool holds(std::uint64_t offset, std::size_t count) const {
    return offset < bytes.size() && count <= bytes.size() - offset;
  }

  std::uint64_t distance_to(const void* start) const {
    return reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(bytes.data());
  }

  /// A transfer that fits a bounce slot is cheaper as a copy.
  bool serves(const void* start, std::size_t count) const {
    return count > detail::kBounceBytes && holds(distance_to(start), count);
  }

  std::uint64_t place_of(const void* start) const {
    return std::uint64_t{slot + 1} << detail::kOffsetBits | distance_to(start);
  }

  std::span<std::byte> bytes;
  unsigned slot = 0;            ///< Below detail::kMostBuffers.
  BufferAccess* gpu = nullptr;  ///< Null for host memory.
  bool is_symmetric = false;    ///< Every PE has a buffer of this size in this slot, and peers may name it.
};

}  // namespace railyard
