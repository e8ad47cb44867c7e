#pragma once

#include <cstdint>

namespace railyard::target {

/// A thread's place in the group that makes a call.
struct Lane {
  unsigned rank;
  unsigned count;
};

/// So many lanes of a group copy one run of neighbouring units.
inline constexpr unsigned kRowLanes = 32;

/// What the caller of a copy may rely on. A GPU does the same for all four; RAILYARD_CHAOS gives no more than this.
enum class Copy : std::uint8_t {
  local,    ///< Plain loads and stores of the caller's own memory.
  put,      ///< The stores land by the next release().
  get,      ///< The loads are no older than the last acquire().
  get_nbi,  ///< Both of those.
};

}  // namespace railyard::target
