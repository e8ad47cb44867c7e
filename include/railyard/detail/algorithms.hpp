#pragma once

// The collectives, written once for kernels and for the host. `Peers` is how one member reaches the others:
//
//   team(), sync()
//   sync_own_callers()                        makes the caller's put() to itself visible to its later share()
//   put(), get(), put_strided(), finish()     transfers, which are complete after finish()
//   share(data, bytes, member)                a put() of the caller's own heap to the same place
//   signal(member, step), await(member, step) a flag that follows the caller's earlier stores and puts
//   put_value(member, index, word), value(index)
//   combine(to, mine, theirs, count, member)  to[i] = mine[i] (op) that member's theirs[i]
//   combine_all(to, from, count)              the same for `from` of all members, which map each other. A further
//                                             `true` says that a NIC sets the pace
//   start_afresh(call)                        keeps a GPU from holding what earlier steps worked out from the call
//   agreed(choice)                            tells a GPU that all the caller's threads make the same choice
//   in_turn(step)                             the member to put to in that step of visiting all
//   levels(), local(), across(has_levels)     see abi.h. The last two give Peers again; without levels, the whole team
//
// Each collective starts with a sync. So all buffers are ready, and no flag of the previous one is still unread.

#include <railyard/detail/algorithm_choice.hpp>

#if defined(__HIPCC__) || defined(__CUDACC__)
#define RAILYARD_ALGORITHM __attribute__((device)) __attribute__((always_inline)) inline
#else
#define RAILYARD_ALGORITHM inline
#endif

namespace railyard::detail::algorithms {

struct Range {
  std::size_t first;
  std::size_t count;
};

/// The member `distance` places after `member`, wrapping around. `distance` lies between -team.size and team.size.
RAILYARD_ALGORITHM int ahead(const TeamData& team, int member, int distance) {
  const int sum = member + distance;
  return sum < 0 ? sum + team.size : sum < team.size ? sum : sum - team.size;
}

/// A dissemination barrier. `exchange(to, from, round)` raises a flag at one member and waits for another's.
template <class Exchange>
RAILYARD_ALGORITHM void disseminate(const TeamData& team, Exchange exchange) {
  for (int round = 0, distance = 1; distance < team.size; ++round, distance *= 2) {
    exchange(ahead(team, team.rank, distance), ahead(team, team.rank, -distance), round);
  }
}

template <class Peers>
RAILYARD_ALGORITHM bool has_two_levels(const Peers& peers, Collective kind, std::size_t bytes) {
  return Peers::agreed(
      !peers.team().is_direct &&
      takes_two_levels(kind, {peers.team().size, peers.levels().groups, peers.levels().owners}, bytes));
}

/// The owners' shares start at multiples of this many elements, which keeps them aligned.
inline constexpr std::size_t kLeastShare = 32;

/// The elements that the caller owns within its group. It may be none.
template <class Peers>
RAILYARD_ALGORITHM Range own_share(const Peers& peers, std::size_t count) {
  const std::size_t share = (count / peers.levels().owners / kLeastShare + 1) * kLeastShare;
  const std::size_t first = peers.local().team().rank * share;
  return {first, first >= count ? 0 : count - first < share ? count - first : share};
}

template <class Peers>
RAILYARD_ALGORITHM void give_to_group(Peers local, void* data, std::size_t bytes) {
  for (int step = 0; step < local.team().size; ++step) {
    if (const int member = local.in_turn(step); member != local.team().rank) local.put(data, data, bytes, member);
  }
}

/// It has flags of its own, which serve once after each sync of the whole team.
template <class Peers>
RAILYARD_ALGORITHM void sync_group(Peers local) {
  disseminate(local.team(), [&](int to, int from, int round) {
    local.signal(to, 2 * kRounds + round);
    local.await(from, 2 * kRounds + round);
  });
}

/// A binomial tree, whose last steps, which have the most transfers, are between the nearest ranks. It counts bytes.
template <class Peers>
RAILYARD_ALGORITHM void send_down_tree(Peers peers, CollectiveCall& call, int root) {
  const TeamData& team = peers.team();
  const int place = ahead(team, team.rank, -root);
  int span = 1;
  while (span < team.size && (place & span) == 0) span *= 2;
  if (place != 0) peers.await(ahead(team, team.rank, -span), 0);
  for (span /= 2; span != 0; span /= 2) {
    if (place + span >= team.size) continue;
    Peers::start_afresh(call);
    peers.put(call.to, call.from, call.count, ahead(team, team.rank, span));
    peers.signal(ahead(team, team.rank, span), 0);
  }
  peers.finish();
}

/// If the members map each other, each reads from the root. Otherwise the data goes down a tree. With two levels, each
/// owner beside the root reads a share, which goes down a tree of the owners on its rail, and from each to its group.
template <class Peers>
RAILYARD_ALGORITHM void broadcast(Peers& peers, CollectiveCall call) {
  const TeamData& team = peers.team();
  call.count *= call.width;  // in bytes from here on
  const bool by_levels = !call.root_keeps_its_own && has_two_levels(peers, call.kind, call.count);
  const Range part = by_levels ? own_share(peers, call.count) : Range{0, call.count};
  call.to = shifted(call.to, part.first);
  call.from = shifted(call.from, part.first);
  call.count = part.count;
  const int root = by_levels ? static_cast<int>(peers.levels().places[call.root] >> kOwnerBits) : call.root;
  const bool has_data = Peers::agreed(call.count != 0);
  const bool is_root = Peers::agreed((by_levels ? peers.levels().across.rank : team.rank) == root);
  const bool has_it = Peers::agreed(team.rank == call.root && (call.root_keeps_its_own || call.to == call.from));
  Peers::start_afresh(call);
  if (has_data && !has_it && (is_root || team.is_direct)) peers.get(call.to, call.from, call.count, call.root);
  if (team.is_direct) return peers.sync();
  if (!is_root || by_levels) call.from = call.to;
  if (has_data) send_down_tree(peers.across(by_levels), call, root);
  if (!by_levels) return;
  if (has_data) give_to_group(peers.local(), call.to, call.count);
  sync_group(peers.local());
}

/// Bruck's all-gather: in each step a member passes on all the blocks that it has, which doubles their number.
template <class Peers>
RAILYARD_ALGORITHM void gather_by_doubling(Peers& peers, void* to, std::size_t bytes) {
  const TeamData& team = peers.team();
  for (int step = 0, held = 1; held < team.size; ++step, held *= 2) {
    const int target = ahead(team, team.rank, -held);
    const int blocks = held < team.size - held ? held : team.size - held;
    const int before_end = blocks < team.size - team.rank ? blocks : team.size - team.rank;
    peers.share(shifted(to, team.rank * bytes), before_end * bytes, target);
    peers.share(to, (blocks - before_end) * bytes, target);
    peers.signal(target, step);
    peers.await(ahead(team, team.rank, held), step);
  }
  peers.finish();
}

/// Each block has reached its owner. It crosses the network once for each other group, on that owner's rail.
template <class Peers>
RAILYARD_ALGORITHM void gather_by_levels(Peers& peers, void* to, std::size_t bytes) {
  const auto own_place = [&] {
    return static_cast<std::uint32_t>(peers.levels().across.rank) << kOwnerBits | peers.levels().local.rank;
  };
  sync_group(peers.local());
  for (int member = 0; member < peers.team().size; ++member) {
    if (peers.levels().places[member] != own_place()) continue;
    Peers across = peers.across(true);
    for (int distance = 1; distance < across.team().size; ++distance) {
      across.share(shifted(to, member * bytes), bytes, ahead(across.team(), across.team().rank, distance));
    }
  }
  peers.finish();
  peers.sync();
  for (int member = 0; member < peers.team().size; ++member) {
    const bool is_owner = (peers.levels().places[member] ^ own_place()) % (1U << kOwnerBits) == 0;
    if (is_owner) give_to_group(peers.local(), shifted(to, member * bytes), bytes);
  }
  sync_group(peers.local());
}

template <class Peers>
RAILYARD_ALGORITHM void fcollect(Peers& peers, const CollectiveCall& call) {
  const TeamData& team = peers.team();
  const std::size_t bytes = call.count * call.width;
  const bool by_levels = has_two_levels(peers, call.kind, bytes);
  {
    // Over the network the block first goes to its owner, or with no levels just into place.
    Peers local = peers.local();
    const int owner =
        by_levels ? static_cast<int>(peers.levels().places[team.rank] % (1U << kOwnerBits)) : local.team().rank;
    for (int step = 0; step < (team.is_direct ? team.size : 1); ++step) {
      local.put(shifted(call.to, team.rank * bytes), call.from, bytes, team.is_direct ? local.in_turn(step) : owner);
    }
  }
  if (team.is_direct) return peers.sync();
  peers.sync_own_callers();  // a group of one member has no other sync before its block is sent
  if (by_levels) return gather_by_levels(peers, call.to, bytes);
  gather_by_doubling(peers, call.to, bytes);
}

/// A prefix sum tells each member where its part belongs.
template <class Peers>
RAILYARD_ALGORITHM void collect(Peers& peers, const CollectiveCall& call) {
  const TeamData& team = peers.team();
  const std::size_t bytes = call.count * call.width;
  std::uint64_t end = bytes;
  for (int step = 0, distance = 1; distance < team.size; ++step, distance *= 2) {
    if (team.rank + distance < team.size) {
      peers.put_value(team.rank + distance, step, end);
      peers.signal(team.rank + distance, step);
    }
    if (team.rank >= distance) {
      peers.await(team.rank - distance, step);
      end += peers.value(step);
    }
  }
  for (int step = 0; step < team.size; ++step) {
    peers.put(shifted(call.to, end - bytes), call.from, bytes, peers.in_turn(step));
  }
  peers.finish();
  peers.sync();
}

template <class Peers>
RAILYARD_ALGORITHM void all_to_all(Peers& peers, const CollectiveCall& call) {
  const TeamData& team = peers.team();
  const auto bytes = static_cast<std::ptrdiff_t>(call.count * call.width);
  void* const to = shifted(call.to, team.rank * bytes * call.strides.to);
  for (int step = 0; step < team.size; ++step) {
    const int member = peers.in_turn(step);
    const void* const from = shifted(call.from, member * bytes * call.strides.from);
    if (call.strides.to == 1 && call.strides.from == 1) {
      peers.put(to, from, bytes, member);
    } else {
      peers.put_strided(to, from, call.strides, call.count, call.width, member);
    }
  }
  peers.finish();
  peers.sync();
}

/// Each member first tells its senders where their parts belong, kRounds senders at a time, since put_value() has that
/// many words.
template <class Peers>
RAILYARD_ALGORITHM void all_to_all_shares(Peers& peers, const CollectiveCall& call) {
  const TeamData& team = peers.team();
  const Shares& shares = call.shares;
  for (int first = 0; first < team.size; first += kRounds) {
    const int count = team.size - first < kRounds ? team.size - first : kRounds;
    for (int index = 0; index < count; ++index) {
      const int sender = ahead(team, team.rank, -(first + index));
      peers.put_value(sender, index, shares.to_offsets[sender]);
    }
    peers.finish();
    peers.sync();
    for (int index = 0; index < count; ++index) {
      const int member = ahead(team, team.rank, first + index);
      peers.put(shifted(call.to, peers.value(index) * call.width),
                shifted(call.from, shares.from_offsets[member] * call.width), shares.from_counts[member] * call.width,
                member);
    }
    peers.finish();
    peers.sync();
  }
}

/// Where the part of a reduce-scatter's result ends that is still to be made after so many pieces.
RAILYARD_ALGORITHM std::size_t end_after(int pieces, std::size_t count) {
  return pieces == 0 ? count : ((count / kLeastShare >> pieces) + 1) * kLeastShare;
}

/// A member reads its block from every source. With two levels it reads one partial result for each other group, from
/// the member on its rail there. That lies at the start of `to`, which is filled from its end. So the pieces halve in
/// size, until the rest is too small to gain.
template <class Peers>
RAILYARD_ALGORITHM void reduce_scatter(Peers& peers, CollectiveCall call) {
  const TeamData& team = peers.team();
  if (team.is_direct && call.count != 0) {
    peers.local().combine_all(call.to, shifted(call.from, team.rank * call.count * call.width), call.count);
    return peers.sync();
  }
  for (int piece = 0; Peers::agreed(call.count != 0); ++piece) {
    // Members are found from their PEs below, which a team with a list does not allow.
    const bool by_levels = Peers::agreed(team.list == nullptr && end_after(piece, call.count) > 4 * kLeastShare) &&
                           has_two_levels(peers, call.kind, end_after(piece, call.count) * call.width);
    const auto part = [&] {
      const std::size_t first = by_levels ? end_after(piece + 1, call.count) : 0;
      return Range{first * call.width, end_after(piece, call.count) - first};
    };
    const auto block_of = [&](int member) {
      return shifted(call.from, member * call.count * call.width + part().first);
    };
    Peers across = peers.across(by_levels);
    for (int distance = by_levels ? 0 : 1; distance < across.team().size; ++distance) {
      Peers::start_afresh(call);
      if (by_levels) {
        const int pe = pe_of_member(across.team(), ahead(across.team(), across.team().rank, distance));
        peers.local().combine_all(shifted(call.to, distance == 0 ? part().first : 0),
                                  block_of((pe - team.start) / team.stride), part().count, true);
        if (distance == 0) continue;
        peers.sync();
      }
      Peers::start_afresh(call);
      void* const to = shifted(call.to, part().first);
      across.combine(to, by_levels || distance > 1 ? to : block_of(team.rank),
                     by_levels ? call.to : block_of(team.rank), part().count,
                     ahead(across.team(), across.team().rank, -distance));
      if (by_levels) peers.sync();
    }
    if (!by_levels) break;
  }
  peers.sync();
}

/// The range of elements that a member still owns after that many steps of recursive halving.
RAILYARD_ALGORITHM Range part_after(int halvings, int member, std::size_t count) {
  Range range{0, count};
  for (int step = 0; step < halvings; ++step) {
    const std::size_t half = (range.count / 2 + kLeastShare) / kLeastShare * kLeastShare;
    const std::size_t lower = half < range.count ? half : range.count;
    range = (member >> step & 1) == 0 ? Range{range.first, lower} : Range{range.first + lower, range.count - lower};
  }
  return range;
}

/// Recursive halving and doubling. Members beyond the largest power of two take no part: a partner reads their source
/// and sends them the result.
template <class Peers>
RAILYARD_ALGORITHM void reduce_by_halving(Peers peers, CollectiveCall& call) {
  const TeamData& team = peers.team();
  const int me = team.rank;
  int steps = 0;
  while (team.size >> (steps + 1) != 0) ++steps;
  const int core = 1 << steps;
  if (me >= core) {
    peers.signal(me - core, steps);
    return peers.await(me - core, steps);
  }

  // Step -1 is the exchange with a member beyond the power of two.
  const int first_step = me + core < team.size ? -1 : 0;
  const auto partner_in = [=](int step) { return step < 0 ? me + core : me ^ 1 << step; };
  for (int step = first_step; step < steps; ++step) {
    const int partner = partner_in(step);
    if (step >= 0) peers.signal(partner, step);
    peers.await(partner, step >= 0 ? step : steps);
    Peers::start_afresh(call);
    const Range keep = part_after(step + 1, me, call.count);
    const auto data_of = [&](int member) {
      // A GPU has always copied its source to `to`.
      const bool has_combined = Peers::kIsOnGpu || step > 0 || (step == 0 && member + core < team.size);
      return shifted(has_combined ? static_cast<const void*>(call.to) : call.from, keep.first * call.width);
    };
    peers.combine(shifted(call.to, keep.first * call.width), data_of(me), data_of(partner), keep.count, partner);
  }
  for (int step = steps - 1; step >= first_step; --step) {
    const int partner = partner_in(step);
    const Range have = part_after(step + 1, me, call.count);
    peers.share(shifted(call.to, have.first * call.width), have.count * call.width, partner);
    peers.signal(partner, steps + 1 + step);
    if (step >= 0) peers.await(partner, steps + 1 + step);
  }
  peers.finish();
}

/// In each group of members that map each other, an owner reduces its share of all sources. The owners of one share
/// then reduce it among themselves, each over its own NIC, and hand it to their groups. So the network carries the data
/// only twice between two groups, and each element is finished by one member, which gives all the same bits.
template <class Peers>
RAILYARD_ALGORITHM void reduce(Peers& peers, CollectiveCall call) {
  const Range share = own_share(peers, call.count);
  call.to = shifted(call.to, share.first * call.width);
  call.from = shifted(call.from, share.first * call.width);
  call.count = share.count;
  if (call.count != 0) {
    // Where no two members map each other this is a mere copy, which saves a GPU registers and costs the host time.
    if (Peers::kIsOnGpu || peers.team().is_direct || peers.levels().groups != peers.team().size) {
      peers.local().combine_all(call.to, call.from, call.count);
      Peers::start_afresh(call);
      call.from = call.to;
    }
    if (!peers.team().is_direct) reduce_by_halving(peers.across(true), call);
    Peers::start_afresh(call);
    give_to_group(peers.local(), call.to, call.count * call.width);
  }
  sync_group(peers.local());
}

RAILYARD_ALGORITHM bool starts_with_quiet(Collective kind) {
  return kind == Collective::barrier || kind >= Collective::allocate;
}

/// All that follows a collective's first sync.
struct MoveData {
  template <class Peers>
  RAILYARD_ALGORITHM void operator()(Peers& peers, const CollectiveCall& call) const {
    switch (call.kind) {
      case Collective::broadcast: return broadcast(peers, call);
      case Collective::collect: return collect(peers, call);
      case Collective::fcollect: return fcollect(peers, call);
      case Collective::all_to_all: return all_to_all(peers, call);
      case Collective::all_to_all_shares: return all_to_all_shares(peers, call);
      case Collective::split:
      case Collective::reduce: return reduce(peers, call);
      case Collective::reduce_scatter: return reduce_scatter(peers, call);
      default: return;
    }
  }
};

}  // namespace railyard::detail::algorithms

#undef RAILYARD_ALGORITHM
