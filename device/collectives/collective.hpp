#pragma once

// How a kernel's collective starts and ends. kernel_peers.hpp and eager.hpp move its data.

#include <railyard/device/collectives/eager.hpp>
#include <railyard/device/collectives/kernel_peers.hpp>

namespace railyard::detail {

/// By a group's leader. The last caller's may be a moment behind its own group, so a group waits a little. A grid
/// cannot: its blocks have used the team's counters already.
RAILYARD_COLD void enter_team(DeviceState* state, TeamSlot* slot, bool is_grid, Collective kind, std::size_t bytes) {
  constexpr unsigned kMostTries = 1024;
  state = target::global(state);
  RAILYARD_ROLLED
  for (unsigned tries = 0; target::update(&slot->has_caller, {WordOp::set, 4, 1, 0}) != 0; ++tries) {
    if (is_grid || tries == kMostTries) report_and_exit(state, Fault::two_callers, 0);
    target::relax(tries);
  }
  record_event(state, RAILYARD_EVENT_COLLECTIVE, heap_offset(state, slot) / sizeof *slot, bytes,
               static_cast<int>(kind));
}

template <class Group, class Element = std::byte, class Reduction = NoReduction>
class KernelCollective {
 public:
  RAILYARD_DEVICE KernelCollective(const PointToPoint& job, const TeamData& team, Reduction reduction = {})
      : job_(job), team_(team), slot_(job.team_slot(team.slot)), reduction_(reduction) {}

  template <class Move = algorithms::MoveData>
  RAILYARD_DEVICE void run(CollectiveCall call, Move move_data = {}) {
    team_.size = unhoisted<Group>(team_.size);
    team_.rank = unhoisted<Group>(team_.rank);
    // These too would otherwise use up the scalar registers of an AMD GPU.
    call.to = target::per_lane(call.to);
    call.from = target::per_lane(call.from);
    call.count = target::per_lane(call.count);
    if (call.kind == Collective::broadcast) call.root = target::per_lane(call.root);
    check(call);
    const std::uint32_t signature = signature_of(call, agreed_beside_size(call));
    Peers peers(job_, slot_, team_.is_direct, reduction_);
    peers.sync_own_callers();
    if (algorithms::starts_with_quiet(call.kind) && Peers::is_first_block()) {
      quiet_all_backends<Lanes, Rings::if_connected>(job_.queues());
    }
    if (Peers::leads()) {
      enter_team(job_.data_.state, slot_, std::is_same_v<Group, WholeGrid>, call.kind, call.count * call.width);
    }

    const bool is_one_step = Peers::agreed(takes_one_step(call));
    const EagerExchange<Lanes> eager(job_.data_.state, slot_, team_, call);
    if (is_one_step) {
      if (Peers::is_first_block()) eager.send();
    } else if (call.kind == Collective::reduce && call.count != 0 && !in_heap(job_.data_.state, call.from)) {
      Peers::copy_part(target::Copy::local, call.to, call.from, call.count * call.width);
      call.from = call.to;
      peers.sync_own_callers();
    }
    // The flags go with eager data too, to tell a member that is in another collective and to keep the inboxes' turns.
    if (Peers::is_first_block()) meet(call, signature, is_one_step ? Fences::none : Fences::release_and_acquire);
    if (is_one_step && Peers::is_first_block()) {
      const void* const sources = eager.receive();
      const auto source = [&](int member) {
        return shifted(sources, member * static_cast<unsigned>(call.count * call.width));
      };
      peers.template combine_in_memory<Combining::own_elements>(call.to, call.count, team_.size, source,
                                                                lane_in<Lanes>());
    }
    peers.sync_own_callers();
    if (!is_one_step) move_data(peers, call);
    if (!Peers::leads()) return;
    target::store(&slot_->has_caller, 0U);
    job_.end_span();
  }

 private:
  using Peers = KernelPeers<Group, Element, Reduction>;
  using Lanes = typename Callers<Group>::Lanes;

  static RAILYARD_DEVICE bool is_pulled(const CollectiveCall& call) {
    return call.kind == Collective::broadcast || call.kind == Collective::reduce_scatter;
  }

  /// Whether members that read each other's sources also pass data on through their destinations.
  RAILYARD_DEVICE bool shares_both(const CollectiveCall& call) const {
    return call.kind == Collective::reduce_scatter || (call.kind == Collective::broadcast && !team_.is_direct);
  }

  /// Others reach a buffer at the caller's own offset, so one outside the heap would be a wild access on every member.
  RAILYARD_DEVICE void check(const CollectiveCall& call) const {
    DeviceState* const state = job_.data_.state;
    const void* const symmetric = is_pulled(call) ? call.from : call.to;
    const bool is_outside =
        !in_heap(state, symmetric) || (call.kind == Collective::reduce_scatter && !in_heap(state, call.to));
    Fault fault = call.count != 0 && is_outside ? Fault::outside_heap : Fault::none;
    if (!is_within_limit(call.strides)) fault = Fault::bad_stride;
    if (call.root < 0 || call.root >= team_.size) fault = Fault::bad_root;
    if (team_.size == 0 || slot_->team.serial != team_.serial) fault = Fault::bad_team;
    if (fault != Fault::none) raise_fault(state, fault, fault == Fault::bad_root ? call.root : job_.my_pe());
    if (!job_.data_.checks || call.count == 0) return;
    const bool has_block_for_each = call.kind == Collective::fcollect || call.kind == Collective::all_to_all ||
                                    call.kind == Collective::reduce_scatter;
    if (call.kind == Collective::reduce && in_heap(state, call.from))
      job_.check_own(call.from, call.count * call.width);
    job_.check_own(symmetric, call.count * call.width * (has_block_for_each ? team_.size : 1));
  }

  /// The operation, and the buffers that other members name by their own.
  RAILYARD_DEVICE std::uint64_t agreed_beside_size(const CollectiveCall& call) const {
    std::uint64_t agreed = 0;
    if constexpr (std::is_base_of_v<Arithmetic, Reduction>) {
      agreed = tag_of(static_cast<unsigned>(reduction_.op), reduction_.number, reduction_.width);
    } else if constexpr (!std::is_same_v<Reduction, NoReduction>) {
      agreed = tag_of<Element, Reduction>();
    }
    if (call.count == 0 || call.kind == Collective::collect) return agreed;
    const DeviceState* const state = job_.data_.state;
    std::uint64_t places = heap_offset(state, is_pulled(call) ? call.from : call.to);
    if (call.kind == Collective::reduce && in_heap(state, call.from)) places += 40'503 * heap_offset(state, call.from);
    if (shares_both(call)) places += heap_offset(state, call.to) << 13;
    return agreed | places << 16;
  }

  RAILYARD_DEVICE bool takes_one_step(const CollectiveCall& call) const {
    return is_eager(call.kind, team_.size, call.count * call.width) && team_.is_direct && team_.slot < kEagerSlots &&
           call.strides.to == 1 && call.strides.from == 1;
  }

  /// The first sync. Only one that is the whole collective may ring the NIC: see KernelPeers.
  RAILYARD_DEVICE void meet(const CollectiveCall& call, std::uint32_t signature, Fences fences) const {
    DeviceState* const state = job_.data_.state;
    const auto send = [&](std::uint64_t* flag, std::uint64_t word, int pe) {
      call.kind > Collective::sync ? put_flag(job_.data_, RAILYARD_REQUEST_NOTIFY, flag, word, pe)
                                   : job_.put_word(RAILYARD_REQUEST_NOTIFY, flag, word, pe);
    };
    const auto await = [&](const std::uint64_t* flag, std::uint64_t word, int distance) {
      std::uint64_t seen = 0;
      poll_until(
          state, [&] { return (seen = target::load(flag)) >> kSignatureBits >= word >> kSignatureBits; },
          [&] { return Awaited{RAILYARD_WAIT_COLLECTIVE, flag, word, seen}; });
      if (seen == word) return;
      const TeamData& team = slot_->team;
      raise_fault(state, (seen ^ word) % (1U << kKindBits) != 0 ? Fault::other_collective : Fault::other_arguments,
                  pe_of_member(team, algorithms::ahead(team, team.rank, -distance)));
    };
    exchange_flags<Lanes>(slot_, team_, signature, fences, send, await);
  }

  const PointToPoint& job_;
  TeamData team_;
  TeamSlot* slot_;
  Reduction reduction_;
};

template <class Group>
RAILYARD_DEVICE void reduce_numbers(const PointToPoint& job, const TeamData& team, const CollectiveCall& call,
                                    Arithmetic arithmetic) {
  KernelCollective<Group, std::byte, Arithmetic>(job, team, arithmetic).run(call);
}

template <class Group>
RAILYARD_DEVICE void run_collective(const PointToPoint& job, const TeamData& team, const CollectiveCall& call) {
  KernelCollective<Group>(job, team).run(call);
}

}  // namespace railyard::detail
