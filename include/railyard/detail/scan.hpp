#pragma once

// Waits and tests on several words, for kernels and for the host.

#include <cstddef>
#include <cstdint>
#include <railyard/types.hpp>

namespace railyard::detail {

enum class Quantifier : std::uint8_t { all, any, some };

/// Where to start looking for any word, so that none is starved however calls on several arrays take turns.
RAILYARD_ANYWHERE std::size_t scattered_start(std::uint64_t turn, std::size_t count) {
  return (turn * 0x9e3779b97f4a7c15 >> 32) * (count < UINT32_MAX ? count : UINT32_MAX) >> 32;
}

/// One look after another over the words. `result` is 1 or 0 for all, an index or SIZE_MAX for any, a count for some.
struct Scan {
  Quantifier quantifier;
  std::size_t count;
  const int* ignored;
  std::size_t* indices;
  std::size_t next;  ///< Where a look starts.
  std::size_t result = 0;

  /// True once there is nothing more to wait for. A word that has been seen to hold is not looked at again.
  template <class Holds>
#if defined(__HIPCC__) || defined(__CUDACC__)
  __attribute__((device))
#endif
  bool
  look(Holds holds) {
    const auto counts = [&](std::size_t index) { return ignored == nullptr || ignored[index] == 0; };
    if (quantifier == Quantifier::all) {
      while (next < count && (!counts(next) || holds(next))) ++next;
      result = next == count ? 1 : 0;
      return result != 0;
    }
    bool is_empty = true;
    result = quantifier == Quantifier::any ? SIZE_MAX : 0;
    for (std::size_t seen = 0; seen < count; ++seen) {
      const std::size_t index = next + seen < count ? next + seen : next + seen - count;
      if (!counts(index)) continue;
      is_empty = false;
      if (!holds(index)) continue;
      if (quantifier == Quantifier::any) {
        result = index;
        return true;
      }
      indices[result++] = index;
    }
    return is_empty || (quantifier == Quantifier::some && result != 0);
  }
};

}  // namespace railyard::detail
