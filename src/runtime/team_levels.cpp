#include "runtime/team_levels.hpp"

#include <algorithm>
#include <map>

namespace railyard {

detail::TeamData team_of(std::span<const int> pes, int rank) {
  const auto size = static_cast<int>(pes.size());
  const int stride = size > 1 ? pes[1] - pes[0] : 1;
  const bool is_even =
      std::ranges::adjacent_find(pes, [=](int pe, int next) { return next - pe != stride; }) == pes.end();
  if (is_even && size != 0) return {nullptr, pes[0], stride, size, rank};
  return {pes.data(), 0, 1, size, rank};
}

Levels::Levels(const detail::TeamData& team, std::span<const int> islands)
    : lists_(team.size), members_(team.size), owners_(1 << detail::kOwnerBits), slot_(team.slot) {
  std::map<int, std::vector<int>> groups;
  for (int member = 0; member < team.size; ++member)
    groups[islands[detail::pe_of_member(team, member)]].push_back(member);
  for (const auto& [island, members] : groups) owners_ = std::min(owners_, static_cast<int>(members.size()));
  for (const auto& [island, members] : groups) {
    for (int rank = 0; rank < std::ssize(members); ++rank) {
      lists_[members[rank]] = groups_ << detail::kOwnerBits | rank % owners_;
    }
    ++groups_;
  }
  const std::vector<int>& own = groups.at(islands[detail::pe_of_member(team, team.rank)]);
  for (const int member : own) lists_.push_back(detail::pe_of_member(team, member));
  local_size_ = static_cast<int>(own.size());
  local_rank_ = static_cast<int>(std::ranges::find(own, team.rank) - own.begin());
  across_rank_ = lists_[team.rank] >> detail::kOwnerBits;
  if (local_rank_ >= owners_) return;
  for (const auto& [island, members] : groups) lists_.push_back(detail::pe_of_member(team, members[local_rank_]));
}

detail::TeamLevels Levels::with_lists_at(const int* copy) const {
  const auto level = [&](std::span<const int> pes, int rank, bool is_direct) {
    detail::TeamData team = team_of(pes, rank);
    if (team.list != nullptr) team.list = copy + (team.list - lists_.data());
    team.slot = slot_;
    team.is_direct = is_direct;
    return team;
  };
  return {level(lists().subspan(members_, local_size_), local_rank_, true),
          level(lists().subspan(members_ + local_size_), across_rank_, false), owners_, groups_,
          reinterpret_cast<const std::uint32_t*>(copy)};
}

}  // namespace railyard
