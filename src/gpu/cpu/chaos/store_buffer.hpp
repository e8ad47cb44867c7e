#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <railyard/detail/words.hpp>
#include <thread>
#include <vector>

namespace railyard::cpu {

/// Stores and atomics that kernels have issued, but that are not yet in memory. A timer thread lands each when it is
/// due, so that a peer sees it even if the kernel makes no further call.
class StoreBuffer {
 public:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::byte* to;
    unsigned bytes;
    std::array<std::byte, 16> value;
    std::optional<detail::WordUpdate> update;  ///< In place of `value`.
    bool is_coherent;  ///< It lands after earlier coherent stores to its bytes, and before later loads of them.
    unsigned rank;     ///< Of the thread that made it.
    std::uint64_t serial;
    Clock::time_point due;
  };

  StoreBuffer();

  void add(const Entry& entry);
  void land_coherent(const void* address, std::size_t bytes);

  /// Lands the chosen entries now, in the order in which they were due.
  template <class Choose>
  void land(Choose choose) {
    const std::scoped_lock lock(mutex_);
    land_from(coherent_, choose);
    land_from(unordered_, choose);
  }

  template <class Choose>
  bool holds(Choose choose) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(coherent_, choose) || std::ranges::any_of(unordered_, choose);
  }

  static void apply(const Entry& entry);

 private:
  template <class Choose>
  static void land_from(std::vector<Entry>& entries, Choose choose) {
    const auto chosen = std::ranges::partition(entries, std::not_fn(choose));
    std::ranges::sort(chosen, {}, &Entry::due);
    std::ranges::for_each(chosen, apply);
    entries.erase(chosen.begin(), chosen.end());
  }

  void land_when_due(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any filled_;
  std::vector<Entry> coherent_;  ///< Kept separately, since every load searches them.
  std::vector<Entry> unordered_;
  std::jthread timer_;
};

}  // namespace railyard::cpu
