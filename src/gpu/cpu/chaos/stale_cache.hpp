#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace railyard::cpu {

/// A cache that nobody keeps coherent: a value that has been loaded stays as it was until the next acquire.
class StaleCache {
 public:
  static constexpr std::size_t kWidest = 16;

  void load(void* value, const void* from, std::size_t bytes);

  /// Reloads every line at once, as a prefetch may. That gives the values the most time to go stale again.
  void acquire();

  void clear() { lines_.clear(); }

 private:
  struct Line {
    const std::byte* address = nullptr;
    std::size_t bytes = 0;
    std::array<std::byte, kWidest> value{};
  };

  std::vector<Line> lines_;  ///< Direct-mapped, and empty until the first load.
};

}  // namespace railyard::cpu
