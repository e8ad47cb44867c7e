#pragma once

#include <chrono>
#include <random>

namespace railyard {

/// The delay of a put under RAILYARD_CHAOS: none half of the time, else a random power of two from 8 µs to 1 ms.
inline std::chrono::microseconds chaos_delay(std::mt19937_64& random) {
  const std::uint64_t choice = random() % 16;
  return std::chrono::microseconds(choice < 8 ? 8 << choice : 0);
}

/// How long a fence, a quiet or the end of a kernel may wait before it makes delayed puts visible.
inline constexpr std::chrono::microseconds kChaosLinger{200};

}  // namespace railyard
