#pragma once

#include <railyard/detail/scan.hpp>
#include <railyard/detail/ticket_lock.hpp>
#include <railyard/device/collectives/collective.hpp>

namespace railyard {

/// What a kernel needs to reach the job. Take it from handle() and pass it by value; it is valid until finalize().
/// Transfers, atomics, single waits, fence and quiet are in its base, core/point_to_point.hpp.
class Handle : public detail::PointToPoint {
 public:
  /// Not public API.
  RAILYARD_ANYWHERE explicit Handle(const detail::HandleData& data) : PointToPoint(data) {}

  /// The team of all PEs. Any thread may call.
  RAILYARD_DEVICE Team world() const {
    // What the compiler can see of the team takes no load and no register.
    const detail::TeamData& stored = team_slot(detail::kWorldSlot)->team;
    return Team({nullptr, 0, 1, n_pes(), my_pe(), stored.serial, detail::kWorldSlot, stored.is_direct});
  }

  // Collectives. On each member of the team exactly one group makes the call, with all its threads, and a member's
  // kernels are in one collective of a team at a time. Kernels pair with kernels, never with a host's call.
  // `to` and `from` are symmetric and must not overlap, unless a call says so. On return the caller's `to` holds the
  // result and its `from` may be reused. Only barrier() completes the caller's earlier puts. The group may also be the
  // WholeGrid, and members may differ in theirs.

  /// A quiet(), then a sync(): on return, all that the members' groups started before it is visible.
  template <class Group = Thread>
  RAILYARD_DEVICE void barrier(const Team& team) const {
    run<Group>(team, {Kind::barrier});
  }

  /// A barrier() of the world.
  template <class Group = Thread>
  RAILYARD_DEVICE void barrier() const {
    barrier<Group>(world());
  }

  /// Returns once all members have called it. It completes their stores to mapped heaps, but not their puts over the
  /// network.
  template <class Group = Thread>
  RAILYARD_DEVICE void sync(const Team& team) const {
    run<Group>(team, {Kind::sync});
  }

  /// Copies `from` of member `root` to `to` on every member, the root included. `to` may be `from`.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void broadcast(const Team& team, T* to, const T* from, std::size_t count, int root) const {
    run<Group>(team, {Kind::broadcast, to, from, count, sizeof(T), root});
  }

  /// Concatenates the members' sources, in team order, into each `to`. Each member has a count of its own.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void collect(const Team& team, T* to, const T* from, std::size_t count) const {
    run<Group>(team, {Kind::collect, to, from, count, sizeof(T)});
  }

  /// As collect(), and faster, where all members have the same count.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void fcollect(const Team& team, T* to, const T* from, std::size_t count) const {
    run<Group>(team, {Kind::fcollect, to, from, count, sizeof(T)});
  }

  /// Block j of member i's source becomes block i of member j's destination. `count` is that of one block.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void all_to_all(const Team& team, T* to, const T* from, std::size_t count,
                                  Strides strides = {}) const {
    run<Group>(team, {Kind::all_to_all, to, from, count, sizeof(T), 0, false, strides});
  }

  /// As the all_to_all() above, with a size and a place for each pair of members.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void all_to_all(const Team& team, T* to, const T* from, const Shares& shares) const {
    run<Group>(team, {Kind::all_to_all_shares, to, from, 0, sizeof(T), 0, false, {}, shares});
  }

  /// Combines the members' sources element by element. Every member gets the same bits. `to` may be `from`.
  template <class Group = Thread, class T, class Reduction>
  RAILYARD_DEVICE void reduce(const Team& team, T* to, const T* from, std::size_t count, Reduction /*op*/) const {
    run<Group, T, Reduction>(team, {Kind::reduce, to, from, count, sizeof(T)});
  }

  /// Member i gets the reduction of block i of the sources. `count` is that of one block.
  template <class Group = Thread, class T, class Reduction>
  RAILYARD_DEVICE void reduce_scatter(const Team& team, T* to, const T* from, std::size_t count,
                                      Reduction /*op*/) const {
    run<Group, T, Reduction>(team, {Kind::reduce_scatter, to, from, count, sizeof(T)});
  }

  /// Waits until each watched word has compared true. This and the five calls below look at the PE's own heap, and any
  /// thread may make them. On success they order the caller's later loads as wait_until() does.
  template <detail::Scalar T>
  RAILYARD_DEVICE void wait_all(const Watch<T>& watch) const {
    scan(watch, Quantifier::all, nullptr, true);
  }

  /// Waits until a word compares true, and returns its index; or SIZE_MAX at once if no word is watched.
  template <detail::Scalar T>
  RAILYARD_DEVICE std::size_t wait_any(const Watch<T>& watch) const {
    return scan(watch, Quantifier::any, nullptr, true);
  }

  /// Waits until a word compares true, lists all that do in `indices`, and returns their number.
  template <detail::Scalar T>
  RAILYARD_DEVICE std::size_t wait_some(const Watch<T>& watch, std::size_t* indices) const {
    return scan(watch, Quantifier::some, indices, true);
  }

  /// As wait_all(), but returns at once: false unless all words compare true.
  template <detail::Scalar T>
  RAILYARD_DEVICE bool test_all(const Watch<T>& watch) const {
    return scan(watch, Quantifier::all, nullptr, false) != 0;
  }

  /// As wait_any(), but returns at once: SIZE_MAX if no word compares true.
  template <detail::Scalar T>
  RAILYARD_DEVICE std::size_t test_any(const Watch<T>& watch) const {
    return scan(watch, Quantifier::any, nullptr, false);
  }

  /// As wait_some(), but returns at once: 0 if no word compares true.
  template <detail::Scalar T>
  RAILYARD_DEVICE std::size_t test_some(const Watch<T>& watch, std::size_t* indices) const {
    return scan(watch, Quantifier::some, indices, false);
  }

  /// Waits for a lock, which is a symmetric word that starts as 0. Callers are served in order, and then see all that
  /// earlier holders did before their unlock(). One lane of a wavefront at a time may call: on AMD GPUs the holder
  /// could not run on while the others wait.
  RAILYARD_DEVICE void lock(std::uint64_t* word) const {
    namespace tickets = detail::ticket_lock;
    std::uint64_t seen = fetch_atomic(word, Atomic::add, tickets::kDraw, tickets::kHome);
    const std::uint32_t ticket = tickets::next_of(seen);
    begin_wait(word, sizeof *word);
    detail::poll_until(
        data_.state,
        [&] {
          return tickets::served_of(seen) == ticket ||
                 tickets::served_of(seen = atomic_load(word, tickets::kHome)) == ticket;
        },
        [&] { return detail::Awaited{RAILYARD_WAIT_LOCK, word, ticket, seen}; });
    target::acquire();
    end_span();
    note_holder(word, true);
  }

  /// As lock(), but returns false at once if the lock is held.
  RAILYARD_DEVICE bool try_lock(std::uint64_t* word) const {
    namespace tickets = detail::ticket_lock;
    const std::uint64_t seen = atomic_load(word, tickets::kHome);
    const bool taken =
        tickets::is_free(seen) && compare_swap(word, seen, seen + tickets::kDraw, tickets::kHome) == seen;
    target::acquire();
    if (taken) note_holder(word, true);
    return taken;
  }

  /// A quiet(), then the release of the lock. Only the holder may call.
  RAILYARD_DEVICE void unlock(std::uint64_t* word) const {
    namespace tickets = detail::ticket_lock;
    note_holder(word, false);
    quiet();
    fetch_atomic(word, Atomic::add, tickets::release_of(atomic_load(word, tickets::kHome)), tickets::kHome);
  }

 private:
  using Kind = detail::Collective;
  using Quantifier = detail::Quantifier;

  RAILYARD_DEVICE void note_holder(const std::uint64_t* word, bool holds) const {
    namespace tickets = detail::ticket_lock;
    const std::uint64_t note = tickets::held_by(target::block_rank() << 10 | target::thread_rank(), word);
    target::store<std::uint64_t>(tickets::holder_of(data_.state->kernel_status, word), holds ? note : 0);
  }

  template <class Group, class... Reducing>
  RAILYARD_DEVICE void run(const Team& team, const detail::CollectiveCall& call) const {
    detail::KernelCollective<Group, Reducing...>(*this, team.data()).run(call);
  }

  template <class T>
  RAILYARD_DEVICE std::size_t scan(const Watch<T>& watch, Quantifier quantifier, std::size_t* indices,
                                   bool waits) const {
    waits ? begin_wait(watch.words, watch.count * sizeof(T)) : check_own(watch.words, watch.count * sizeof(T));
    const std::uint64_t turn = quantifier == Quantifier::any ? target::load(&data_.state->watch_turn) : 0;
    detail::Scan scan{quantifier, watch.count, watch.ignored, indices, detail::scattered_start(turn, watch.count)};
    const auto look = [&] {
      return scan.look([&](std::size_t index) {
        const T reference = watch.references != nullptr ? watch.references[index] : watch.reference;
        return detail::holds(target::load(watch.words + index), watch.compare, reference);
      });
    };
    if (waits) {
      detail::poll_until(data_.state, look, [&] {
        const T reference = watch.references != nullptr ? watch.references[0] : watch.reference;
        return detail::Awaited{RAILYARD_WAIT_WORDS, watch.words, detail::to_word(reference), watch.count,
                               detail::form_of<T>(watch.compare, static_cast<unsigned>(quantifier))};
      });
      end_span();
    }
    if (waits || look()) {
      if (quantifier == Quantifier::any) target::store<std::uint64_t>(&data_.state->watch_turn, turn + 1);
      target::acquire();
    } else {
      yield();
    }
    return scan.result;
  }
};

}  // namespace railyard
