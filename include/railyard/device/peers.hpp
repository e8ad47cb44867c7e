#pragma once

#include <railyard/detail/algorithms.hpp>
#include <railyard/detail/arithmetic.hpp>
#include <railyard/device/point_to_point.hpp>

namespace railyard::detail {

struct NoReduction {};

/// A thread group's link to the rest of a team, for the length of one collective. See algorithms.hpp.
template <class Group, class Element = std::byte, class Reduction = NoReduction>
class KernelPeers {
 public:
  RAILYARD_DEVICE KernelPeers(const PointToPoint& job, const TeamData& team, const CollectiveCall& call,
                              Reduction reduction = {})
      : job_(job), team_(team), slot_(job.team_slot(team.slot)), signature_(signature_of(call)), reduction_(reduction) {
    if (team.size == 0 || slot_->team.serial != team.serial) raise_fault(job.data_.state, Fault::bad_team, 0);
    if (call.root < 0 || call.root >= team.size) raise_fault(job.data_.state, Fault::bad_root, call.root);
    epoch_ = target::load(&slot_->kernel_epoch);
  }

  /// Others reach a buffer at the caller's own offset, so one outside the heap would be a wild access on every member.
  RAILYARD_DEVICE void run(CollectiveCall call) {
    DeviceState* const state = job_.data_.state;
    const bool is_pulled = call.kind == Collective::broadcast || call.kind == Collective::reduce_scatter;
    if (call.count != 0 && !queued::in_heap(state, is_pulled ? call.from : call.to)) {
      raise_fault(state, Fault::outside_heap, job_.my_pe());
    }
    if (call.kind == Collective::reduce && call.count != 0 && !queued::in_heap(state, call.from)) {
      put(call.to, call.from, call.count * call.width, team_.rank);
      call.from = call.to;
    }
    algorithms::run(*this, call);
  }

  RAILYARD_DEVICE const TeamData& team() const { return team_; }
  RAILYARD_DEVICE void quiet() const { job_.quiet<Group>(); }

  RAILYARD_DEVICE void finish() const {
    if (!team_.is_direct) quiet();
  }

  RAILYARD_DEVICE void meet() {
    ++epoch_;
    Group::sync();
    if (Group::rank() == 0) {
      target::store(&slot_->kernel_epoch, epoch_);
      algorithms::disseminate(team_, [&](int to, int from, int round) {
        std::uint64_t* const flag = &slot_->kernels.meetings[epoch_ % 2][round];
        const std::uint64_t word = epoch_ << kSignatureBits | signature_;
        target::release();
        job_.put_word(RequestOp::notify, flag, word, team_.pe_of(to));
        const std::uint64_t seen = job_.wait_until(flag, Compare::ge, epoch_ << kSignatureBits);
        if (seen != word) raise_fault(job_.data_.state, Fault::other_collective, team_.pe_of(from));
      });
    }
    Group::sync();
  }

  RAILYARD_DEVICE void put(void* to, const void* from, std::size_t bytes, int member) const {
    job_.put_bytes<Group>(to, from, bytes, team_.pe_of(member), false);
  }

  RAILYARD_DEVICE void get(void* to, const void* from, std::size_t bytes, int member) const {
    if (member == team_.rank) return put(to, from, bytes, member);  // Its own source need not be in the heap.
    job_.get_bytes<Group>(to, from, bytes, team_.pe_of(member), true);
  }

  RAILYARD_DEVICE void put_strided(void* to, const void* from, Strides strides, std::size_t count, std::size_t width,
                                   int member) const {
    job_.move_strided<Group>(true, to, from, strides, count, width, team_.pe_of(member));
  }

  RAILYARD_DEVICE void signal(int member, int step) const {
    Group::sync();
    if (Group::rank() == 0) job_.send_signal({&slot_->kernels.steps[step], epoch_}, team_.pe_of(member));
  }

  RAILYARD_DEVICE void await(int /*member*/, int step) const {
    if (Group::rank() == 0) job_.wait_until(&slot_->kernels.steps[step], Compare::ge, epoch_);
    Group::sync();
  }

  RAILYARD_DEVICE void put_value(int member, int index, std::uint64_t word) const {
    if (Group::rank() == 0) job_.p(&slot_->kernels.values[index], word, team_.pe_of(member));
  }

  RAILYARD_DEVICE std::uint64_t value(int index) const { return target::load(&slot_->kernels.values[index]); }

  RAILYARD_DEVICE void combine(void* to, const void* mine, const void* theirs, std::size_t count, int member) const {
    const int pe = team_.pe_of(member);
    if constexpr (std::is_same_v<Reduction, Arithmetic>) {
      if (reduction_.width == 2) combine_as<std::uint16_t>(to, mine, theirs, count, pe);
      if (reduction_.width == 4) combine_as<std::uint32_t>(to, mine, theirs, count, pe);
      if (reduction_.width == 8) combine_as<std::uint64_t>(to, mine, theirs, count, pe);
    } else if constexpr (!std::is_same_v<Reduction, NoReduction>) {
      combine_as<Element>(to, mine, theirs, count, pe);
    }
  }

 private:
  template <class T>
  RAILYARD_DEVICE void combine_as(void* to, const void* mine, const void* theirs, std::size_t count, int pe) const {
    combine_elements(static_cast<T*>(to), static_cast<const T*>(mine), static_cast<const T*>(theirs), count, pe);
    Group::sync();
  }

  template <class T>
  RAILYARD_DEVICE void combine_elements(T* to, const T* mine, const T* theirs, std::size_t count, int pe) const {
    const std::int64_t offset = job_.offset_to(pe, theirs, count * sizeof(T));
    if (is_mapped(offset)) {
      const T* const mapped = shifted(theirs, offset);
      const std::size_t lanes = target::kLanesRunTogether ? Group::size() : 1;
      for (std::size_t i = Group::rank(); Group::rank() < lanes && i < count; i += lanes) {
        to[i] = reduction_(mine[i], mapped[i]);
      }
      return;
    }
    constexpr std::size_t kEach = kBounceBytes / sizeof(T);
    static_assert(kEach != 0, "an element must fit in a bounce slot");
    DeviceState* const state = job_.data_.state;
    for (std::size_t first = Group::rank() * kEach; first < count; first += Group::size() * kEach) {
      const std::size_t share = count - first < kEach ? count - first : kEach;
      const BounceSlot slot(state);
      await_completion(state, push(state, header_of(RequestOp::get_bounce, pe),
                                   queued::offset_of(state, theirs + first), slot.index(), share * sizeof(T)));
      const T* const fetched = reinterpret_cast<const T*>(slot.data());
      for (std::size_t i = 0; i < share; ++i) to[first + i] = reduction_(mine[first + i], fetched[i]);
      slot.hand_on(0);
    }
  }

  const PointToPoint& job_;
  TeamData team_;
  TeamSlot* slot_;
  std::uint32_t signature_;
  Reduction reduction_;
  std::uint64_t epoch_;
};

template <class Group>
RAILYARD_DEVICE void reduce_numbers(const PointToPoint& job, const TeamData& team, const CollectiveCall& call,
                                    Arithmetic arithmetic) {
  KernelPeers<Group, std::byte, Arithmetic>(job, team, call, arithmetic).run(call);
}

template <class Group>
RAILYARD_DEVICE void run_collective(const PointToPoint& job, const TeamData& team, const CollectiveCall& call) {
  KernelPeers<Group>(job, team, call).run(call);
}

}  // namespace railyard::detail
