#pragma once

#include <railyard/detail/protocol.hpp>
#include <span>
#include <vector>

namespace railyard {

/// The team of those PEs. It points to their list unless they are evenly spaced.
detail::TeamData team_of(std::span<const int> pes, int rank);

/// A team as groups of members that map each other: a pure function of its members and of the job's islands.
class Levels {
 public:
  Levels() = default;
  Levels(const detail::TeamData& team, std::span<const int> islands);

  /// The lists that the levels may point to.
  std::span<const int> lists() const { return lists_; }
  static std::size_t most_list_bytes(std::size_t members) { return (2 * members + 1) * sizeof(int); }

  /// The levels, for a reader who finds a copy of lists() there.
  detail::TeamLevels with_lists_at(const int* copy) const;

 private:
  std::vector<int> lists_;  ///< The members' places, the PEs of the local group, and those of the team across.
  int members_ = 0;
  int groups_ = 0;
  int local_size_ = 0;
  int local_rank_ = 0;
  int across_rank_ = 0;
  int owners_ = 0;
  std::uint16_t slot_ = 0;
};

}  // namespace railyard
