#pragma once

// A team as one number, which is what the faces' handles hold. It is no address, so a stale or wild one is refused.

#include <railyard/detail/protocol.hpp>

namespace railyard::detail {

inline constexpr unsigned kTeamNumberSlotBits = 16;

/// 0 for no team, 1 for the world, 2 for the shared team.
RAILYARD_ANYWHERE std::uintptr_t number_of(const TeamData& team) {
  if (team.size == 0) return 0;
  return team.slot <= kSharedSlot ? team.slot + 1U : std::uintptr_t{team.serial} << kTeamNumberSlotBits | team.slot;
}

/// Where to look for the team. It is the right one only if its number is the same.
RAILYARD_ANYWHERE unsigned slot_numbered(std::uintptr_t number) {
  return static_cast<unsigned>(number <= kSharedSlot + 1U ? number - 1 : number) % kTeamSlots;
}

}  // namespace railyard::detail
