#pragma once

#include <railyard/types.hpp>

// A lock is a word on PE 0: the next ticket in its high half, and the one being served in its low half.
namespace railyard::detail::ticket_lock {

inline constexpr int kHome = 0;
inline constexpr std::uint64_t kDraw = std::uint64_t{1} << 32;

RAILYARD_ANYWHERE std::uint32_t next_of(std::uint64_t word) { return static_cast<std::uint32_t>(word >> 32); }
RAILYARD_ANYWHERE std::uint32_t served_of(std::uint64_t word) { return static_cast<std::uint32_t>(word); }
RAILYARD_ANYWHERE bool is_free(std::uint64_t word) { return next_of(word) == served_of(word); }

/// What the holder adds to serve the next ticket, without a carry into the high half.
RAILYARD_ANYWHERE std::uint64_t release_of(std::uint64_t word) { return served_of(word) == UINT32_MAX ? 1 - kDraw : 1; }

}  // namespace railyard::detail::ticket_lock
