#pragma once

#include <railyard/detail/arithmetic.hpp>
#include <railyard/device/backend/dispatch.hpp>

namespace railyard::detail {

/// The part of Handle that concerns one PE at a time.
///
/// Counts are in elements. A remote address is a symmetric one of the caller's own heap; a local one may be any
/// memory that the thread can reach.
///
/// Any thread may make any call here, and the target PE takes no part. With a `Group` of Wave or Block, all threads of
/// that group must make the call, with the same arguments. Puts and atomics may land in any order, even on one
/// address, unless fence(), quiet() or a signal orders them.
class PointToPoint {
 public:
  RAILYARD_ANYWHERE explicit PointToPoint(const HandleData& data) : data_(data) {}

  /// Not public API.
  RAILYARD_DEVICE const HandleData& data() const { return data_; }

  /// This PE's number, from 0.
  RAILYARD_DEVICE int my_pe() const { return data_.pe; }

  /// The number of PEs in the job.
  RAILYARD_DEVICE int n_pes() const { return data_.pe_count; }

  /// Where loads and stores reach `symmetric` on that PE, or null if only the network does. fence() and quiet()
  /// order stores through it as they do puts.
  template <class T>
  RAILYARD_DEVICE T* ptr(T* symmetric, int pe) const {
    const std::int64_t offset = route_to<Rings::never>(pe, symmetric, 0).offset;
    return is_mapped(offset) ? shifted(symmetric, offset) : nullptr;
  }

  /// Puts one value, which arrives whole. It has arrived after the next quiet().
  template <Scalar T>
  RAILYARD_DEVICE void p(T* to, Given<T> value, int pe) const {
    put_word(RAILYARD_REQUEST_PUT_VALUE, to, value, pe);
  }

  /// Gets one value, whole. It may miss the caller's own puts that no quiet() has completed.
  template <Scalar T>
  RAILYARD_DEVICE T g(const T* from, int pe) const {
    return from_word<T>(get_bits(as_word(const_cast<T*>(from)), pe));
  }

  /// Returns once `from` may be reused. The data has arrived after the next quiet().
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put(T* to, const T* from, std::size_t count, int pe) const {
    put_bytes<Group>(to, from, count * sizeof(T), pe, true);
  }

  /// Only starts the put. After the next quiet(), `from` may be reused and the data has arrived.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put_nbi(T* to, const T* from, std::size_t count, int pe) const {
    put_bytes<Group>(to, from, count * sizeof(T), pe, false);
  }

  /// Returns once `to` holds the data. It may miss the caller's own puts that no quiet() has completed.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void get(T* to, const T* from, std::size_t count, int pe) const {
    get_bytes<Group>(to, from, count * sizeof(T), pe, true);
  }

  /// Only starts the get. `to` holds the data after the next quiet(); fence() does not order it.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void get_nbi(T* to, const T* from, std::size_t count, int pe) const {
    get_bytes<Group>(to, from, count * sizeof(T), pe, false);
  }

  /// As put(), with the elements `strides` apart.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put(T* to, const T* from, Strides strides, std::size_t count, int pe) const {
    move_strided<Group>(true, to, from, strides, count, sizeof(T), pe);
  }

  /// As get(), with the elements `strides` apart. It ends with a quiet().
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void get(T* to, const T* from, Strides strides, std::size_t count, int pe) const {
    move_strided<Group>(false, to, from, strides, count, sizeof(T), pe);
    quiet<Group>();
  }

  /// A put(), then an update of the signal word on that PE. Whoever sees the signal through wait_until() or test()
  /// sees the data. A group signals once.
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put_signal(T* to, const T* from, std::size_t count, Signal signal, int pe) const {
    put<Group>(to, from, count, pe);
    if (is_leader<Group>()) send_signal(signal, unhoisted<Group>(pe), to, from, count * sizeof(T));
  }

  /// As put_signal(), but `from` may be reused only after the next quiet().
  template <class Group = Thread, class T>
  RAILYARD_DEVICE void put_signal_nbi(T* to, const T* from, std::size_t count, Signal signal, int pe) const {
    put_nbi<Group>(to, from, count, pe);
    if (is_leader<Group>()) send_signal(signal, unhoisted<Group>(pe), to, from, count * sizeof(T));
  }

  /// Atomic with all atomics of that size on that word, from any PE, but not with puts. It has been applied after the
  /// next quiet().
  template <AtomicType T>
  RAILYARD_DEVICE void atomic(T* word, Atomic op, Given<T> value, int pe) const {
    post_update(as_word(word), update_of(op, value), pe);
  }

  /// As atomic(), but waits until it is applied, and returns the value from before. It orders nothing else.
  template <AtomicType T>
  RAILYARD_DEVICE T fetch_atomic(T* word, Atomic op, Given<T> value, int pe) const {
    return from_word<T>(fetch_update(as_word(word), update_of(op, value), pe));
  }

  /// Stores `desired` if the word has the bits of `expected`. Otherwise as fetch_atomic().
  template <AtomicType T>
  RAILYARD_DEVICE T compare_swap(T* word, Given<T> expected, Given<T> desired, int pe) const {
    return from_word<T>(fetch_update(as_word(word), compare_swap_of(expected, desired), pe));
  }

  /// A fetch_atomic() that changes nothing.
  template <AtomicType T>
  RAILYARD_DEVICE T atomic_load(const T* word, int pe) const {
    return from_word<T>(fetch_update(as_word(const_cast<T*>(word)), load_of<T>(), pe, kUseLoad));
  }

  /// Waits on a word of this PE's own heap, and returns the value that ended the wait. The caller's
  /// later loads see all that the writer ordered before that value.
  template <Scalar T>
  RAILYARD_DEVICE T wait_until(const T* word, Compare compare, Given<T> reference) const {
    begin_wait(word, sizeof(T));
    T seen;
    poll_until(
        data_.state,
        [&] {
          seen = target::load(word);
          return holds(seen, compare, reference);
        },
        [&] { return Awaited{RAILYARD_WAIT_WORD, word, to_word(reference), to_word(seen), form_of<T>(compare)}; });
    target::acquire();
    end_span();
    return seen;
  }

  /// Looks once. If it returns true, it orders later loads as wait_until() does.
  template <Scalar T>
  RAILYARD_DEVICE bool test(const T* word, Compare compare, Given<T> reference) const {
    check_own(word, sizeof(T));
    if (holds(target::load(word), compare, reference)) {
      target::acquire();
      return true;
    }
    yield();
    return false;
  }

  /// On each PE, the group's earlier puts and atomics land before its later ones. It need not wait for them.
  template <class Group = Thread>
  RAILYARD_DEVICE void fence() const {
    Group::sync();
    fence_all_backends<Group>(queues());
    Group::sync();
  }

  /// Waits until all that the group has started, towards any PE, is complete and visible to every PE.
  template <class Group = Thread>
  RAILYARD_DEVICE void quiet() const {
    Group::sync();
    quiet_all_backends<Group, Rings::if_connected>(queues());
    Group::sync();
  }

 protected:
  template <class, class, class>
  friend class KernelPeers;
  template <class, class, class>
  friend class KernelCollective;

  RAILYARD_DEVICE TeamSlot* team_slot(unsigned slot) const {
    return &target::global(reinterpret_cast<HeapHeader*>(data_.state->heap))->teams[slot % kTeamSlots];
  }

  RAILYARD_DEVICE unsigned near_index(int pe) const {
    return static_cast<unsigned>(pe) - static_cast<unsigned>(data_.near_first);
  }

  RAILYARD_DEVICE bool is_near_and_mapped(unsigned near) const {
    return __builtin_expect(near < kNearPes && is_mapped(data_.near_offsets[near]), 1);
  }

  RAILYARD_DEVICE void check_own(const void* symmetric, std::size_t bytes) const {
    if (data_.checks) check_range(data_.state, symmetric, bytes, data_.pe);
  }

  RAILYARD_DEVICE void begin_wait(const void* symmetric, std::size_t bytes) const {
    if (data_.checks) check_and_record_wait(data_.state, symmetric, bytes, data_.pe);
  }

  RAILYARD_DEVICE void end_span() const {
    if (data_.checks) record_end(data_.state);
  }

  RAILYARD_DEVICE QueueSet queues() const { return {data_.state, data_.queue_count, data_.has_doorbells}; }

  template <Rings May>
  RAILYARD_DEVICE BackendChoice route_in_table(int pe, const void* symmetric, std::size_t bytes, unsigned use) const {
    return slow_path([=, state = data_.state] { return checked_route<May>(state, pe, symmetric, bytes, 1, use); });
  }

  /// The route for a transfer. `buffer` is local memory that a NIC would have to reach.
  template <Rings May, class Group = Thread>
  RAILYARD_DEVICE BackendChoice route_to(int pe, const void* symmetric, std::size_t bytes, unsigned use = kUseData,
                                         const void* buffer = nullptr) const {
    const unsigned near = near_index(pe);
    if (is_near_and_mapped(near)) return {data_.near_offsets[near]};
    if (!is_leader<Group>()) use |= kUseUntraced;
    return route_in_table<May>(pe, symmetric, bytes,
                               May == Rings::never ? use : use | use_of_buffer(data_.state, buffer));
  }

  /// Null if the data rides in the request.
  static RAILYARD_DEVICE const void* buffer_of_put(const void* from, std::size_t bytes) {
    return bytes > kRequestValueBytes ? from : nullptr;
  }

  /// Returns operation(backend). A near PE gets code of its own, which follows the checks with no jump between.
  template <Rings May, class Word, class Operation>
  RAILYARD_DEVICE auto on_word(int pe, const Word* word, unsigned use, Operation operation) const {
    const unsigned near = near_index(pe);
    if ((use & kUseAtomics) != 0 ? near < kNearPes && (data_.near_atomics >> near & 1) != 0
                                 : is_near_and_mapped(near)) {
      return operation(DirectBackend{data_.state, data_.near_offsets[near]});
    }
    return slow_path([=, state = data_.state] {
      return dispatch<May>(state, checked_route<May>(state, pe, word, sizeof(Word), sizeof(Word), use), pe, operation);
    });
  }

  template <class T>
  RAILYARD_DEVICE void put_word(RequestOp op, T* to, T value, int pe) const {
    put_bits(op, as_word(to), to_word(value), pe);
  }

  /// Types of one size share a slow path.
  template <class Word>
  RAILYARD_DEVICE void put_bits(RequestOp op, Word* to, Word value, int pe) const {
    on_word<Rings::if_connected>(pe, to, kUseData, [=](const auto& backend) { backend.put_word(op, to, value); });
  }

  template <class Word>
  RAILYARD_DEVICE Word get_bits(const Word* from, int pe) const {
    return on_word<Rings::if_connected>(pe, from, kUseFetch,
                                        [=](const auto& backend) { return backend.get_word(from); });
  }

  /// The direct back end keeps `InFlight` loads in flight for each lane.
  template <class Group, unsigned InFlight = 4>
  RAILYARD_DEVICE void put_bytes(void* to, const void* from, std::size_t bytes, int pe, bool blocking) const {
    pe = unhoisted<Group>(pe);
    to = target::per_lane(to);
    const BackendChoice route =
        route_to<Rings::if_connected, Group>(pe, to, bytes, kUseData, buffer_of_put(from, bytes));
    Group::sync();
    if (route.is_direct()) {
      DirectBackend{data_.state, route.offset}.put<Group, InFlight>(to, from, bytes);
    } else {
      slow_path([=, state = data_.state, queue = route.queue] {
        dispatch_queued<Rings::if_connected>(
            state, queue, pe, [&](const auto& backend) { backend.template put<Group>(to, from, bytes, blocking); });
      });
    }
    Group::sync();
  }

  template <class Group, unsigned InFlight = 4>
  RAILYARD_DEVICE void get_bytes(void* to, const void* from, std::size_t bytes, int pe, bool blocking) const {
    pe = unhoisted<Group>(pe);
    const BackendChoice route = route_to<Rings::if_connected, Group>(pe, from, bytes, kUseFetch, to);
    Group::sync();
    if (route.is_direct()) {
      DirectBackend{data_.state, route.offset}.get<Group, InFlight>(to, from, bytes, blocking);
    } else {
      slow_path([=, state = data_.state, queue = route.queue] {
        dispatch_queued<Rings::if_connected>(
            state, queue, pe, [&](const auto& backend) { backend.template get<Group>(to, from, bytes, blocking); });
      });
    }
    Group::sync();
  }

  template <class Group>
  RAILYARD_DEVICE void move_strided(bool is_put, void* to, const void* from, Strides strides, std::size_t count,
                                    std::size_t width, int pe) const {
    if (count > 1 && !is_within_limit(strides)) raise_fault(data_.state, Fault::bad_stride, pe);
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

  /// Orders the signal behind the put of those bytes, and behind the block's earlier puts that took the same back end.
  RAILYARD_DEVICE void send_signal(Signal signal, int pe, const void* to, const void* from, std::size_t bytes) const {
    const unsigned near = near_index(pe);
    if (is_near_and_mapped(near) && (signal.op == SignalOp::set || (data_.near_atomics >> near & 1) != 0)) {
      const DirectBackend direct{data_.state, data_.near_offsets[near]};
      direct.order_before_signal(signal.op);
      signal.op == SignalOp::set
          ? direct.put_word(RAILYARD_REQUEST_SIGNAL_SET, signal.word, signal.value)
          : direct.atomic(RAILYARD_REQUEST_SIGNAL_ADD, signal.word, update_of(Atomic::add, signal.value));
      return;
    }
    const unsigned use = use_of_buffer(data_.state, buffer_of_put(from, bytes)) | use_of_buffer(data_.state, to);
    slow_path([=, state = data_.state] { signal_by_table(state, pe, signal, use); });
  }

  static RAILYARD_DEVICE void signal_by_table(DeviceState* state, int pe, Signal signal, unsigned use) {
    constexpr Rings kMay = Rings::if_connected;
    BackendChoice route = checked_route<kMay>(state, pe, signal.word, sizeof *signal.word, sizeof *signal.word, use);
    dispatch<kMay>(state, route, pe, [&](const auto& backend) { backend.order_before_signal(signal.op); });
    if (signal.op == SignalOp::set) {
      return dispatch<kMay>(state, route, pe, [&](const auto& backend) {
        backend.put_word(RAILYARD_REQUEST_SIGNAL_SET, signal.word, signal.value);
      });
    }
    route = checked_route<kMay>(state, pe, signal.word, 0, 1, route.is_proxy() ? kUseAtomics | kUseProxy : kUseAtomics);
    dispatch<kMay>(state, route, pe, [&](const auto& backend) {
      backend.atomic(RAILYARD_REQUEST_SIGNAL_ADD, signal.word, update_of(Atomic::add, signal.value));
    });
  }

  template <class T>
  static RAILYARD_DEVICE auto* as_word(T* word) {
    return reinterpret_cast<Unsigned<sizeof(T)>*>(word);
  }

  /// NICs have atomics only for words of 8 bytes.
  template <class Word>
  static constexpr Rings kAtomicsRing = sizeof(Word) == 8 ? Rings::if_connected : Rings::never;

  template <class Word>
  RAILYARD_DEVICE void post_update(Word* word, WordUpdate update, int pe) const {
    on_word<kAtomicsRing<Word>>(pe, word, update.op == WordOp::add ? kUseAtomics : kUseAtomics | kUseProxy,
                                [=](const auto& backend) { backend.atomic(RAILYARD_REQUEST_ATOMIC, word, update); });
  }

  template <class Word>
  RAILYARD_DEVICE Word fetch_update(Word* word, WordUpdate update, int pe, unsigned use = 0) const {
    return on_word<kAtomicsRing<Word>>(pe, word, use | kUseAtomics | (is_nic_atomic(update) ? kUseFetch : kUseProxy),
                                       [=](const auto& backend) { return backend.fetch_atomic(word, update); });
  }

  RAILYARD_DEVICE void yield() const { yield_to_others(data_.state); }

  HandleData data_;
};

}  // namespace railyard::detail
