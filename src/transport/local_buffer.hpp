#pragma once

#include <railyard/detail/protocol.hpp>

#include "memory/buffer_access.hpp"

namespace railyard {

/// Memory that the program has registered as a local end of transfers.
struct LocalBuffer {
  /// A transfer that fits a bounce slot is cheaper as a copy.
  bool serves(const void* start, std::size_t count) const {
    const std::size_t at = reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(bytes.data());
    return count > detail::kBounceBytes && at < bytes.size() && count <= bytes.size() - at;
  }

  std::span<std::byte> bytes;
  unsigned slot = 0;            ///< Below detail::kMostBuffers.
  BufferAccess* gpu = nullptr;  ///< Null for host memory.
};

}  // namespace railyard
