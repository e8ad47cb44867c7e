#pragma once

#include <railyard/detail/abi.h>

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

/// The word does not say who holds the lock, so each holder tells its own host, for the deadlock report.
RAILYARD_ANYWHERE std::uint64_t* holder_of(railyard_kernel_status* status, const void* word) {
  return &status->lock_holders[static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(word)) %
                               RAILYARD_LOCK_HOLDERS];
}

inline constexpr std::uint32_t kHeldByHost = UINT32_MAX;

RAILYARD_ANYWHERE std::uint64_t held_by(std::uint32_t who, const void* word) {
  return std::uint64_t{reinterpret_cast<std::uintptr_t>(word)} << 32 | who;
}

}  // namespace railyard::detail::ticket_lock
