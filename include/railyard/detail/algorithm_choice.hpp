#pragma once

// Which algorithm a collective takes. All members must agree, so it depends only on what the plan makes of the team,
// and on `bytes`, the size of one member's part. `railyard explain` prints the outcome.

#include <railyard/detail/collective_call.hpp>

namespace railyard::detail {

/// A team as groups of members that map each other. `owners` is the size of the smallest.
struct TeamShape {
  int members;
  int groups;
  int owners;
};

/// Up to so many members that map each other write to all at once, in place of a tree's several steps.
inline constexpr int kMostInOneStep = 16;

/// For kernels whose members all map each other: whether the data travels with its flags.
RAILYARD_ANYWHERE bool is_eager(Collective kind, int members, std::size_t bytes) {
  const bool has_one_size = kind == Collective::broadcast || kind == Collective::fcollect ||
                            kind == Collective::all_to_all || kind == Collective::reduce ||
                            kind == Collective::reduce_scatter;
  return has_one_size && members > 1 && members <= kMostInOneStep && bytes - 1 < kEagerBytes &&
         (static_cast<unsigned>(bytes) + 7) / 8 * static_cast<unsigned>(members) <= kEagerBytes / 8;
}

/// For a team of several groups. The second level adds syncs, which only a large collective repays. An all-to-all has
/// nothing to gain: all its data must cross the network, and each member already sends on its own rail.
RAILYARD_ANYWHERE bool takes_two_levels(Collective kind, TeamShape team, std::size_t bytes) {
  if (team.groups == team.members) return false;
  switch (kind) {
    case Collective::reduce: return true;
    case Collective::broadcast: return bytes > std::size_t{64} << 10;
    case Collective::fcollect: return bytes > std::size_t{32} << 10;
    case Collective::reduce_scatter: return bytes > std::size_t{256} << 10 && team.groups * team.owners == team.members;
    default: return false;
  }
}

}  // namespace railyard::detail
