#pragma once

#include <chrono>
#include <random>

namespace railyard {

/// How late a put is under RAILYARD_CHAOS: not at all half the time, else by 8 µs to 1 ms, evenly over the powers of
/// two.
inline std::chrono::microseconds chaos_delay(std::mt19937_64& random) {
  const std::uint64_t choice = random() % 16;
  return std::chrono::microseconds(choice < 8 ? 8 << choice : 0);
}

/// How long late puts may still take once a fence, a quiet or the end of a kernel wants them landed.
inline constexpr std::chrono::microseconds kChaosLinger{200};

}  // namespace railyard
