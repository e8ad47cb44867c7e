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

Levels::Levels(const detail::TeamData& team, std::span<const int> islands) : owners_(team.size), slot_(team.slot) {
  std::map<int, std::vector<int>> groups;
  for (int member = 0; member < team.size; ++member) {
    const int pe = detail::pe_of_member(team, member);
    groups[islands[pe]].push_back(pe);
  }
  const int me = detail::pe_of_member(team, team.rank);
  const auto own = groups.find(islands[me]);
  pes_ = own->second;
  local_size_ = static_cast<int>(pes_.size());
  local_rank_ = static_cast<int>(std::ranges::find(pes_, me) - pes_.begin());
  across_rank_ = static_cast<int>(std::distance(groups.begin(), own));
  for (const auto& [island, pes] : groups) owners_ = std::min(owners_, static_cast<int>(pes.size()));
  if (local_rank_ >= owners_) return;
  for (const auto& [island, pes] : groups) pes_.push_back(pes[local_rank_]);
}

detail::TeamLevels Levels::with_lists_at(const int* copy) const {
  const auto level = [&](std::span<const int> members, int rank, bool is_direct) {
    detail::TeamData team = team_of(members, rank);
    if (team.list != nullptr) team.list = copy + (team.list - pes_.data());
    team.slot = slot_;
    team.is_direct = is_direct;
    return team;
  };
  return {level(pes().first(local_size_), local_rank_, true), level(pes().subspan(local_size_), across_rank_, false),
          owners_};
}

}  // namespace railyard
