#pragma once

// The native API for host threads. Any number of them may call it at once, but only one a collective call.
// Operations mean what those of Handle mean; each checks its arguments and throws railyard::Error.

#include <railyard/detail/entry_points.hpp>
#include <railyard/init_options.hpp>

namespace railyard {

/// Needs no job. The PEs meet in this process, which need not be one of them but must outlive their job.
RAILYARD_API UniqueId unique_id();

/// Collective. Joins the job that the options name, else that of `railyard run`, torchrun, mpirun or srun. With none,
/// the process is a job of one PE.
RAILYARD_API void init(const InitOptions& options = {});

/// Collective. Waits for the PE's kernels and operations, then frees all that the job holds.
RAILYARD_API void finalize();

RAILYARD_API int my_pe();
RAILYARD_API int n_pes();

/// Collective, with the same arguments on each PE. The memory is not cleared. A count of 0 gives null.
template <class T>
T* allocate(std::size_t count = 1, std::size_t alignment = alignof(T)) {
  return static_cast<T*>(detail::allocate(detail::bytes_of<T>(count), alignment));
}

/// Collective. Null is ignored.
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
  std::memmove(shifted(to, route->offset), from, bytes);
}

inline void get_bytes(void* to, const void* from, std::size_t bytes, int pe, bool blocking) {
  const RouteEntry* const route = host_route(from, bytes, pe);
  if (route == nullptr || to == nullptr) return get(to, from, bytes, pe, blocking);
  std::memmove(to, shifted(from, route->offset), bytes);
}

inline void put_signal_bytes(void* to, const void* from, std::size_t bytes, Signal signal, int pe, bool blocking) {
  const RouteEntry* const route = host_route(to, bytes, pe);
  if (route == nullptr || from == nullptr || host_route(signal.word, sizeof *signal.word, pe) == nullptr ||
      reinterpret_cast<std::uintptr_t>(signal.word) % sizeof *signal.word != 0 ||
      (signal.op == SignalOp::add && !has_direct_atomics(*route))) {
    return put_signal(to, from, bytes, signal, pe, blocking);
  }
  std::memmove(shifted(to, route->offset), from, bytes);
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

template <class T>
void put(T* to, const T* from, std::size_t count, int pe) {
  detail::put_bytes(to, from, detail::bytes_of<T>(count), pe, true);
}

template <class T>
void put_nbi(T* to, const T* from, std::size_t count, int pe) {
  detail::put_bytes(to, from, detail::bytes_of<T>(count), pe, false);
}

template <class T>
void get(T* to, const T* from, std::size_t count, int pe) {
  detail::get_bytes(to, from, detail::bytes_of<T>(count), pe, true);
}

template <class T>
void get_nbi(T* to, const T* from, std::size_t count, int pe) {
  detail::get_bytes(to, from, detail::bytes_of<T>(count), pe, false);
}

template <class T>
void put(T* to, const T* from, Strides strides, std::size_t count, int pe) {
  detail::put_strided(to, from, strides, count, sizeof(T), pe);
}

template <class T>
void get(T* to, const T* from, Strides strides, std::size_t count, int pe) {
  detail::get_strided(to, from, strides, count, sizeof(T), pe);
}

template <class T>
void put_signal(T* to, const T* from, std::size_t count, Signal signal, int pe) {
  detail::put_signal_bytes(to, from, detail::bytes_of<T>(count), signal, pe, true);
}

template <class T>
void put_signal_nbi(T* to, const T* from, std::size_t count, Signal signal, int pe) {
  detail::put_signal_bytes(to, from, detail::bytes_of<T>(count), signal, pe, false);
}

template <detail::AtomicType T>
void atomic(T* word, Atomic op, detail::Given<T> value, int pe) {
  detail::update_word(word, detail::update_of(op, value), pe, false);
}

template <detail::AtomicType T>
T fetch_atomic(T* word, Atomic op, detail::Given<T> value, int pe) {
  return detail::update_word(word, detail::update_of(op, value), pe, true);
}

template <detail::AtomicType T>
T compare_swap(T* word, detail::Given<T> expected, detail::Given<T> desired, int pe) {
  return detail::update_word(word, detail::compare_swap_of(expected, desired), pe, true);
}

template <detail::AtomicType T>
T atomic_load(const T* word, int pe) {
  return detail::update_word(word, detail::load_of<T>(), pe, true);
}

template <detail::Scalar T>
T wait_until(const T* word, Compare compare, detail::Given<T> reference) {
  return detail::from_word<T>(detail::wait_until(detail::wait_for(word, compare, reference)));
}

template <detail::Scalar T>
bool test(const T* word, Compare compare, detail::Given<T> reference) {
  return detail::test(detail::wait_for(word, compare, reference));
}

template <detail::Scalar T>
void wait_all(const Watch<T>& watch) {
  detail::scan(detail::watch_for(watch), detail::Quantifier::all, nullptr, true);
}

/// The index of a word that compares true, or SIZE_MAX if there is no word to wait on.
template <detail::Scalar T>
std::size_t wait_any(const Watch<T>& watch) {
  return detail::scan(detail::watch_for(watch), detail::Quantifier::any, nullptr, true);
}

/// Lists the words that compare true, and returns how many they are.
template <detail::Scalar T>
std::size_t wait_some(const Watch<T>& watch, std::size_t* indices) {
  return detail::scan(detail::watch_for(watch), detail::Quantifier::some, indices, true);
}

template <detail::Scalar T>
bool test_all(const Watch<T>& watch) {
  return detail::scan(detail::watch_for(watch), detail::Quantifier::all, nullptr, false) != 0;
}

template <detail::Scalar T>
std::size_t test_any(const Watch<T>& watch) {
  return detail::scan(detail::watch_for(watch), detail::Quantifier::any, nullptr, false);
}

template <detail::Scalar T>
std::size_t test_some(const Watch<T>& watch, std::size_t* indices) {
  return detail::scan(detail::watch_for(watch), detail::Quantifier::some, indices, false);
}

/// A lock is a symmetric word that starts as 0. It serves first come, first; unlock() starts with a quiet().
RAILYARD_API void lock(std::uint64_t* word);
RAILYARD_API bool try_lock(std::uint64_t* word);
RAILYARD_API void unlock(std::uint64_t* word);

RAILYARD_API void fence();

/// Also completes what finished kernels have started.
RAILYARD_API void quiet();

/// Collective: a quiet(), then a meeting of all PEs' hosts.
RAILYARD_API void barrier();

}  // namespace railyard
