#pragma once

#include <railyard/detail/algorithms.hpp>
#include <railyard/detail/arithmetic.hpp>
#include <railyard/device/core/point_to_point.hpp>

namespace railyard::detail {

struct NoReduction {};

/// A thread group's link to the rest of a team, for the length of one collective. See algorithms.hpp.
///
/// The group must sync between any two steps that depend on each other. get() and the put() of a direct team do not
/// sync it, so a sync(), a finish() or a put() over the network must follow them.
///
/// Over the network, all but barrier() and sync() take the proxy. They send few and large messages, which a doorbell
/// would not speed up, and its code would take them past the 64 registers that a block of 1,024 threads may have.
template <class Group, class Element = std::byte, class Reduction = NoReduction>
class KernelPeers {
 public:
  RAILYARD_DEVICE KernelPeers(const PointToPoint& job, const TeamData& team, Reduction reduction = {})
      : job_(job), team_(team), slot_(job.team_slot(team.slot)), reduction_(reduction) {}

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
      Group::sync();
      get(call.to, call.from, call.count * call.width, team_.rank);
      call.from = call.to;
    }
    algorithms::run(*this, call);
  }

  RAILYARD_DEVICE const TeamData& team() const { return team_; }
  RAILYARD_DEVICE void quiet() const { job_.quiet<Group>(); }

  RAILYARD_DEVICE void finish() const {
    if (team_.is_direct) return;
    Group::sync();
    quiet_all_backends<Group, Rings::never>({job_.data_.state, job_.data_.queue_count, false});
    Group::sync();
  }

  /// One release and one acquire serve all rounds: a release completes a member's stores at their targets, so a flag
  /// that another member passes on cannot overtake them.
  RAILYARD_DEVICE void sync() {
    Group::sync();
    if (is_leader<Group>()) {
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
    Group::sync();
  }

  RAILYARD_DEVICE void put(void* to, const void* from, std::size_t bytes, int member) const {
    const target::Copy kind = member == team_.rank ? target::Copy::local : target::Copy::put;
    const int pe = pe_of(member);
    // The algorithms for a network keep more in registers, which leaves room for fewer loads in flight.
    if (!team_.is_direct) return job_.put_bytes<Group, 2, Rings::never>(to, from, bytes, pe, false, kind);
    copy<Group>(kind, target::global(shifted(to, job_.route_to<Rings::never>(pe, to, bytes).offset)), from, bytes);
  }

  /// From the caller or from a member that it maps, straight after a sync of the team or of the group.
  RAILYARD_DEVICE void get(void* to, const void* from, std::size_t bytes, int member) const {
    // Its own source need not be in the heap.
    const bool is_own = member == team_.rank;
    const std::int64_t offset = is_own ? 0 : job_.route_to<Rings::never>(pe_of(member), from, bytes).offset;
    copy<Group>(is_own ? target::Copy::local : target::Copy::get, to, shifted(from, offset), bytes);
  }

  RAILYARD_DEVICE void put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                                   int member) const {
    job_.move_strided<Group, Rings::never>(true, to, from, strides, count, width, pe_of(member));
  }

  RAILYARD_DEVICE void signal(int member, int step) const {
    if (!is_leader<Group>()) return;
    target::release();
    job_.put_word<Rings::never>(RAILYARD_REQUEST_SIGNAL_SET, &slot_->kernels.steps[step], current_epoch(),
                                pe_of(member));
  }

  RAILYARD_DEVICE void await(int /*member*/, int step) const {
    if (is_leader<Group>()) {
      const std::uint64_t epoch = current_epoch();
      poll_until(job_.data_.state, [&] { return target::load(&slot_->kernels.steps[step]) >= epoch; });
      target::acquire();
    }
    Group::sync();
  }

  RAILYARD_DEVICE void put_value(int member, int index, std::uint64_t word) const {
    if (is_leader<Group>())
      job_.put_word<Rings::never>(RAILYARD_REQUEST_PUT_VALUE, &slot_->kernels.values[index], word, pe_of(member));
  }

  RAILYARD_DEVICE std::uint64_t value(int index) const { return target::load(&slot_->kernels.values[index]); }

  RAILYARD_DEVICE void combine(void* to, const void* mine, const void* theirs, std::size_t count, int member) const {
    const int pe = pe_of(member);
    const std::size_t bytes = count * width();
    BackendChoice route = job_.route_to<Rings::never>(pe, theirs, bytes);
    // Spelled out so that the algorithms for a direct team compile without the other back ends.
    if (team_.is_direct) route.queue = BackendChoice::kDirect;
    const auto combine_piece = [&](std::size_t at, const void* piece, std::size_t piece_bytes, target::Lane lane) {
      combine_in_memory(shifted(to, at), shifted(mine, at), piece, piece_bytes, lane);
    };
    dispatch<Rings::never>(job_.data_.state, route, pe, [&](const auto& backend) {
      backend.template read<Group, sizeof(Element)>(theirs, bytes, combine_piece);
    });
    Group::sync();
  }

 private:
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
    return team_.is_direct ? pe_of_member(team_, member) : pe_of_member(slot_->team, member);
  }

  RAILYARD_DEVICE unsigned width() const {
    if constexpr (std::is_same_v<Reduction, Arithmetic>) return reduction_.width;
    return sizeof(Element);
  }

  RAILYARD_DEVICE void combine_in_memory(void* to, const void* mine, const void* theirs, std::size_t bytes,
                                         target::Lane lane) const {
    if constexpr (std::is_same_v<Reduction, Arithmetic>) {
      if (reduction_.width == 2) combine_as<std::uint16_t>(to, mine, theirs, bytes, lane);
      if (reduction_.width == 4) combine_as<std::uint32_t>(to, mine, theirs, bytes, lane);
      if (reduction_.width == 8) combine_as<std::uint64_t>(to, mine, theirs, bytes, lane);
    } else if constexpr (!std::is_same_v<Reduction, NoReduction>) {
      combine_as<Element>(to, mine, theirs, bytes, lane);
    }
  }

  template <class T>
  RAILYARD_DEVICE void combine_as(void* to, const void* mine, const void* theirs, std::size_t bytes,
                                  target::Lane lane) const {
    target::for_each_index(bytes / sizeof(T), lane, [&](std::size_t i) {
      const T other = target::load_cached(static_cast<const T*>(theirs) + i);
      static_cast<T*>(to)[i] = reduction_(static_cast<const T*>(mine)[i], other);
    });
  }

  const PointToPoint& job_;
  TeamData team_;
  TeamSlot* slot_;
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
