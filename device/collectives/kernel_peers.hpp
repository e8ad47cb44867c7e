#pragma once

#include <railyard/device/collectives/callers.hpp>
#include <railyard/device/collectives/combine.hpp>
#include <railyard/device/collectives/flags.hpp>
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

  RAILYARD_DEVICE KernelPeers(const PointToPoint& job, TeamSlot* slot, bool is_direct, Reduction reduction)
      : job_(job), slot_(slot), is_direct_(is_direct), reduction_(reduction) {}

  /// It stays in the team's slot and is read at each use, since a copy would take a kernel past 64 registers.
  RAILYARD_DEVICE const TeamData& team() const {
    return *reinterpret_cast<const TeamData*>(reinterpret_cast<const std::byte*>(slot_) + level_);
  }
  RAILYARD_DEVICE const TeamLevels& levels() const { return slot_->levels; }
  RAILYARD_DEVICE KernelPeers local() const { return at_level(offsetof(TeamSlot, levels.local), true); }
  RAILYARD_DEVICE KernelPeers across(bool has_levels) const {
    return at_level(has_levels ? offsetof(TeamSlot, levels.across) : 0, false);
  }

  static RAILYARD_DEVICE void start_afresh(CollectiveCall& call) {
    target::forget_origin(call.to);
    target::forget_origin(call.from);
    target::forget_origin(call.count);
  }

  static RAILYARD_DEVICE bool agreed(bool choice) { return unhoisted<Group>(choice) != 0; }

  /// Blocks start at different members, so that all links are busy at once.
  RAILYARD_DEVICE int in_turn(int step) const {
    const auto start = static_cast<int>(Callers<Group>::block() % static_cast<unsigned>(team().size));
    return algorithms::ahead(team(), algorithms::ahead(team(), team().rank, start), step);
  }

  RAILYARD_DEVICE void finish() const {
    if (is_direct_) return;
    sync_callers();
    if (is_first_block()) quiet_all_backends<Lanes, Rings::never>({job_.data_.state, job_.data_.queue_count, false});
    sync_callers();
  }

  RAILYARD_DEVICE void sync() const {
    sync_callers();
    const auto send = [&](std::uint64_t* flag, std::uint64_t word, int pe) {
      put_flag(job_.data_, RAILYARD_REQUEST_NOTIFY, flag, word, pe);
    };
    const auto await = [&](const std::uint64_t* flag, std::uint64_t word, int /*distance*/) {
      poll_until(job_.data_.state, [&] { return target::load(flag) >= word; });
    };
    if (is_first_block()) exchange_flags<Lanes>(slot_, team(), 0, Fences::release_and_acquire, send, await);
    sync_callers();
  }

  RAILYARD_DEVICE void sync_own_callers() const { sync_callers(); }

  RAILYARD_DEVICE void put(void* to, const void* from, std::size_t bytes, int member) const {
    job_.check_own(to, bytes);
    const target::Copy kind = member == team().rank ? target::Copy::local : target::Copy::put;
    const int pe = pe_of(member);
    const BackendChoice route = route_of_member(job_.data_, pe);
    if (is_direct_) return copy_part(kind, target::global(shifted(to, route.offset)), from, bytes);
    // The algorithms for a network keep more in registers, which leaves room for fewer loads in flight.
    if (route.is_direct()) return copy_part<2>(kind, target::global(shifted(to, route.offset)), from, bytes);
    if (!is_first_block()) return;
    Lanes::sync();
    put_by_proxy<Lanes>(to, from, bytes, route.queue, pe);
    Lanes::sync();
  }

  /// It has none of put()'s code for sources outside the heap, which takes many registers.
  RAILYARD_DEVICE void share(void* data, std::size_t bytes, int member) const {
    const int pe = pe_of(member);
    const BackendChoice route = route_of_member(job_.data_, pe);
    if (route.is_direct())
      return copy_part<2>(target::Copy::put, target::global(shifted(data, route.offset)), data, bytes);
    if (bytes != 0 && leads())
      ProxyBackend(job_.data_.state, route.queue, pe).start(RAILYARD_REQUEST_PUT_HEAP, data, data, bytes);
  }

  /// From the caller or from a member that it maps, straight after a sync of the team.
  RAILYARD_DEVICE void get(void* to, const void* from, std::size_t bytes, int member) const {
    // Its own source need not be in the heap.
    const bool is_own = member == team().rank;
    const std::int64_t offset = is_own ? 0 : route_to(member).offset;
    copy_part(is_own ? target::Copy::local : target::Copy::get, to, shifted(from, offset), bytes);
    if (!is_direct_) sync_callers();  // the leader may share() it
  }

  RAILYARD_DEVICE void put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                                   int member) const {
    const algorithms::Range part = Callers<Group>::part_of(count);
    const int pe = pe_of(member);
    const BackendChoice route = route_of_member(job_.data_, pe);
    RAILYARD_ROLLED
    for (std::size_t i = part.first + lane_in<Lanes>().rank; i < part.first + part.count; i += lane_in<Lanes>().count) {
      void* const place = shifted(to, static_cast<std::ptrdiff_t>(i * width) * strides.to);
      const void* const source = shifted(from, static_cast<std::ptrdiff_t>(i * width) * strides.from);
      job_.check_own(place, width);
      route.is_direct()
          ? copy<Thread, 1>(target::Copy::put, target::global(shifted(place, route.offset)), source, width)
          : put_by_proxy<Thread>(place, source, width, route.queue, pe);
    }
  }

  RAILYARD_DEVICE void signal(int member, int step) const {
    sync_callers();
    if (!leads()) return;
    target::release();
    put_flag(job_.data_, RAILYARD_REQUEST_SIGNAL_SET, &slot_->kernels.steps[step], current_epoch(), pe_of(member));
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
    put_flag(job_.data_, RAILYARD_REQUEST_PUT_VALUE, &slot_->kernels.values[index], word, pe_of(member));
  }

  RAILYARD_DEVICE std::uint64_t value(int index) const { return target::load(&slot_->kernels.values[index]); }

  RAILYARD_DEVICE void combine(void* to, const void* mine, const void* theirs, std::size_t count, int member) const {
    // Below this, the lanes fetch their pieces into bounce slots side by side, and need no lock.
    constexpr std::size_t kFetchWholeFrom = 16 << 10;
    const int pe = pe_of(member);
    const BackendChoice route = route_of_member(job_.data_, pe);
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

  /// For the local level.
  RAILYARD_DEVICE void combine_all(void* to, const void* from, std::size_t count, bool feeds_a_nic = false) const {
    const algorithms::Range part = Callers<Group>::part_of(count);
    const auto source = [offsets = target::global(levels().offsets), start = shifted(from, part.first * width())](
                            int step) { return target::global(shifted(start, offsets[step])); };
    to = shifted(to, part.first * width());
    if (kIsWide && feeds_a_nic) {
      combine_in_memory<Combining::two_vectors>(to, part.count, team().size, source, lane_in<Lanes>());
    } else {
      combine_in_memory<kIsWide ? Combining::vectors : Combining::elements>(to, part.count, team().size, source,
                                                                            lane_in<Lanes>());
    }
    sync_callers();
  }

 private:
  template <class, class, class>
  friend class KernelCollective;

  using Lanes = typename Callers<Group>::Lanes;
  static constexpr bool kIsGrid = std::is_same_v<Group, WholeGrid>;

  /// A thread or a wavefront has little data, and may run in lockstep with another team's, so it takes no lock.
  static constexpr bool kIsWide = std::is_same_v<Lanes, Block>;

  static RAILYARD_DEVICE bool is_first_block() { return Callers<Group>::block() == 0; }
  static RAILYARD_DEVICE bool leads() { return is_first_block() && is_leader<Lanes>(); }
  RAILYARD_DEVICE void sync_callers() const { Callers<Group>::sync(job_.data_.state, slot_); }

  template <class Putters>
  RAILYARD_DEVICE void put_by_proxy(void* to, const void* from, std::size_t bytes, unsigned queue, int pe) const {
    slow_path([=, state = job_.data_.state] { ProxyBackend(state, queue, pe).put<Putters>(to, from, bytes, false); });
  }

  template <unsigned InFlight = 4>
  static RAILYARD_DEVICE void copy_part(target::Copy kind, void* to, const void* from, std::size_t bytes) {
    const algorithms::Range part = Callers<Group>::part_of(bytes);
    copy<Lanes, InFlight>(kind, shifted(to, part.first), shifted(from, part.first), part.count);
  }

  RAILYARD_DEVICE KernelPeers at_level(unsigned level, bool is_direct) const {
    KernelPeers peers = *this;
    peers.level_ = level;
    peers.is_direct_ = is_direct;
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
        combine_in_memory<Combining::two_vectors>(shifted(to, at), part.count, 2, source, lane_in<Lanes>());
      }
      if (request != 0) proxy.await(request);
      sync_callers();
      if (start_of(next) >= count) break;
    }
    if (leads()) target::update(&state->scratch_lock, {WordOp::set, 4, 0, 0});
  }

  /// Counts the team's syncs. It is read at each use, since every thread would pay for a register.
  RAILYARD_DEVICE std::uint64_t current_epoch() const { return target::load(&slot_->kernel_epoch); }

  RAILYARD_DEVICE int pe_of(int member) const { return pe_of_member(team(), member); }
  RAILYARD_DEVICE BackendChoice route_to(int member) const { return route_of_member(job_.data_, pe_of(member)); }

  RAILYARD_DEVICE unsigned width() const {
    if constexpr (std::is_base_of_v<Arithmetic, Reduction>) return reduction_.width;
    return sizeof(Element);
  }

  template <Combining How, class Source>
  RAILYARD_DEVICE void combine_in_memory(void* to, std::size_t count, int sources, Source source,
                                         target::Lane lane) const {
    constexpr Combining kHow =
        std::is_same_v<Reduction, RuntimeArithmetic> && How > Combining::elements ? Combining::elements : How;
    Reduction reduction = reduction_;
    if constexpr (std::is_same_v<Reduction, RuntimeArithmetic>) {
      reduction.op = static_cast<Arithmetic::Op>(unhoisted<Group>(static_cast<int>(reduction.op)));
      reduction.number = static_cast<Arithmetic::Number>(unhoisted<Group>(static_cast<int>(reduction.number)));
    }
    const auto combine_as = [&](auto* result) {
      combine_sources<kHow>(result, count, sources, source, reduction, lane);
    };
    if constexpr (std::is_same_v<Reduction, Arithmetic>) {
      if (reduction_.width == 1) return combine_as(static_cast<std::uint8_t*>(to));
    }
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
  TeamSlot* slot_;
  unsigned level_ = 0;  ///< Where in the slot the team lies.
  bool is_direct_;
  Reduction reduction_;
};

}  // namespace railyard::detail
