#pragma once

// Teams, contexts and codes, as the integers that an API's handles and constants hold. A handle is never an address, so
// a stale or wild one can be refused.
//
// The templates of this folder take a traits class, `Api`, which has the API's conventions:
//
//   TeamHandle, team_number(), team_handle()        its teams, to and from the numbers below
//   ContextHandle, context_of(), context_handle()   its contexts, to and from ApiContext; a zeroed handle is invalid
//   Host                       HostCalls<Api>, or a class that derives from it
//   kContextNumbers            the bound of ApiContext::number
//   kEq to kLe, kSignalSet, kSignalAdd              its codes
//   kPrefix                    of its constants, for messages
//   kFailure                   what a host call returns when it fails; success is 0
//   symmetric()                where the heap holds an address that the program calls symmetric
//   kStagesCollectives         the host's broadcasts and reductions may use memory outside the heap
//   kOutsidersMaySync          a host's barrier or sync on no team does nothing, and is no error
//   kHasKernels                it has calls for kernels, and then kMaxCollectiveCount bounds their counts

#include <railyard/detail/protocol.hpp>

namespace railyard::detail {

inline constexpr std::uintptr_t kNoTeam = 0;
inline constexpr std::uintptr_t kWorldTeam = kWorldSlot + 1;
inline constexpr std::uintptr_t kSharedTeam = kSharedSlot + 1;

/// A split team's number holds its slot in these bits, and its serial number above them.
inline constexpr unsigned kTeamNumberSlotBits = 16;

/// The serial number of the teams that an API predefines, whose numbers are thus constants.
inline constexpr std::uint32_t kFixedSerial = 0xffffffff;

RAILYARD_ANYWHERE std::uintptr_t number_of(const TeamData& team) {
  if (team.size == 0) return kNoTeam;
  return team.slot <= kSharedSlot ? team.slot + 1U : std::uintptr_t{team.serial} << kTeamNumberSlotBits | team.slot;
}

/// The slot to look in. The team found there is the right one only if number_of() gives the same number.
RAILYARD_ANYWHERE unsigned slot_numbered(std::uintptr_t number) {
  return static_cast<unsigned>(number <= kSharedTeam ? number - 1 : number) % kTeamSlots;
}

inline constexpr std::uintptr_t kDefaultContext = 0;
inline constexpr std::uintptr_t kKernelContext = 1;

/// A context holds no resources: it only says which team numbers the PEs of a call. All contexts that kernels create
/// share one number, and carry their team. Those of the host have numbers of their own, and the library keeps their
/// teams.
struct ApiContext {
  std::uintptr_t number = kDefaultContext;
  std::uintptr_t team = 0;  ///< Of a kernel's context; 0 stands for the world.
};

template <class Api>
RAILYARD_ANYWHERE bool is_comparison(int code) {
  return code == Api::kEq || code == Api::kNe || code == Api::kGt || code == Api::kGe || code == Api::kLt ||
         code == Api::kLe;
}

template <class Api>
RAILYARD_ANYWHERE Compare to_comparison(int code) {
  switch (code) {
    case Api::kEq: return Compare::eq;
    case Api::kNe: return Compare::ne;
    case Api::kGt: return Compare::gt;
    case Api::kGe: return Compare::ge;
    case Api::kLt: return Compare::lt;
    default: return Compare::le;
  }
}

template <class Api>
RAILYARD_ANYWHERE bool is_signal_op(int code) {
  return code == Api::kSignalSet || code == Api::kSignalAdd;
}

template <class Api>
RAILYARD_ANYWHERE SignalOp to_signal_op(int code) {
  return code == Api::kSignalSet ? SignalOp::set : SignalOp::add;
}

}  // namespace railyard::detail
