#pragma once

#include <railyard/device/collectives/callers.hpp>
#include <railyard/device/collectives/combine.hpp>
#include <railyard/device/core/point_to_point.hpp>

namespace railyard::detail {

struct NoReduction {};

/// A thread group's link to the rest of a team, for the length of one collective. See algorithms.hpp.
///
/// The group must sync between any two steps that depend on each other. put() and get() do not sync it for the next
/// step, but all other calls do. In a grid the blocks share the work on mapped heaps, and the first talks to the
/// network.
///
/// Over the network, all but barrier() and sync() take the proxy. They send few and large messages, which a doorbell
/// would not speed up, and its code would take them past the 64 registers that a block of 1,024 threads may have.
template <class Group, class Element = std::byte, class Reduction = NoReduction>
class KernelPeers {
 public:
  static constexpr bool kIsOnGpu = true;

  RAILYARD_DEVICE KernelPeers(const PointToPoint& job, const TeamData& team, Reduction reduction = {})
      : job_(job), team_(team), slot_(job.team_slot(team.slot)), stored_(&slot_->team), reduction_(reduction) {}

  RAILYARD_DEVICE void run(CollectiveCall call) {
    team_.size = unhoisted<Group>(team_.size);
    team_.rank = unhoisted<Group>(team_.rank);
    // These too would otherwise use up the scalar registers of an AMD GPU.
    call.to = target::per_lane(call.to);
    call.from = target::per_lane(call.from);
    call.count = target::per_lane(call.count);
    check(call);
    signature_ = signature_of(call);
    moves_data_ = call.kind != Collective::barrier && call.kind != Collective::sync;
    if (call.kind == Collective::reduce && call.count != 0 && !in_heap(job_.data_.state, call.from)) {
      sync_callers();
      copy_part(target::Copy::local, call.to, call.from, call.count * call.width);
      call.from = call.to;
    }
    algorithms::run(*this, call);
  }

  RAILYARD_DEVICE const TeamData& team() const { return team_; }
  RAILYARD_DEVICE int owners() const { return slot_->levels.owners; }
  RAILYARD_DEVICE KernelPeers local() const { return at_level(&slot_->levels.local, true); }
  RAILYARD_DEVICE KernelPeers across() const { return at_level(&slot_->levels.across, false); }

  /// Blocks start at different members, so that all links are busy at once.
  RAILYARD_DEVICE int in_turn(int step) const {
    const auto start = static_cast<int>(Callers<Group>::block() % static_cast<unsigned>(team_.size));
    return algorithms::ahead(team_, algorithms::ahead(team_, team_.rank, start), step);
  }

  RAILYARD_DEVICE void quiet() const {
    sync_callers();
    if (is_first_block()) quiet_all_backends<Lanes, Rings::if_connected>(job_.queues());
  }

  RAILYARD_DEVICE void finish() const {
    if (team_.is_direct) return;
    sync_callers();
    if (is_first_block()) quiet_all_backends<Lanes, Rings::never>({job_.data_.state, job_.data_.queue_count, false});
    sync_callers();
  }

  /// One release and one acquire serve all rounds: a release completes a member's stores at their targets, so a flag
  /// that another member passes on cannot overtake them.
  RAILYARD_DEVICE void sync() {
    sync_callers();
    if (leads()) {
      DeviceState* const state = job_.data_.state;
      const std::uint64_t epoch = current_epoch() + 1;
      target::store(&slot_->kernel_epoch, epoch);
      target::release();
      algorithms::disseminate(team_, [&](int to, int from, int round) {
        std::uint64_t* const flag = &slot_->kernels.syncs[epoch % 2][round];
        const std::uint64_t word = epoch << kSignatureBits | signature_;
        const int pe = pe_of_member(team_, to);
        moves_data_ ? job_.put_word<Rings::never>(RAILYARD_REQUEST_NOTIFY, flag, word, pe)
                    : job_.put_word(RAILYARD_REQUEST_NOTIFY, flag, word, pe);
        std::uint64_t seen = 0;
        poll_until(state, [&] { return (seen = target::load(flag)) >= epoch << kSignatureBits; });
        if (seen != word) raise_fault(state, Fault::other_collective, pe_of_member(team_, from));
      });
      target::acquire();
    }
    sync_callers();
  }

  RAILYARD_DEVICE void put(void* to, const void* from, std::size_t bytes, int member) const {
    const target::Copy kind = member == team_.rank ? target::Copy::local : target::Copy::put;
    const int pe = pe_of(member);
    if (team_.is_direct) {
      return copy_part(kind, target::global(shifted(to, job_.route_to<Rings::never>(pe, to, bytes).offset)), from,
                       bytes);
    }
    if constexpr (kIsGrid) {
      const bool is_shared = is_mapped(job_.data_.state->routes[pe].offset);
      const algorithms::Range part = is_shared ? Callers<Group>::part_of(bytes) : algorithms::Range{0, bytes};
      if (!is_shared && !is_first_block()) return;
      to = shifted(to, part.first);
      from = shifted(from, part.first);
      bytes = part.count;
    }
    // The algorithms for a network keep more in registers, which leaves room for fewer loads in flight.
    job_.put_bytes<Lanes, 2, Rings::never>(to, from, bytes, pe, false, kind);
  }

  /// It has none of put()'s code for sources outside the heap, which takes many registers.
  RAILYARD_DEVICE void share(void* data, std::size_t bytes, int member) const {
    const int pe = pe_of(member);
    const BackendChoice route = job_.route_to<Rings::never>(pe, data, bytes);
    if (route.is_direct())
      return copy_part<2>(target::Copy::put, target::global(shifted(data, route.offset)), data, bytes);
    if (bytes != 0 && leads())
      ProxyBackend(job_.data_.state, route.queue, pe).start(RAILYARD_REQUEST_PUT_HEAP, data, data, bytes);
  }

  /// From the caller or from a member that it maps, straight after a sync of the team.
  RAILYARD_DEVICE void get(void* to, const void* from, std::size_t bytes, int member) const {
    // Its own source need not be in the heap.
    const bool is_own = member == team_.rank;
    const std::int64_t offset = is_own ? 0 : job_.route_to<Rings::never>(pe_of(member), from, bytes).offset;
    copy_part(is_own ? target::Copy::local : target::Copy::get, to, shifted(from, offset), bytes);
    if (!team_.is_direct) sync_callers();  // the leader may share() it
  }

  RAILYARD_DEVICE void put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                                   int member) const {
    const algorithms::Range part = Callers<Group>::part_of(count);
    const auto first = static_cast<std::ptrdiff_t>(part.first * width);
    job_.move_strided<Lanes, Rings::never>(true, shifted(to, first * strides.to), shifted(from, first * strides.from),
                                           strides, part.count, width, pe_of(member));
  }

  RAILYARD_DEVICE void signal(int member, int step) const {
    sync_callers();
    if (!leads()) return;
    target::release();
    job_.put_word<Rings::never>(RAILYARD_REQUEST_SIGNAL_SET, &slot_->kernels.steps[step], current_epoch(),
                                pe_of(member));
  }

  RAILYARD_DEVICE void await(int /*member*/, int step) const {
    if (leads()) {
      const std::uint64_t epoch = current_epoch();
      poll_until(job_.data_.state, [&] { return target::load(&slot_->kernels.steps[step]) >= epoch; });
      target::acquire();
    }
    sync_callers();
  }

  RAILYARD_DEVICE void put_value(int member, int index, std::uint64_t word) const {
    if (!leads()) return;
    job_.put_word<Rings::never>(RAILYARD_REQUEST_PUT_VALUE, &slot_->kernels.values[index], word, pe_of(member));
  }

  RAILYARD_DEVICE std::uint64_t value(int index) const { return target::load(&slot_->kernels.values[index]); }

  RAILYARD_DEVICE void combine(void* to, const void* mine, const void* theirs, std::size_t count, int member) const {
    // Below this, the lanes fetch their pieces into bounce slots side by side, and need no lock.
    constexpr std::size_t kFetchWholeFrom = 16 << 10;
    const int pe = pe_of(member);
    const BackendChoice route = job_.route_to<Rings::never>(pe, theirs, count * width());
    if constexpr (kIsWide) {
      if (!route.is_direct() && count * width() >= kFetchWholeFrom)
        return combine_by_scratch(to, mine, theirs, count, route.queue, pe);
    }
    const algorithms::Range part = Callers<Group>::part_of(count);
    const std::size_t first = part.first * width();
    const auto combine_piece = [&](std::size_t at, const void* piece, std::size_t bytes, target::Lane lane) {
      const void* const own = shifted(mine, first + at);
      combine_in_memory<Combining::elements>(
          shifted(to, first + at), bytes / width(), 2, [=](int from) { return from == 0 ? own : piece; }, lane);
    };
    dispatch<Rings::never>(job_.data_.state, route, pe, [&](const auto& backend) {
      backend.template read<Lanes, sizeof(Element)>(shifted(theirs, first), part.count * width(), combine_piece);
    });
    sync_callers();
  }

  RAILYARD_DEVICE void combine_all(void* to, const void* from, std::size_t count) const {
    job_.check_own(from, count * width());
    const algorithms::Range part = Callers<Group>::part_of(count);
    const RouteEntry* const routes = target::global(job_.data_.state->routes);
    const auto source = [&, start = shifted(from, part.first * width())](int step) {
      return target::global(
          shifted(start, routes[pe_of_member(team_, algorithms::ahead(team_, team_.rank, step))].offset));
    };
    combine_in_memory<kIsWide ? Combining::vectors : Combining::elements>(shifted(to, part.first * width()), part.count,
                                                                          team_.size, source, lane_in<Lanes>());
    sync_callers();
  }

 private:
  using Lanes = typename Callers<Group>::Lanes;
  static constexpr bool kIsGrid = std::is_same_v<Group, WholeGrid>;

  /// A thread or a wavefront has little data, and may run in lockstep with another team's, so it takes no lock.
  static constexpr bool kIsWide = std::is_same_v<Lanes, Block>;

  static RAILYARD_DEVICE bool is_first_block() { return Callers<Group>::block() == 0; }
  static RAILYARD_DEVICE bool leads() { return is_first_block() && is_leader<Lanes>(); }
  RAILYARD_DEVICE void sync_callers() const { Callers<Group>::sync(job_.data_.state, slot_); }

  template <unsigned InFlight = 4>
  static RAILYARD_DEVICE void copy_part(target::Copy kind, void* to, const void* from, std::size_t bytes) {
    const algorithms::Range part = Callers<Group>::part_of(bytes);
    copy<Lanes, InFlight>(kind, shifted(to, part.first), shifted(from, part.first), part.count);
  }

  RAILYARD_DEVICE KernelPeers at_level(const TeamData* level, bool is_direct) const {
    KernelPeers peers = *this;
    peers.stored_ = level;
    peers.team_ = *level;
    // Loaded anew each time: kept from an earlier step, they would take a kernel past 64 registers.
    peers.team_.size = unhoisted<Group>(target::load(&level->size));
    peers.team_.rank = unhoisted<Group>(target::load(&level->rank));
    peers.team_.is_direct = is_direct;
    return peers;
  }

  /// The NIC fetches a large piece into one half of the PE's scratch buffer, while the other half is combined. Holding
  /// the buffer waits for no other PE's kernel, so its lock cannot deadlock.
  RAILYARD_DEVICE void combine_by_scratch(void* to, const void* mine, const void* theirs, std::size_t count,
                                          unsigned queue, int pe) const {
    constexpr unsigned kHalf = kScratchBytes / 2;
    DeviceState* const state = job_.data_.state;
    const auto half_for = [=](unsigned piece) {
      return target::global(state->heap) + state->start - (1 + piece % 2) * kHalf;
    };
    const auto start_of = [&](unsigned piece) { return std::size_t{piece} * (kHalf / width()); };
    const auto count_of = [&](unsigned piece) {
      const std::size_t left = count - start_of(piece);
      return left < kHalf / width() ? static_cast<unsigned>(left) : kHalf / width();
    };
    if (leads()) {
      poll_until(state, [=] { return target::update(&state->scratch_lock, {WordOp::set, 4, 1, 0}) == 0; });
    }
    RAILYARD_ROLLED
    for (unsigned next = 0;; next = target::opaque(next + 1)) {
      const ProxyBackend proxy(state, queue, pe);
      std::uint64_t request = 0;
      if (start_of(next) < count && leads()) {
        request = proxy.start(RAILYARD_REQUEST_GET_HEAP, shifted(theirs, start_of(next) * width()), half_for(next),
                              count_of(next) * width());
      }
      if (next != 0) {
        const algorithms::Range part = Callers<Group>::part_of(count_of(next - 1));
        const std::size_t at = (start_of(next - 1) + part.first) * width();
        const void* const own = shifted(mine, at);
        const void* const fetched = half_for(next - 1) + part.first * width();
        const auto source = [=](int from) { return from == 0 ? own : fetched; };
        combine_in_memory<Combining::vectors_of_two_sources>(shifted(to, at), part.count, 2, source, lane_in<Lanes>());
      }
      if (request != 0) proxy.await(request);
      sync_callers();
      if (start_of(next) >= count) break;
    }
    if (leads()) target::update(&state->scratch_lock, {WordOp::set, 4, 0, 0});
  }

  /// Others reach a buffer at the caller's own offset, so one outside the heap would be a wild access on every member.
  RAILYARD_DEVICE void check(const CollectiveCall& call) const {
    DeviceState* const state = job_.data_.state;
    if (team_.size == 0 || slot_->team.serial != team_.serial) raise_fault(state, Fault::bad_team, 0);
    if (call.root < 0 || call.root >= team_.size) raise_fault(state, Fault::bad_root, call.root);
    const bool is_pulled = call.kind == Collective::broadcast || call.kind == Collective::reduce_scatter;
    if (call.count != 0 && !in_heap(state, is_pulled ? call.from : call.to)) {
      raise_fault(state, Fault::outside_heap, job_.my_pe());
    }
  }

  /// Counts the team's syncs. It is read at each use, since every thread would pay for a register.
  RAILYARD_DEVICE std::uint64_t current_epoch() const { return target::load(&slot_->kernel_epoch); }

  /// Beside a network's latency a load costs nothing, and it frees four registers.
  RAILYARD_DEVICE int pe_of(int member) const {
    return team_.is_direct ? pe_of_member(team_, member) : pe_of_member(*stored_, member);
  }

  RAILYARD_DEVICE unsigned width() const {
    if constexpr (std::is_base_of_v<Arithmetic, Reduction>) return reduction_.width;
    return sizeof(Element);
  }

  template <Combining How, class Source>
  RAILYARD_DEVICE void combine_in_memory(void* to, std::size_t count, int sources, Source source,
                                         target::Lane lane) const {
    constexpr Combining kHow = std::is_same_v<Reduction, RuntimeArithmetic> ? Combining::elements : How;
    Reduction reduction = reduction_;
    if constexpr (std::is_same_v<Reduction, RuntimeArithmetic>) {
      reduction.op = static_cast<Arithmetic::Op>(unhoisted<Group>(static_cast<int>(reduction.op)));
      reduction.number = static_cast<Arithmetic::Number>(unhoisted<Group>(static_cast<int>(reduction.number)));
    }
    const auto combine_as = [&](auto* result) {
      combine_sources<kHow>(result, count, sources, source, reduction, lane);
    };
    if constexpr (std::is_base_of_v<Arithmetic, Reduction>) {
      if (reduction_.width == 8) return combine_as(static_cast<std::uint64_t*>(to));
      if (reduction_.width == 4) return combine_as(static_cast<std::uint32_t*>(to));
      if (reduction.number == Arithmetic::Number::half) return combine_as(static_cast<Half*>(to));
      if (reduction.number == Arithmetic::Number::bfloat) return combine_as(static_cast<BFloat16*>(to));
      combine_as(static_cast<std::uint16_t*>(to));
    } else if constexpr (!std::is_same_v<Reduction, NoReduction>) {
      combine_as(static_cast<Element*>(to));
    }
  }

  const PointToPoint& job_;
  TeamData team_;
  TeamSlot* slot_;
  const TeamData* stored_;  ///< The same team, in its slot.
  std::uint32_t signature_ = 0;
  bool moves_data_ = false;
  Reduction reduction_;
};

template <class Group>
RAILYARD_DEVICE void reduce_numbers(const PointToPoint& job, const TeamData& team, const CollectiveCall& call,
                                    Arithmetic arithmetic) {
  KernelPeers<Group, std::byte, Arithmetic>(job, team, arithmetic).run(call);
}

template <class Group>
RAILYARD_DEVICE void run_collective(const PointToPoint& job, const TeamData& team, const CollectiveCall& call) {
  KernelPeers<Group>(job, team).run(call);
}

}  // namespace railyard::detail
