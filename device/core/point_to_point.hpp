#pragma once

#include <railyard/device/backend/proxy.hpp>

namespace railyard::detail {

/// The part of Handle that concerns one PE at a time.
///
/// Counts are in elements. A remote address is a symmetric one of the caller's own heap; a local one may be any
/// memory that the thread can reach.
class PointToPoint {
 public:
  RAILYARD_ANYWHERE explicit PointToPoint(const HandleData& data) : data_(data) {}

  RAILYARD_DEVICE int my_pe() const { return data_.pe; }
  RAILYARD_DEVICE int n_pes() const { return data_.pe_count; }

  /// Where loads and stores reach `symmetric` on that PE, or null if only the network does.
  template <class T>
  RAILYARD_DEVICE T* ptr(T* symmetric, int pe) const {
    const std::int64_t offset = offset_to(pe, symmetric, 0);
    return is_mapped(offset) ? shifted(symmetric, offset) : nullptr;
  }

  template <Scalar T>
  RAILYARD_DEVICE void p(T* to, Given<T> value, int pe) const {
    put_word(RequestOp::put_value, to, value, pe);
  }

  template <Scalar T>
  RAILYARD_DEVICE T g(const T* from, int pe) const {
    const std::int64_t offset = offset_to(pe, from, sizeof(T));
    if (!is_mapped(offset)) return from_word<T>(queued::get_word(data_.state, from, sizeof(T), pe));
    give_way();
    return target::load(shifted(from, offset));
  }

  /// Returns once `from` may be reused.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put(T* to, const T* from, std::size_t count, int pe) const {
    put_bytes<Group>(to, from, count * sizeof(T), pe, true);
  }

  /// `from` may be reused after the next quiet().
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put_nbi(T* to, const T* from, std::size_t count, int pe) const {
    put_bytes<Group>(to, from, count * sizeof(T), pe, false);
  }

  /// Returns once `to` holds the data.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void get(T* to, const T* from, std::size_t count, int pe) const {
    get_bytes<Group>(to, from, count * sizeof(T), pe, true);
  }

  /// `to` holds the data after the next quiet().
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void get_nbi(T* to, const T* from, std::size_t count, int pe) const {
    get_bytes<Group>(to, from, count * sizeof(T), pe, false);
  }

  /// Blocking, with the elements that far apart.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put(T* to, const T* from, Strides strides, std::size_t count, int pe) const {
    move_strided<Group>(true, to, from, strides, count, sizeof(T), pe);
  }

  template <class Group = Thread, class T>
  RAILYARD_DEVICE void get(T* to, const T* from, Strides strides, std::size_t count, int pe) const {
    move_strided<Group>(false, to, from, strides, count, sizeof(T), pe);
    quiet<Group>();
  }

  /// Whoever sees the signal sees the data. A group signals once.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put_signal(T* to, const T* from, std::size_t count, Signal signal, int pe) const {
    put<Group>(to, from, count, pe);
    if (is_leader<Group>()) send_signal(signal, unhoisted<Group>(pe));
  }

  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put_signal_nbi(T* to, const T* from, std::size_t count, Signal signal, int pe) const {
    put_nbi<Group>(to, from, count, pe);
    if (is_leader<Group>()) send_signal(signal, unhoisted<Group>(pe));
  }

  template <AtomicType T>
  RAILYARD_DEVICE void atomic(T* word, Atomic op, Given<T> value, int pe) const {
    post_update(RequestOp::atomic, word, update_of(op, value), pe);
  }

  /// Returns the value from before.
  template <AtomicType T>
  RAILYARD_DEVICE T fetch_atomic(T* word, Atomic op, Given<T> value, int pe) const {
    return fetch_update(word, update_of(op, value), pe);
  }

  /// Stores `desired` if the word has the bits of `expected`. Returns the value from before.
  template <AtomicType T>
  RAILYARD_DEVICE T compare_swap(T* word, Given<T> expected, Given<T> desired, int pe) const {
    return fetch_update(word, compare_swap_of(expected, desired), pe);
  }

  template <AtomicType T>
  RAILYARD_DEVICE T atomic_load(const T* word, int pe) const {
    return fetch_update(const_cast<T*>(word), load_of<T>(), pe);
  }

  /// Waits on a word of this PE's own heap, and returns the value that ended the wait.
  template <Scalar T>
  RAILYARD_DEVICE T wait_until(const T* word, Compare compare, Given<T> reference) const {
    check_own(word, sizeof(T));
    T seen;
    poll_until(data_.state, [&] {
      seen = target::load(word);
      return holds(seen, compare, reference);
    });
    target::acquire();
    return seen;
  }

  template <Scalar T>
  RAILYARD_DEVICE bool test(const T* word, Compare compare, Given<T> reference) const {
    check_own(word, sizeof(T));
    if (holds(target::load(word), compare, reference)) {
      target::acquire();
      return true;
    }
    give_way();
    return false;
  }

  /// On each PE, the group's earlier puts and atomics land before its later ones.
  template <class Group = Thread>
  RAILYARD_DEVICE void fence() const {
    Group::sync();
    if (is_leader<Group>()) {
      target::release();
      if (data_.has_queue) queued::fence(data_.state);
    }
    Group::sync();
  }

  /// Completes all that the group has started.
  template <class Group = Thread>
  RAILYARD_DEVICE void quiet() const {
    Group::sync();
    if (is_leader<Group>()) {
      target::complete();
      if (data_.has_queue) queued::quiet(data_.state);
    }
    Group::sync();
  }

 protected:
  template <class, class, class>
  friend class KernelPeers;

  RAILYARD_DEVICE TeamSlot* team_slot(unsigned slot) const {
    return &target::global(reinterpret_cast<HeapHeader*>(data_.state->heap))->teams[slot % kTeamSlots];
  }

  RAILYARD_DEVICE unsigned near_index(int pe) const {
    return static_cast<unsigned>(pe) - static_cast<unsigned>(data_.near_first);
  }

  RAILYARD_DEVICE RouteEntry route_to(int pe, const void* symmetric, std::size_t bytes, unsigned alignment = 1) const {
    return checked_route(data_.state, pe, symmetric, bytes, alignment);
  }

  RAILYARD_DEVICE void check_own(const void* symmetric, std::size_t bytes) const {
    if (data_.checks) route_to(data_.pe, symmetric, bytes);
  }

  RAILYARD_DEVICE std::int64_t offset_to(int pe, const void* symmetric, std::size_t bytes) const {
    const unsigned near = near_index(pe);
    if (__builtin_expect(near < kNearPes, 1)) {
      const std::int64_t offset = data_.near_offsets[near];
      if (__builtin_expect(is_mapped(offset), 1)) return offset;
    }
    return route_to(pe, symmetric, bytes).offset;
  }

  RAILYARD_DEVICE std::int64_t atomic_offset_to(int pe, const void* word, std::size_t width) const {
    const unsigned near = near_index(pe);
    if (near < kNearPes && (data_.near_atomics >> near & 1) != 0) return data_.near_offsets[near];
    const RouteEntry route = route_to(pe, word, width, width);
    return route.atomics == Carrier::direct ? route.offset : kUnmapped;
  }

  template <class T>
  RAILYARD_DEVICE void put_word(RequestOp op, T* to, T value, int pe) const {
    // Two stores, so that the near one follows its checks with no jump between.
    const unsigned near = near_index(pe);
    if (__builtin_expect(near < kNearPes && is_mapped(data_.near_offsets[near]), 1)) {
      target::put(shifted(to, data_.near_offsets[near]), value);
    } else if (const std::int64_t offset = route_to(pe, to, sizeof(T), sizeof(T)).offset; is_mapped(offset)) {
      target::put(shifted(to, offset), value);
    } else {
      queued::put_word(data_.state, op, to, to_word(value), sizeof(T), pe);
    }
  }

  template <class Group, unsigned InFlight = 4>
  RAILYARD_DEVICE void put_bytes(void* to, const void* from, std::size_t bytes, int pe, bool blocking,
                                 target::Copy kind = target::Copy::put) const {
    pe = unhoisted<Group>(pe);
    const std::int64_t offset = offset_to(pe, to, bytes);
    Group::sync();
    if (is_mapped(offset)) {
      copy<Group, InFlight>(kind, target::global(shifted(to, offset)), from, bytes);
    } else {
      queued::put(data_.state, to, from, bytes, pe, lane_in<Group>(), blocking);
    }
    Group::sync();
  }

  template <class Group, unsigned InFlight = 4>
  RAILYARD_DEVICE void get_bytes(void* to, const void* from, std::size_t bytes, int pe, bool blocking) const {
    pe = unhoisted<Group>(pe);
    const std::int64_t offset = offset_to(pe, from, bytes);
    Group::sync();
    if (is_mapped(offset)) {
      // Any lane may have just fetched a flag, while the cache still holds the peer's older data.
      if (is_leader<Group>()) target::acquire();
      Group::sync();
      const target::Copy kind = blocking ? target::Copy::get : target::Copy::get_nbi;
      copy<Group, InFlight>(kind, to, target::global(shifted(from, offset)), bytes);
    } else {
      queued::get(data_.state, to, from, bytes, pe, lane_in<Group>(), blocking);
    }
    Group::sync();
  }

  template <class Group>
  RAILYARD_DEVICE void move_strided(bool is_put, void* to, const void* from, Strides strides, std::size_t count,
                                    std::size_t width, int pe) const {
    Group::sync();
    const target::Lane lane = lane_in<Group>();
    RAILYARD_ROLLED
    for (std::size_t i = lane.rank; i < count; i += lane.count) {
      const auto place = static_cast<std::ptrdiff_t>(i * width);
      if (is_put) {
        put_bytes<Thread, 1>(shifted(to, place * strides.to), shifted(from, place * strides.from), width, pe, true);
      } else {
        get_bytes<Thread, 1>(shifted(to, place * strides.to), shifted(from, place * strides.from), width, pe, false);
      }
    }
    Group::sync();
  }

  RAILYARD_DEVICE void send_signal(Signal signal, int pe) const {
    // Through the queue the data and the signal are requests, which the proxy keeps in order.
    if (is_mapped(offset_to(pe, signal.word, sizeof *signal.word))) target::release();
    post_signal(signal, pe);
  }

  RAILYARD_DEVICE void post_signal(Signal signal, int pe) const {
    if (signal.op == SignalOp::set) {
      put_word(RequestOp::signal_set, signal.word, signal.value, pe);
    } else {
      post_update(RequestOp::signal_add, signal.word, update_of(Atomic::add, signal.value), pe);
    }
  }

  template <class T>
  static RAILYARD_DEVICE auto* word_at(T* word, std::int64_t offset) {
    return reinterpret_cast<Unsigned<sizeof(T)>*>(shifted(word, offset));
  }

  template <class T>
  RAILYARD_DEVICE void post_update(RequestOp op, T* word, WordUpdate update, int pe) const {
    const std::int64_t offset = atomic_offset_to(pe, word, sizeof(T));
    if (is_mapped(offset)) {
      target::post_update(word_at(word, offset), update);
    } else {
      queued::atomic(data_.state, op, word, update, pe);
    }
  }

  template <class T>
  RAILYARD_DEVICE T fetch_update(T* word, WordUpdate update, int pe) const {
    const std::int64_t offset = atomic_offset_to(pe, word, sizeof(T));
    if (!is_mapped(offset)) {
      return from_word<T>(queued::fetch_atomic(data_.state, word, update, pe));
    }
    give_way();
    return from_word<T>(target::update(word_at(word, offset), update));
  }

  /// For calls that programs poll with. What they wait for may be up to another fiber, or to a PE that has died.
  RAILYARD_DEVICE void give_way() const {
    if (!target::now_and_then()) return;
    exit_if_aborted(data_.state);
    target::relax_once();
  }

  HandleData data_;
};

}  // namespace railyard::detail
