#pragma once

// The native API for host threads. Each call checks its arguments and throws railyard::Error.
//
// A collective call is made by one thread on every PE, in the same order everywhere. Any number of threads may make the
// other calls at once, and the target PE takes no part. Counts are in elements. A remote address is a symmetric one of
// the caller's own heap; a local one may be any memory. Puts and atomics may land in any order, even on one address,
// unless fence(), quiet() or a signal orders them.

#include <railyard/detail/entry_points.hpp>
#include <railyard/init_options.hpp>

namespace railyard {

/// Needs no job. The calling process hosts the PEs' rendezvous. It need not be one of them, but must outlive their job.
RAILYARD_API UniqueId unique_id();

/// Collective. Joins the job that the options name, else that of `railyard run`, torchrun, mpirun or srun. With none,
/// the process is a job of one PE.
RAILYARD_API void init(const InitOptions& options = {});

/// Collective. Waits for the PE's kernels and operations, then frees all that the job holds.
RAILYARD_API void finalize();

/// This PE's number, from 0.
RAILYARD_API int my_pe();

/// The number of PEs in the job.
RAILYARD_API int n_pes();

/// Collective, with the same arguments on each PE; it includes a barrier(). The memory is not cleared. A count of 0
/// gives null.
template <class T>
T* allocate(std::size_t count = 1, std::size_t alignment = alignof(T)) {
  return static_cast<T*>(detail::allocate(detail::bytes_of<T>(count), alignment));
}

/// Collective; it includes a barrier(). Null is ignored.
RAILYARD_API void deallocate(void* symmetric);

/// Where a kernel's loads and stores reach `symmetric` on that PE, or null if only the network does.
template <class T>
T* ptr(T* symmetric, int pe) {
  return static_cast<T*>(detail::mapped_address(symmetric, pe));
}

namespace detail {

inline void put_bytes(void* to, const void* from, std::size_t bytes, int pe, bool blocking) {
  const RouteEntry* const route = host_route(to, bytes, pe);
  if (route == nullptr || from == nullptr) return put(to, from, bytes, pe, blocking);
  move_bytes(shifted(to, route->offset), from, bytes);
}

inline void get_bytes(void* to, const void* from, std::size_t bytes, int pe, bool blocking) {
  const RouteEntry* const route = host_route(from, bytes, pe);
  if (route == nullptr || to == nullptr) return get(to, from, bytes, pe, blocking);
  move_bytes(to, shifted(from, route->offset), bytes);
}

inline void put_signal_bytes(void* to, const void* from, std::size_t bytes, Signal signal, int pe, bool blocking) {
  const RouteEntry* const route = host_route(to, bytes, pe);
  if (route == nullptr || from == nullptr || host_route(signal.word, sizeof *signal.word, pe) == nullptr ||
      reinterpret_cast<std::uintptr_t>(signal.word) % sizeof *signal.word != 0 ||
      (signal.op == SignalOp::add && !has_direct_atomics(*route))) {
    return put_signal(to, from, bytes, signal, pe, blocking);
  }
  move_bytes(shifted(to, route->offset), from, bytes);
  if (signal.op == SignalOp::set) {
    __atomic_store_n(shifted(signal.word, route->offset), signal.value, __ATOMIC_RELEASE);
  } else {
    __atomic_fetch_add(shifted(signal.word, route->offset), signal.value, __ATOMIC_RELEASE);
  }
}

template <class T>
T update_word(const T* word, WordUpdate update, int pe, bool fetch) {
  const RouteEntry* const route = host_route(word, sizeof(T), pe);
  if (route == nullptr || !has_direct_atomics(*route) || reinterpret_cast<std::uintptr_t>(word) % sizeof(T) != 0) {
    return from_word<T>(atomic(word, update, pe, fetch));
  }
  auto* const mapped = reinterpret_cast<Unsigned<sizeof(T)>*>(shifted(const_cast<T*>(word), route->offset));
  return from_word<T>(update_on_cpu(mapped, update));
}

}  // namespace detail

/// Puts one value, which arrives whole. It has arrived after the next quiet().
template <detail::Scalar T>
inline void p(T* to, detail::Given<T> value, int pe) {
  if (const detail::RouteEntry* const route = detail::host_route(to, sizeof(T), pe)) [[likely]] {
    auto* const word = reinterpret_cast<detail::Unsigned<sizeof(T)>*>(detail::shifted(to, route->offset));
    __atomic_store_n(word, detail::to_word(value), __ATOMIC_RELEASE);
  } else {
    const T copy = value;  // keeps `value` in a register on the fast path
    detail::put(to, &copy, sizeof(T), pe, true);
  }
}

/// Gets one value, whole. It may miss the caller's own puts that no quiet() has completed.
template <detail::Scalar T>
inline T g(const T* from, int pe) {
  using Word = detail::Unsigned<sizeof(T)>;
  if (const detail::RouteEntry* const route = detail::host_route(from, sizeof(T), pe)) [[likely]] {
    const auto* const word = reinterpret_cast<const Word*>(detail::shifted(from, route->offset));
    return detail::from_word<T>(__atomic_load_n(word, __ATOMIC_ACQUIRE));
  }
  Word word = 0;
  detail::get(&word, from, sizeof(T), pe, true);
  return detail::from_word<T>(word);
}

/// Returns once `from` may be reused. The data has arrived after the next quiet().
template <class T>
void put(T* to, const T* from, std::size_t count, int pe) {
  detail::put_bytes(to, from, detail::bytes_of<T>(count), pe, true);
}

/// Only starts the put. After the next quiet(), `from` may be reused and the data has arrived.
template <class T>
void put_nbi(T* to, const T* from, std::size_t count, int pe) {
  detail::put_bytes(to, from, detail::bytes_of<T>(count), pe, false);
}

/// Returns once `to` holds the data. It may miss the caller's own puts that no quiet() has completed.
template <class T>
void get(T* to, const T* from, std::size_t count, int pe) {
  detail::get_bytes(to, from, detail::bytes_of<T>(count), pe, true);
}

/// Only starts the get. `to` holds the data after the next quiet(); fence() does not order it.
template <class T>
void get_nbi(T* to, const T* from, std::size_t count, int pe) {
  detail::get_bytes(to, from, detail::bytes_of<T>(count), pe, false);
}

/// As put(), with the elements `strides` apart.
template <class T>
void put(T* to, const T* from, Strides strides, std::size_t count, int pe) {
  detail::put_strided(to, from, strides, count, sizeof(T), pe);
}

/// As get(), with the elements `strides` apart.
template <class T>
void get(T* to, const T* from, Strides strides, std::size_t count, int pe) {
  detail::get_strided(to, from, strides, count, sizeof(T), pe);
}

/// A put(), then an update of the signal word on that PE. Whoever sees the signal through wait_until() or test() sees
/// the data.
template <class T>
void put_signal(T* to, const T* from, std::size_t count, Signal signal, int pe) {
  detail::put_signal_bytes(to, from, detail::bytes_of<T>(count), signal, pe, true);
}

/// As put_signal(), but `from` may be reused only after the next quiet().
template <class T>
void put_signal_nbi(T* to, const T* from, std::size_t count, Signal signal, int pe) {
  detail::put_signal_bytes(to, from, detail::bytes_of<T>(count), signal, pe, false);
}

/// Atomic with all atomics of that size on that word, from any PE, but not with puts. It has been applied after the
/// next quiet().
template <detail::AtomicType T>
void atomic(T* word, Atomic op, detail::Given<T> value, int pe) {
  detail::update_word(word, detail::update_of(op, value), pe, false);
}

/// As atomic(), but waits until it is applied, and returns the value from before. It orders nothing else.
template <detail::AtomicType T>
T fetch_atomic(T* word, Atomic op, detail::Given<T> value, int pe) {
  return detail::update_word(word, detail::update_of(op, value), pe, true);
}

/// Stores `desired` if the word has the bits of `expected`. Otherwise as fetch_atomic().
template <detail::AtomicType T>
T compare_swap(T* word, detail::Given<T> expected, detail::Given<T> desired, int pe) {
  return detail::update_word(word, detail::compare_swap_of(expected, desired), pe, true);
}

/// A fetch_atomic() that changes nothing.
template <detail::AtomicType T>
T atomic_load(const T* word, int pe) {
  return detail::update_word(word, detail::load_of<T>(), pe, true);
}

/// Waits on a word of this PE's own heap, and returns the value that ended the wait. The caller's later loads and gets
/// see all that the writer ordered before that value.
template <detail::Scalar T>
T wait_until(const T* word, Compare compare, detail::Given<T> reference) {
  return detail::from_word<T>(detail::wait_until(detail::wait_for(word, compare, reference)));
}

/// Looks once. If it returns true, it orders later loads as wait_until() does.
template <detail::Scalar T>
bool test(const T* word, Compare compare, detail::Given<T> reference) {
  return detail::test(detail::wait_for(word, compare, reference));
}

/// Waits until each watched word has compared true. This and the five calls below look at the PE's own heap, and any
/// thread may make them. On success they order the caller's later loads as wait_until() does.
template <detail::Scalar T>
void wait_all(const Watch<T>& watch) {
  detail::scan(detail::watch_for(watch), detail::Quantifier::all, nullptr, true);
}

/// Waits until a word compares true, and returns its index; or SIZE_MAX at once if no word is watched.
template <detail::Scalar T>
std::size_t wait_any(const Watch<T>& watch) {
  return detail::scan(detail::watch_for(watch), detail::Quantifier::any, nullptr, true);
}

/// Waits until a word compares true, lists all that do in `indices`, and returns their number.
template <detail::Scalar T>
std::size_t wait_some(const Watch<T>& watch, std::size_t* indices) {
  return detail::scan(detail::watch_for(watch), detail::Quantifier::some, indices, true);
}

/// As wait_all(), but returns at once: false unless all words compare true.
template <detail::Scalar T>
bool test_all(const Watch<T>& watch) {
  return detail::scan(detail::watch_for(watch), detail::Quantifier::all, nullptr, false) != 0;
}

/// As wait_any(), but returns at once: SIZE_MAX if no word compares true.
template <detail::Scalar T>
std::size_t test_any(const Watch<T>& watch) {
  return detail::scan(detail::watch_for(watch), detail::Quantifier::any, nullptr, false);
}

/// As wait_some(), but returns at once: 0 if no word compares true.
template <detail::Scalar T>
std::size_t test_some(const Watch<T>& watch, std::size_t* indices) {
  return detail::scan(detail::watch_for(watch), detail::Quantifier::some, indices, false);
}

/// Waits for a lock, which is a symmetric word that starts as 0. Callers are served in order, and then see all that
/// earlier holders did before their unlock().
RAILYARD_API void lock(std::uint64_t* word);

/// As lock(), but returns false at once if the lock is held.
RAILYARD_API bool try_lock(std::uint64_t* word);

/// A quiet(), then the release of the lock. Only the holder may call.
RAILYARD_API void unlock(std::uint64_t* word);

/// On each PE, earlier puts and atomics land before later ones. It does not wait for them. It also covers kernels that
/// have ended.
RAILYARD_API void fence();

/// Waits until all that this PE's host threads and ended kernels have started is complete and visible to every PE.
RAILYARD_API void quiet();

/// Collective: a quiet(), then a sync of all PEs' hosts.
RAILYARD_API void barrier();

}  // namespace railyard
