#pragma once

#include <railyard/detail/scan.hpp>
#include <railyard/detail/ticket_lock.hpp>
#include <railyard/device/collectives/kernel_peers.hpp>

namespace railyard {

/// A kernel's way into the job. Take it from handle() and pass it by value; it is valid until finalize().
/// Transfers, atomics, waits, fence and quiet come from its base. docs/api.md describes them all.
class Handle : public detail::PointToPoint {
 public:
  RAILYARD_ANYWHERE explicit Handle(const detail::HandleData& data) : PointToPoint(data) {}

  RAILYARD_DEVICE Team world() const {
    // What the compiler can see of the team takes no load and no register.
    const detail::TeamData& stored = team_slot(detail::kWorldSlot)->team;
    return Team({nullptr, 0, 1, n_pes(), my_pe(), stored.serial, detail::kWorldSlot, stored.is_direct});
  }

  // Collectives: one group on each member makes the call, and a member's kernels are in one at a time for each team.

  /// A quiet(), then a sync().
  template <class Group = Thread>
  RAILYARD_DEVICE void barrier(const Team& team) const {
    run<Group>(team, {Kind::barrier});
  }

  template <class Group = Thread>
  RAILYARD_DEVICE void barrier() const {
    barrier<Group>(world());
  }

  template <class Group = Thread>
  RAILYARD_DEVICE void sync(const Team& team) const {
    run<Group>(team, {Kind::sync});
  }

  template <class Group = Thread, class T>
  RAILYARD_DEVICE void broadcast(const Team& team, T* to, const T* from, std::size_t count, int root) const {
    run<Group>(team, {Kind::broadcast, to, from, count, sizeof(T), root});
  }

  template <class Group = Thread, class T>
  RAILYARD_DEVICE void collect(const Team& team, T* to, const T* from, std::size_t count) const {
    run<Group>(team, {Kind::collect, to, from, count, sizeof(T)});
  }

  template <class Group = Thread, class T>
  RAILYARD_DEVICE void fcollect(const Team& team, T* to, const T* from, std::size_t count) const {
    run<Group>(team, {Kind::fcollect, to, from, count, sizeof(T)});
  }

  template <class Group = Thread, class T>
  RAILYARD_DEVICE void all_to_all(const Team& team, T* to, const T* from, std::size_t count,
                                  Strides strides = {}) const {
    run<Group>(team, {Kind::all_to_all, to, from, count, sizeof(T), 0, false, strides});
  }

  template <class Group = Thread, class T>
  RAILYARD_DEVICE void all_to_all(const Team& team, T* to, const T* from, const Shares& shares) const {
    run<Group>(team, {Kind::all_to_all_shares, to, from, 0, sizeof(T), 0, false, {}, shares});
  }

  template <class Group = Thread, class T, class Reduction>
  RAILYARD_DEVICE void reduce(const Team& team, T* to, const T* from, std::size_t count, Reduction /*op*/) const {
    run<Group, T, Reduction>(team, {Kind::reduce, to, from, count, sizeof(T)});
  }

  template <class Group = Thread, class T, class Reduction>
  RAILYARD_DEVICE void reduce_scatter(const Team& team, T* to, const T* from, std::size_t count,
                                      Reduction /*op*/) const {
    run<Group, T, Reduction>(team, {Kind::reduce_scatter, to, from, count, sizeof(T)});
  }

  template <detail::Scalar T>
  RAILYARD_DEVICE void wait_all(const Watch<T>& watch) const {
    scan(watch, Quantifier::all, nullptr, true);
  }

  template <detail::Scalar T>
  RAILYARD_DEVICE std::size_t wait_any(const Watch<T>& watch) const {
    return scan(watch, Quantifier::any, nullptr, true);
  }

  template <detail::Scalar T>
  RAILYARD_DEVICE std::size_t wait_some(const Watch<T>& watch, std::size_t* indices) const {
    return scan(watch, Quantifier::some, indices, true);
  }

  template <detail::Scalar T>
  RAILYARD_DEVICE bool test_all(const Watch<T>& watch) const {
    return scan(watch, Quantifier::all, nullptr, false) != 0;
  }

  template <detail::Scalar T>
  RAILYARD_DEVICE std::size_t test_any(const Watch<T>& watch) const {
    return scan(watch, Quantifier::any, nullptr, false);
  }

  template <detail::Scalar T>
  RAILYARD_DEVICE std::size_t test_some(const Watch<T>& watch, std::size_t* indices) const {
    return scan(watch, Quantifier::some, indices, false);
  }

  /// One lane of a wavefront at a time may wait for a lock: on AMD GPUs the holder could not run on without the rest.
  RAILYARD_DEVICE void lock(std::uint64_t* word) const {
    namespace tickets = detail::ticket_lock;
    std::uint64_t seen = fetch_atomic(word, Atomic::add, tickets::kDraw, tickets::kHome);
    const std::uint32_t ticket = tickets::next_of(seen);
    detail::poll_until(data_.state, [&] {
      return tickets::served_of(seen) == ticket ||
             tickets::served_of(seen = atomic_load(word, tickets::kHome)) == ticket;
    });
    target::acquire();
  }

  RAILYARD_DEVICE bool try_lock(std::uint64_t* word) const {
    namespace tickets = detail::ticket_lock;
    const std::uint64_t seen = atomic_load(word, tickets::kHome);
    const bool taken =
        tickets::is_free(seen) && compare_swap(word, seen, seen + tickets::kDraw, tickets::kHome) == seen;
    target::acquire();
    return taken;
  }

  /// Starts with a quiet().
  RAILYARD_DEVICE void unlock(std::uint64_t* word) const {
    namespace tickets = detail::ticket_lock;
    quiet();
    fetch_atomic(word, Atomic::add, tickets::release_of(atomic_load(word, tickets::kHome)), tickets::kHome);
  }

 private:
  using Kind = detail::Collective;
  using Quantifier = detail::Quantifier;

  template <class Group, class... Reducing>
  RAILYARD_DEVICE void run(const Team& team, const detail::CollectiveCall& call) const {
    detail::KernelPeers<Group, Reducing...>(*this, team.data()).run(call);
  }

  template <class T>
  RAILYARD_DEVICE std::size_t scan(const Watch<T>& watch, Quantifier quantifier, std::size_t* indices,
                                   bool waits) const {
    if (watch.count != 0) check_own(watch.words, watch.count * sizeof(T));
    const std::uint64_t turn = quantifier == Quantifier::any ? target::load(&data_.state->watch_turn) : 0;
    detail::Scan scan{quantifier, watch.count, watch.ignored, indices, detail::scattered_start(turn, watch.count)};
    const auto look = [&] {
      return scan.look([&](std::size_t index) {
        const T reference = watch.references != nullptr ? watch.references[index] : watch.reference;
        return detail::holds(target::load(watch.words + index), watch.compare, reference);
      });
    };
    if (waits) detail::poll_until(data_.state, look);
    if (waits || look()) {
      if (quantifier == Quantifier::any) target::store<std::uint64_t>(&data_.state->watch_turn, turn + 1);
      target::acquire();
    } else {
      give_way();
    }
    return scan.result;
  }
};

}  // namespace railyard
