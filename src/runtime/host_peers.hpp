#pragma once

#include <railyard/detail/algorithms.hpp>
#include <railyard/detail/entry_points.hpp>

#include "runtime/eager_buffers.hpp"

namespace railyard {

/// Flags for teams that have no slot of their own. Each PE's heap has two flags for every sender, which hold sequence
/// numbers by turns, since two writes to one word could arrive in either order. `sent` and `received` are this PE's
/// counts, by peer.
struct PairCounts {
  std::uint64_t flag_of(int sender, std::uint64_t number) const {
    return first_flag + (2 * static_cast<std::size_t>(sender) + number % 2) * sizeof(std::uint64_t);
  }

  std::uint64_t first_flag;  ///< A heap offset.
  std::vector<std::uint64_t> sent;
  std::vector<std::uint64_t> received;
};

/// Where a team's slot lies in the heap.
inline std::uint64_t offset_of_slot(unsigned slot) {
  return offsetof(detail::HeapHeader, teams) + slot * sizeof(detail::TeamSlot);
}

const char* name_of(detail::Collective kind);

/// The host's implementation of `Peers` in detail/algorithms.hpp. It lives for one collective call.
class HostPeers {
 public:
  static constexpr bool kIsOnGpu = false;

  struct Context {
    HostPath& path;
    const detail::TeamData& whole_team;
    const std::atomic<std::size_t>& extent;
    std::uint64_t& epoch;
    const detail::TeamLevels& levels;
    PairCounts* pairs;    ///< Null for a team that has a slot of its own.
    EagerBuffers* eager;  ///< Null for a team that has none.
  };

  HostPeers(const Context& context, const detail::TeamData& team, const detail::CollectiveCall& call,
            detail::Combine reduction);

  /// Does the whole collective.
  void run();

  const detail::TeamData& team() const { return team_; }
  const detail::TeamLevels& levels() const { return context_.levels; }
  HostPeers local() const { return {*this, context_.levels.local}; }
  HostPeers across(bool has_levels) const { return {*this, has_levels ? context_.levels.across : team_}; }
  int in_turn(int step) const { return detail::algorithms::ahead(team_, team_.rank, step); }
  void finish();
  void sync();
  static void sync_own_callers() {}
  static bool agreed(bool choice) { return choice; }
  static void start_afresh(detail::CollectiveCall& /*call*/) {}

  void put(void* to, const void* from, std::size_t bytes, int member);
  void share(void* data, std::size_t bytes, int member) { put(data, data, bytes, member); }
  void get(void* to, const void* from, std::size_t bytes, int member);
  void put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width, int member);
  void signal(int member, int step);
  void await(int member, int step);
  void put_value(int member, int index, std::uint64_t word);
  std::uint64_t value(int index) const;
  void combine(void* to, const void* mine, const void* theirs, std::size_t count, int member);
  void combine_all(void* to, const void* from, std::size_t count, bool feeds_a_nic = false);

 private:
  struct Source {
    int pe;
    std::uint64_t offset;
  };

  /// One level of the same collective, which keeps its signature.
  HostPeers(const HostPeers& whole, const detail::TeamData& level);

  bool is_eager() const { return context_.eager != nullptr && context_.eager->can_carry(call_); }
  std::uint64_t shared_places() const;
  void combine_sources(void* to, std::span<const Source> sources, std::size_t count);

  struct FlagWrite {
    std::uint64_t flag;
    std::uint64_t word;
  };

  /// The next flag to write at `pe`, and its value. `flag` is an offset in TeamFlags, which a team without a slot
  /// ignores.
  FlagWrite next_flag_write(int pe, std::size_t flag);
  void await_flag(int pe, std::size_t flag);
  HostAwaited awaited() const { return {Waiters::Kind::collective, name_of(call_.kind), {}, {}, &context_.whole_team}; }
  void exchange_eager(const detail::CollectiveCall* payload);
  [[noreturn]] void fail_on_mismatch(int pe, std::uint64_t word) const;
  std::uint64_t offset_of(const void* symmetric, std::size_t bytes) const;

  HostPath& path_;
  Context context_;
  const detail::TeamData& team_;
  const detail::CollectiveCall& call_;
  detail::Combine combine_;
  std::uint64_t flags_;
  std::uint32_t signature_;
};

}  // namespace railyard
