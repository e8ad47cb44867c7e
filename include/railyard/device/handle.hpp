#pragma once

#include <railyard/device/queued.hpp>

namespace railyard {

/// A kernel's way into the job. Take it from handle() and pass it by value; it is valid until finalize().
///
/// Counts are in elements. A remote address is a symmetric one of the caller's own heap; a local one may be any
/// memory that the thread can reach. docs/api.md gives the ordering rules.
class Handle {
 public:
  RAILYARD_ANYWHERE explicit Handle(const detail::HandleData& data) : data_(data) {}

  RAILYARD_DEVICE int my_pe() const { return data_.pe; }
  RAILYARD_DEVICE int n_pes() const { return data_.pe_count; }

  /// Where loads and stores reach `symmetric` on that PE, or null if only the network does.
  template <class T>
  RAILYARD_DEVICE T* ptr(T* symmetric, int pe) const {
    const std::int64_t offset = offset_to(pe);
    return detail::is_mapped(offset) ? detail::shifted(symmetric, offset) : nullptr;
  }

  template <detail::Scalar T>
  RAILYARD_DEVICE void p(T* to, detail::Given<T> value, int pe) const {
    put_word(detail::RequestOp::put_value, to, value, pe);
  }

  template <detail::Scalar T>
  RAILYARD_DEVICE T g(const T* from, int pe) const {
    const std::int64_t offset = offset_to(pe);
    if (!detail::is_mapped(offset)) {
      return detail::from_word<T>(detail::queued::get_word(data_.state, from, sizeof(T), pe));
    }
    give_way();
    return target::load(detail::shifted(from, offset));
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

  /// Whoever sees the signal sees the data. A group signals once.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put_signal(T* to, const T* from, std::size_t count, Signal signal, int pe) const {
    put<Group>(to, from, count, pe);
    if (Group::rank() == 0) send_signal(signal, pe);
  }

  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put_signal_nbi(T* to, const T* from, std::size_t count, Signal signal, int pe) const {
    put_nbi<Group>(to, from, count, pe);
    if (Group::rank() == 0) send_signal(signal, pe);
  }

  template <detail::AtomicType T>
  RAILYARD_DEVICE void atomic(T* word, Atomic op, detail::Given<T> value, int pe) const {
    post_update(detail::RequestOp::atomic, word, detail::update_of(op, value), pe);
  }

  /// Returns the value from before.
  template <detail::AtomicType T>
  RAILYARD_DEVICE T fetch_atomic(T* word, Atomic op, detail::Given<T> value, int pe) const {
    return fetch_update(word, detail::update_of(op, value), pe);
  }

  /// Stores `desired` if the word has the bits of `expected`. Returns the value from before.
  template <detail::AtomicType T>
  RAILYARD_DEVICE T compare_swap(T* word, detail::Given<T> expected, detail::Given<T> desired, int pe) const {
    using detail::to_word;
    return fetch_update(word, {detail::WordOp::compare_swap, sizeof(T), to_word(desired), to_word(expected)}, pe);
  }

  template <detail::AtomicType T>
  RAILYARD_DEVICE T atomic_load(const T* word, int pe) const {
    return fetch_update(const_cast<T*>(word), {detail::WordOp::load, sizeof(T), 0, 0}, pe);
  }

  /// Waits on a word of this PE's own heap, and returns the value that ended the wait.
  template <detail::Scalar T>
  RAILYARD_DEVICE T wait_until(const T* word, Compare compare, detail::Given<T> reference) const {
    T seen;
    detail::poll_until(data_.state, [&] {
      seen = target::load(word);
      return detail::holds(seen, compare, reference);
    });
    admit_arrivals();
    return seen;
  }

  template <detail::Scalar T>
  RAILYARD_DEVICE bool test(const T* word, Compare compare, detail::Given<T> reference) const {
    if (detail::holds(target::load(word), compare, reference)) {
      admit_arrivals();
      return true;
    }
    give_way();
    return false;
  }

  /// On each PE, the group's earlier puts and atomics land before its later ones.
  template <class Group = Thread>
  RAILYARD_DEVICE void fence() const {
    Group::sync();
    if (Group::rank() == 0) {
      target::release();
      if (data_.has_queue) detail::queued::fence(data_.state);
    }
    Group::sync();
  }

  /// Completes all that the group has started.
  template <class Group = Thread>
  RAILYARD_DEVICE void quiet() const {
    Group::sync();
    if (Group::rank() == 0) {
      target::complete();
      if (data_.has_queue) detail::queued::drain(data_.state, detail::RequestOp::quiet);
    }
    Group::sync();
  }

  /// A quiet(), then a meeting of one group from each PE. A PE may be in one such barrier at a time.
  template <class Group = Thread>
  RAILYARD_DEVICE void barrier() const {
    Group::sync();
    if (Group::rank() == 0) {
      quiet();
      meet();
    }
    Group::sync();
  }

 private:
  RAILYARD_DEVICE unsigned near_index(int pe) const {
    return static_cast<unsigned>(pe) - static_cast<unsigned>(data_.near_first);
  }

  RAILYARD_DEVICE const detail::RouteEntry& route_to(int pe) const {
    if (static_cast<unsigned>(pe) >= static_cast<unsigned>(data_.pe_count)) {
      detail::raise_fault(data_.state, detail::Fault::pe_out_of_range, pe);
    }
    return data_.state->routes[pe];
  }

  RAILYARD_DEVICE std::int64_t offset_to(int pe) const {
    const unsigned near = near_index(pe);
    if (__builtin_expect(near < detail::kNearPes, 1)) {
      const std::int64_t offset = data_.near_offsets[near];
      if (__builtin_expect(detail::is_mapped(offset), 1)) return offset;
    }
    return route_to(pe).offset;
  }

  RAILYARD_DEVICE std::int64_t atomic_offset_to(int pe) const {
    const unsigned near = near_index(pe);
    if (near < detail::kNearPes && (data_.near_atomics >> near & 1) != 0) return data_.near_offsets[near];
    const detail::RouteEntry& route = route_to(pe);
    return route.atomics == detail::Carrier::direct ? route.offset : detail::kUnmapped;
  }

  template <class T>
  RAILYARD_DEVICE void put_word(detail::RequestOp op, T* to, T value, int pe) const {
    // Two stores, so that the near one follows its checks with no jump between.
    const unsigned near = near_index(pe);
    if (__builtin_expect(near < detail::kNearPes && detail::is_mapped(data_.near_offsets[near]), 1)) {
      target::store(detail::shifted(to, data_.near_offsets[near]), value);
    } else if (const std::int64_t offset = route_to(pe).offset; detail::is_mapped(offset)) {
      target::store(detail::shifted(to, offset), value);
    } else {
      detail::queued::put_word(data_.state, op, to, detail::to_word(value), sizeof(T), pe);
    }
  }

  template <class Group>
  RAILYARD_DEVICE void put_bytes(void* to, const void* from, std::size_t bytes, int pe, bool blocking) const {
    const std::int64_t offset = offset_to(pe);
    Group::sync();
    if (detail::is_mapped(offset)) {
      detail::copy<Group>(target::global(detail::shifted(to, offset)), from, bytes);
    } else {
      detail::queued::put(data_.state, to, from, bytes, pe, {Group::rank(), Group::size()}, blocking);
    }
    Group::sync();
  }

  template <class Group>
  RAILYARD_DEVICE void get_bytes(void* to, const void* from, std::size_t bytes, int pe, bool blocking) const {
    const std::int64_t offset = offset_to(pe);
    // After a lock is taken or a flag is fetched, the cache may still hold the peer's older data.
    if (Group::rank() == 0) target::acquire();
    Group::sync();
    if (detail::is_mapped(offset)) {
      detail::copy<Group>(to, target::global(detail::shifted(from, offset)), bytes);
    } else {
      detail::queued::get(data_.state, to, from, bytes, pe, {Group::rank(), Group::size()}, blocking);
    }
    Group::sync();
  }

  RAILYARD_DEVICE void send_signal(Signal signal, int pe) const {
    target::release();
    if (signal.op == SignalOp::set) {
      put_word(detail::RequestOp::signal_set, signal.word, signal.value, pe);
    } else {
      post_update(detail::RequestOp::signal_add, signal.word, detail::update_of(Atomic::add, signal.value), pe);
    }
  }

  template <class T>
  static RAILYARD_DEVICE auto* word_at(T* word, std::int64_t offset) {
    return reinterpret_cast<detail::Unsigned<sizeof(T)>*>(detail::shifted(word, offset));
  }

  template <class T>
  RAILYARD_DEVICE void post_update(detail::RequestOp op, T* word, detail::WordUpdate update, int pe) const {
    const std::int64_t offset = atomic_offset_to(pe);
    if (detail::is_mapped(offset)) {
      target::update(word_at(word, offset), update);
    } else {
      detail::queued::atomic(data_.state, op, word, update, pe);
    }
  }

  template <class T>
  RAILYARD_DEVICE T fetch_update(T* word, detail::WordUpdate update, int pe) const {
    const std::int64_t offset = atomic_offset_to(pe);
    if (!detail::is_mapped(offset)) {
      return detail::from_word<T>(detail::queued::fetch_atomic(data_.state, word, update, pe));
    }
    give_way();
    return detail::from_word<T>(target::update(word_at(word, offset), update));
  }

  /// For calls that programs poll with. What they wait for may be up to another fiber, or to a PE that has died.
  RAILYARD_DEVICE void give_way() const {
    if (!target::now_and_then()) return;
    detail::exit_if_aborted(data_.state);
    target::relax_once();
  }

  RAILYARD_DEVICE void admit_arrivals() const {
    if (data_.flush_on_arrival) detail::queued::drain(data_.state, detail::RequestOp::flush);
    target::acquire();
  }

  /// A dissemination barrier. Epochs only grow, so no flag is ever reset.
  RAILYARD_DEVICE void meet() const {
    detail::BarrierFlag* flag = reinterpret_cast<detail::HeapHeader*>(data_.state->heap)->kernel_barrier;
    const std::uint64_t epoch = target::load(&data_.state->barrier_epoch) + 1;
    target::store(&data_.state->barrier_epoch, epoch);
    for (int distance = 1; distance < data_.pe_count; distance *= 2, ++flag) {
      const int ahead = data_.pe + distance;
      put_word(detail::RequestOp::notify, &flag->epoch, epoch, ahead < data_.pe_count ? ahead : ahead - data_.pe_count);
      wait_until(&flag->epoch, Compare::ge, epoch);
      target::release();
    }
  }

  detail::HandleData data_;
};

}  // namespace railyard
