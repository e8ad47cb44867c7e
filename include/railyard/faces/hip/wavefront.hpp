#pragma once

// HIP's shuffles and votes on the CPU target. `line` tells the calls of different branches apart.

#include <railyard/device/groups.hpp>

inline constexpr int warpSize = railyard::target::kWaveSize;

inline unsigned __lane_id() { return railyard::Wave::rank(); }

namespace railyard::hip {

/// A lane that takes no part gives 0.
template <class T>
T value_of_lane(T value, unsigned lane, unsigned line) {
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(std::uint64_t));
  std::uint64_t word = 0;
  std::memcpy(&word, &value, sizeof value);
  const cpu::Offers& offers = cpu::exchange(word, line);
  word = (offers.lanes >> lane % warpSize & 1) != 0 ? offers.values[lane % warpSize] : 0;
  std::memcpy(static_cast<void*>(&value), &word, sizeof value);
  return value;
}

inline int votes_of_block(bool vote) {
  __shared__ int votes;
  votes = 0;
  __syncthreads();
  votes += vote ? 1 : 0;
  __syncthreads();
  const int total = votes;
  __syncthreads();
  return total;
}

}  // namespace railyard::hip

#define RAILYARD_HIP_SHUFFLE(name, Argument, source)                                           \
  template <class T>                                                                           \
  T name(T value, Argument argument, int width = warpSize, unsigned line = __builtin_LINE()) { \
    const int lane = static_cast<int>(__lane_id());                                            \
    const int first = lane & -width;                                                           \
    return railyard::hip::value_of_lane(value, source, line);                                  \
  }                                                                                            \
  template <class T>                                                                           \
  T name##_sync(unsigned long long, T value, Argument argument, int width = warpSize,          \
                unsigned line = __builtin_LINE()) {                                            \
    return name(value, argument, width, line);                                                 \
  }
RAILYARD_HIP_SHUFFLE(__shfl, int, first + (argument & (width - 1)))
RAILYARD_HIP_SHUFFLE(__shfl_up, unsigned, argument <= static_cast<unsigned>(lane - first) ? lane - argument : lane)
RAILYARD_HIP_SHUFFLE(__shfl_down, unsigned,
                     argument < static_cast<unsigned>(first + width - lane) ? lane + argument : lane)
RAILYARD_HIP_SHUFFLE(__shfl_xor, int, (lane ^ argument) < first + width ? lane ^ argument : lane)
#undef RAILYARD_HIP_SHUFFLE

inline unsigned long long __ballot(int vote, unsigned line = __builtin_LINE()) {
  const railyard::cpu::Offers& offers = railyard::cpu::exchange(vote != 0 ? 1 : 0, line);
  unsigned long long votes = 0;
  for (int lane = 0; lane < warpSize; ++lane) votes |= (offers.values[lane] & 1) << lane;
  return votes & offers.lanes;
}

inline unsigned long long __activemask(unsigned line = __builtin_LINE()) { return __ballot(1, line); }
inline int __any(int vote, unsigned line = __builtin_LINE()) { return __ballot(vote, line) != 0; }
inline int __all(int vote, unsigned line = __builtin_LINE()) { return __ballot(vote == 0, line) == 0; }

inline unsigned long long __ballot_sync(unsigned long long lanes, int vote, unsigned line = __builtin_LINE()) {
  return __ballot(vote, line) & lanes;
}

inline int __any_sync(unsigned long long lanes, int vote, unsigned line = __builtin_LINE()) {
  return __ballot_sync(lanes, vote, line) != 0;
}

inline int __all_sync(unsigned long long lanes, int vote, unsigned line = __builtin_LINE()) {
  return __ballot_sync(lanes, vote == 0, line) == 0;
}

inline void __syncwarp(unsigned long long /*lanes*/ = ~0ULL, unsigned line = __builtin_LINE()) {
  railyard::cpu::exchange(0, line);
}

inline int railyard_hip_first_lane(int value, unsigned line = __builtin_LINE()) {
  const railyard::cpu::Offers& offers = railyard::cpu::exchange(static_cast<unsigned>(value), line);
  return static_cast<int>(offers.values[__builtin_ctzll(offers.lanes)]);
}

#define __builtin_amdgcn_readfirstlane railyard_hip_first_lane
#define __builtin_amdgcn_wave_barrier __syncwarp
#define __builtin_amdgcn_s_barrier __syncthreads

inline int __syncthreads_count(int vote) { return railyard::hip::votes_of_block(vote != 0); }
inline int __syncthreads_or(int vote) { return railyard::hip::votes_of_block(vote != 0) != 0; }
inline int __syncthreads_and(int vote) { return railyard::hip::votes_of_block(vote == 0) == 0; }
