#pragma once

#include <array>
#include <bitset>
#include <map>

#include "runtime/host_peers.hpp"
#include "runtime/team_levels.hpp"

namespace railyard {

/// The teams that this PE is in, and the host's collectives on them. Each team has a slot of flags at the start of the
/// heap, with the same index on all its members.
class Teams {
 public:
  /// What the teams take at the start of the heap.
  static std::size_t header_bytes(int pe_count);

  /// PEs with the same value in `islands` all map each other's heaps. `extent` is the end of the heap's allocated part.
  /// A barrier must come before the first collective.
  Teams(int me, const std::vector<int>& islands, HostPath& path, Health& health, Accelerator& accelerator,
        const std::atomic<std::size_t>& extent);

  Team in_slot(unsigned slot) const;

  /// For a thread that may run beside any split. It does not wait for one, which a stuck GPU may hold up, and then
  /// gives no team.
  Team peek_at_slot(unsigned slot);

  Team pe_set(int start, int stride, int size) const;

  /// Throws unless the team is one of this PE's, and still lives.
  void check(const Team& team) const;

  /// Runs a collective. An error ends the job, since the other members would otherwise wait for ever.
  void run(const detail::TeamData& team, const detail::CollectiveCall& call, detail::Combine combine = {});
  void sync_all(detail::Collective kind) { run(slots_[detail::kWorldSlot].team, {kind}); }

  /// A broadcast or a reduction of memory outside the heap, which passes through the team's flags in small pieces.
  void run_staged(const detail::TeamData& team, const detail::CollectiveCall& call, detail::Combine combine);

  /// The team that the caller joins, as a strided range of the parent's members. A size of 0 means none.
  struct Choice {
    int start;
    int stride;
    int size;
  };

  /// Collective over the parent. Members may choose different teams if those do not overlap; `arguments` is what all
  /// of them must have in common.
  Team split(const detail::TeamData& parent, Choice choice, std::array<int, 3> arguments);
  void destroy(const detail::TeamData& team);

  /// Adds a team that an API predefines, before any split. A barrier must come before its first collective.
  void add_fixed(unsigned slot, const std::vector<int>& pes);

  /// Collective over the `size` PEs that pass this id, which is not 0. They find each other by reading all PEs' heaps.
  Team join(std::uint64_t id, int size, int rank);

 private:
  /// The slot for teams from pe_set(). Only the set of all PEs uses its flags. Smaller sets may overlap in any way, so
  /// they use PairCounts.
  static constexpr std::uint16_t kPeSetSlot = 2;

  struct Slot {
    detail::TeamData team{};
    std::atomic<std::uint32_t> serial = 0;  ///< 0 while it is free.
    std::atomic<bool> has_caller = false;
    std::uint64_t epoch = 0;
    std::optional<EagerBuffers> eager;
    Levels layout;
    detail::TeamLevels levels{};  ///< They point into `layout`.
  };

  detail::TeamData shared_team();
  detail::TeamData listed_team(const std::vector<int>& pes);
  bool is_direct(const detail::TeamData& team) const;
  bool try_claim(unsigned slot, detail::TeamData team);
  const std::int64_t* store_offsets(unsigned slot, const detail::TeamData& local);

  template <class Value>
  Value and_reduce(const detail::TeamData& parent, Value value);

  int me_;
  std::vector<int> islands_;
  HostPath& path_;
  Health& health_;
  Accelerator& accelerator_;
  const std::atomic<std::size_t>& extent_;
  std::map<std::vector<int>, MemoryBlock> lists_;  ///< They stay, since a team shares the list of its parent.
  std::mutex join_mutex_;
  std::size_t island_size_;
  MemoryBlock kernel_offsets_;  ///< Those of each slot's levels. They are not in the heap, which a GPU may not cache.
  PairCounts pairs_;
  std::mutex claims_mutex_;
  static inline std::uint32_t last_serial_ = 0;  ///< Counts across jobs, so that a team of an earlier job is refused.
  std::array<Slot, detail::kTeamSlots> slots_;
};

}  // namespace railyard
