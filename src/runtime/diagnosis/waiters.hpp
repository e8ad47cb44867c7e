#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace railyard {

/// Threads that wait in one call for the same thing.
struct Waiters {
  enum class Kind : std::uint8_t {
    plain,
    lock,
    collective,
    kernels,  ///< The host waits for its own kernels, which may well take long.
  };

  struct Thread {
    std::uint32_t block;
    std::uint32_t rank;

    auto operator<=>(const Thread&) const = default;
  };

  struct Numbers {
    Kind kind = Kind::plain;
    bool on_host = false;
    std::uint32_t key = 0;  ///< A lock's heap offset, or a team's slot.
    std::uint64_t count = 1;
    double seconds = 0;  ///< The least that the oldest has waited.
    Thread first{};
    Thread last{};
    std::int64_t first_offset = -1;  ///< In `object`, unless negative.
    std::int64_t last_offset = -1;
  };

  auto likeness() const { return std::tie(numbers.on_host, call, object, state, site, numbers.key, members); }
  void add(const Waiters& like);

  Numbers numbers;
  std::string call;
  std::string object;        ///< As in "allocation 2 (64 B)".
  std::string state;         ///< As in "wants == 1, has 0".
  std::string site;          ///< As CallSite gives it.
  std::vector<int> members;  ///< Of a collective's team, in order.
};

/// One PE's answer to a census.
struct PeWaits {
  struct HeldLock {
    std::uint32_t offset;
    std::uint32_t who;  ///< As in railyard_kernel_status::lock_holders.
  };

  std::vector<Waiters> waiters;
  std::vector<HeldLock> held;
  std::uint64_t unlisted = 0;  ///< Threads that wait too.
};

std::string to_message(const PeWaits& waits);
PeWaits waits_in_message(std::string_view message);

}  // namespace railyard
