#pragma once

// The collectives, written once for kernels and for the host. `Peers` is how one member reaches the others:
//
//   team(), sync(), quiet()
//   put(), get(), put_strided(), finish()     transfers, which are complete after finish()
//   share(data, bytes, member)                a put() of the caller's own heap to the same place
//   signal(member, step), await(member, step) a flag that follows the caller's earlier stores and puts
//   put_value(member, index, word), value(index)
//   combine(to, mine, theirs, count, member)  to[i] = mine[i] (op) that member's theirs[i]
//   combine_all(to, from, count)              the same for `from` of all members, which map each other
//   in_turn(step)                             the member to put to in that step of visiting all
//   owners(), local(), across()               the team's levels (see abi.h); the last two give Peers again
//
// Each collective starts with a sync. So all buffers are ready, and no flag of the previous one is still unread.

#include <railyard/detail/collective_call.hpp>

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

/// If the members map each other, each reads from the root. Otherwise the data goes down a binomial tree, whose last
/// steps, which have the most transfers, are between the nearest ranks.
template <class Peers>
RAILYARD_ALGORITHM void broadcast(Peers& peers, const CollectiveCall& call) {
  const TeamData& team = peers.team();
  const std::size_t bytes = call.count * call.width;
  const bool is_root = team.rank == call.root;
  if (is_root ? !call.root_keeps_its_own && call.to != call.from : team.is_direct) {
    peers.get(call.to, call.from, bytes, call.root);
  }
  if (team.is_direct) return peers.sync();

  const int place = ahead(team, team.rank, -call.root);
  int span = 1;
  while (span < team.size && (place & span) == 0) span *= 2;
  if (!is_root) peers.await(ahead(team, team.rank, -span), 0);
  for (span /= 2; span != 0; span /= 2) {
    if (place + span >= team.size) continue;
    peers.put(call.to, is_root ? call.from : call.to, bytes, ahead(team, team.rank, span));
    peers.signal(ahead(team, team.rank, span), 0);
  }
  peers.finish();
}

/// Over the network it is Bruck's all-gather: in each step a member passes on all the blocks that it has, which doubles
/// their number.
template <class Peers>
RAILYARD_ALGORITHM void fcollect(Peers& peers, const CollectiveCall& call) {
  const TeamData& team = peers.team();
  const std::size_t bytes = call.count * call.width;
  void* const own = shifted(call.to, team.rank * bytes);
  if (team.is_direct) {
    for (int step = 0; step < team.size; ++step) peers.put(own, call.from, bytes, peers.in_turn(step));
    peers.finish();
    return peers.sync();
  }

  peers.get(own, call.from, bytes, team.rank);
  for (int step = 0, held = 1; held < team.size; ++step, held *= 2) {
    const int target = ahead(team, team.rank, -held);
    const int blocks = held < team.size - held ? held : team.size - held;
    const int before_end = blocks < team.size - team.rank ? blocks : team.size - team.rank;
    peers.share(own, before_end * bytes, target);
    peers.share(call.to, (blocks - before_end) * bytes, target);
    peers.signal(target, step);
    peers.await(ahead(team, team.rank, held), step);
  }
  peers.finish();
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

template <class Peers>
RAILYARD_ALGORITHM void reduce_scatter(Peers& peers, const CollectiveCall& call) {
  const TeamData& team = peers.team();
  const void* const from = shifted(call.from, team.rank * call.count * call.width);
  if (team.is_direct) peers.local().combine_all(call.to, from, call.count);
  for (int distance = 1; !team.is_direct && distance < team.size; ++distance) {
    peers.combine(call.to, distance == 1 ? from : call.to, from, call.count, ahead(team, team.rank, distance));
  }
  peers.sync();
}

/// The members' parts of a reduction start at multiples of this many elements, which keeps them aligned.
inline constexpr std::size_t kLeastShare = 32;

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
RAILYARD_ALGORITHM void reduce_by_halving(Peers peers, const CollectiveCall& call) {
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
  void* const to = call.to;
  const void* const from = call.from;
  for (int step = first_step; step < steps; ++step) {
    const int partner = partner_in(step);
    if (step >= 0) peers.signal(partner, step);
    peers.await(partner, step >= 0 ? step : steps);
    const Range keep = part_after(step + 1, me, call.count);
    const auto data_of = [&](int member) {
      const bool has_combined = step > 0 || (step == 0 && member + core < team.size);
      return shifted(has_combined ? static_cast<const void*>(to) : from, keep.first * call.width);
    };
    peers.combine(shifted(to, keep.first * call.width), data_of(me), data_of(partner), keep.count, partner);
  }
  for (int step = steps - 1; step >= first_step; --step) {
    const int partner = partner_in(step);
    const Range have = part_after(step + 1, me, call.count);
    peers.share(shifted(to, have.first * call.width), have.count * call.width, partner);
    peers.signal(partner, steps + 1 + step);
    if (step >= 0) peers.await(partner, steps + 1 + step);
  }
  peers.finish();
}

/// In each group of members that map each other, an owner reduces its share of all sources. The owners of one share
/// then reduce it among themselves, each over its own NIC, and hand it to their groups. So the network carries the data
/// only twice between two groups, and each element is finished by one member, which gives all the same bits.
template <class Peers>
RAILYARD_ALGORITHM void reduce(Peers& peers, const CollectiveCall& call) {
  const std::size_t share = (call.count / peers.owners() / kLeastShare + 1) * kLeastShare;
  const std::size_t first = peers.local().team().rank * share;
  if (first < call.count) {
    const std::size_t count = call.count - first < share ? call.count - first : share;
    void* const to = shifted(call.to, first * call.width);
    const void* from = shifted(call.from, first * call.width);
    // Where no two members map each other this is a mere copy, which saves a GPU registers and costs the host time.
    if (Peers::kIsOnGpu || peers.team().is_direct || peers.across().team().size != peers.team().size) {
      peers.local().combine_all(to, from, count);
      from = to;
    }
    if (!peers.team().is_direct) reduce_by_halving(peers.across(), {call.kind, to, from, count, call.width});
    Peers local = peers.local();
    for (int step = 0; step < local.team().size; ++step) {
      if (const int member = local.in_turn(step); member != local.team().rank) {
        local.put(to, to, count * call.width, member);
      }
    }
  }
  // This sync is of the group alone, so it has flags of its own.
  Peers local = peers.local();
  disseminate(local.team(), [&](int to, int from, int round) {
    local.signal(to, 2 * kRounds + round);
    local.await(from, 2 * kRounds + round);
  });
}

template <class Peers>
RAILYARD_ALGORITHM void run(Peers& peers, const CollectiveCall& call) {
  if (call.kind == Collective::barrier || call.kind >= Collective::allocate) peers.quiet();
  peers.sync();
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

}  // namespace railyard::detail::algorithms

#undef RAILYARD_ALGORITHM
