#pragma once

// The flags by which the kernels of a team sync.

#include <railyard/detail/algorithms.hpp>
#include <railyard/device/backend/dispatch.hpp>

namespace railyard::detail {

/// A member's route without the checks, which take many registers. Over the network it is the proxy's.
RAILYARD_DEVICE BackendChoice route_of_member(const HandleData& job, int pe) {
  const unsigned near = static_cast<unsigned>(pe) - static_cast<unsigned>(job.near_first);
  if (near < kNearPes && is_mapped(job.near_offsets[near])) return {job.near_offsets[near]};
  const RouteEntry* const entry = target::global(job.state->routes) + pe;
  return {entry->offset, is_mapped(entry->offset) ? BackendChoice::kDirect : entry->via.queue};
}

/// For a word of a team's slot.
RAILYARD_DEVICE void put_flag(const HandleData& job, RequestOp op, std::uint64_t* flag, std::uint64_t word, int pe) {
  const BackendChoice route = route_of_member(job, pe);
  if (route.is_direct()) return target::put(shifted(flag, route.offset), word);
  slow_path([=, state = job.state, queue = route.queue] { ProxyBackend(state, queue, pe).put_word(op, flag, word); });
}

enum class Fences : bool { none, release_and_acquire };

/// A dissemination barrier or, among a few members that map each other, one round in which each lane serves one of
/// them. All of `Lanes` call, after a sync of their own. send(flag, word, pe) raises a flag, and await(flag, word,
/// distance) waits for that of the member so far back.
///
/// One release and one acquire serve all rounds: a release completes a member's stores at their targets, so a flag that
/// another member passes on cannot overtake them.
template <class Lanes, class Send, class Await>
RAILYARD_DEVICE void exchange_flags(TeamSlot* slot, const TeamData& team, std::uint32_t signature, Fences fences,
                                    Send send, Await await) {
  const std::uint64_t epoch = target::load(&slot->kernel_epoch) + 1;
  Lanes::sync();
  if (is_leader<Lanes>()) target::store(&slot->kernel_epoch, epoch);
  const unsigned fan = team.is_direct && team.size > 1 && team.size <= kMostInOneStep ? team.size - 1 : 1;
  if (lane_in<Lanes>().rank >= fan) return;
  const auto for_each_peer = [&](auto visit) {
    RAILYARD_ROLLED
    for (unsigned peer = lane_in<Lanes>().rank; peer < fan; peer += lane_in<Lanes>().count)
      visit(static_cast<int>(peer));
  };
  if (fences != Fences::none) target::release();
  const std::uint64_t word = epoch << kSignatureBits | signature;
  std::uint64_t* flags = slot->kernels.syncs[epoch % 2];
  RAILYARD_ROLLED
  for (int distance = 1; distance < team.size; distance *= static_cast<int>(fan) + 1, ++flags) {
    for_each_peer([&](int peer) {
      send(flags + peer, word, pe_of_member(team, algorithms::ahead(team, team.rank, distance + peer)));
    });
    for_each_peer([&](int peer) { await(flags + peer, word, distance + peer); });
  }
  if (fences != Fences::none) target::acquire();
}

}  // namespace railyard::detail
