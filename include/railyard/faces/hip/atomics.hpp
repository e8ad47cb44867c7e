#pragma once

// HIP's atomics, fences and clocks on the CPU target.

#include <ctime>
#include <railyard/device/target/cpu.hpp>

namespace railyard::hip {

/// Programs poll with these calls, for what another thread of the block may have yet to do.
inline void let_others_run() {
  if (target::now_and_then() && cpu::position.in_kernel) cpu::yield(false);
}

template <class T>
using Value = detail::Given<std::remove_cv_t<T>>;

template <class T>
Value<T> load(T* word) {
  let_others_run();
  return target::load(const_cast<Value<T>*>(word));
}

/// Replaces the word with `next(old)`, and returns `old`.
template <class T, class Next>
Value<T> change(T* word, Next next) {
  auto* const plain = const_cast<Value<T>*>(word);
  for (Value<T> old = load(word);;) {
    Value<T> wanted = next(old);
    if (detail::to_word(wanted) == detail::to_word(old)) return old;
    if (__atomic_compare_exchange(plain, &old, &wanted, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) return old;
  }
}

/// Integers wrap round.
template <class T>
T sum(T a, T b, bool subtracts) {
  if constexpr (std::is_integral_v<T>) {
    subtracts ? __builtin_sub_overflow(a, b, &a) : __builtin_add_overflow(a, b, &a);
    return a;
  } else {
    return subtracts ? a - b : a + b;
  }
}

/// Under RAILYARD_CHAOS it takes a release to land the thread's earlier puts.
inline void release_if_asked(int order) {
  if (order == __ATOMIC_RELEASE || order == __ATOMIC_ACQ_REL || order == __ATOMIC_SEQ_CST) target::release();
}

inline void fence() {
  let_others_run();
  target::complete();
}

/// The clocks count nanoseconds.
inline constexpr int kClockKilohertz = 1'000'000;

}  // namespace railyard::hip

#define RAILYARD_HIP_ATOMIC(name, builtin, next)                                                                  \
  template <class T>                                                                                              \
  railyard::hip::Value<T> name(T* word, railyard::hip::Value<T> value) {                                          \
    return railyard::hip::change(word, [=]([[maybe_unused]] auto old) { return next; });                          \
  }                                                                                                               \
  template <class T>                                                                                              \
  railyard::hip::Value<T> name##_system(T* word, railyard::hip::Value<T> value) {                                 \
    return name(word, value);                                                                                     \
  }                                                                                                               \
  template <class T>                                                                                              \
  railyard::hip::Value<T> railyard_hip_atomic_##builtin(T* word, railyard::hip::Value<T> value, int order, int) { \
    railyard::hip::release_if_asked(order);                                                                       \
    return name(word, value);                                                                                     \
  }
RAILYARD_HIP_ATOMIC(atomicAdd, fetch_add, railyard::hip::sum(old, value, false))
RAILYARD_HIP_ATOMIC(atomicSub, fetch_sub, railyard::hip::sum(old, value, true))
RAILYARD_HIP_ATOMIC(atomicExch, exchange, value)
RAILYARD_HIP_ATOMIC(atomicMin, fetch_min, value < old ? value : old)
RAILYARD_HIP_ATOMIC(atomicMax, fetch_max, old < value ? value : old)
RAILYARD_HIP_ATOMIC(atomicAnd, fetch_and, (old & value))
RAILYARD_HIP_ATOMIC(atomicOr, fetch_or, old | value)
RAILYARD_HIP_ATOMIC(atomicXor, fetch_xor, old ^ value)
#undef RAILYARD_HIP_ATOMIC

inline unsigned atomicInc(unsigned* word, unsigned limit) {
  return railyard::hip::change(word, [=](unsigned old) { return old >= limit ? 0 : old + 1; });
}

inline unsigned atomicDec(unsigned* word, unsigned limit) {
  return railyard::hip::change(word, [=](unsigned old) { return old == 0 || old > limit ? limit : old - 1; });
}

template <class T>
railyard::hip::Value<T> atomicCAS(T* word, railyard::hip::Value<T> expected, railyard::hip::Value<T> desired) {
  using railyard::detail::to_word;
  return railyard::hip::change(word, [=](auto old) { return to_word(old) == to_word(expected) ? desired : old; });
}

template <class T>
railyard::hip::Value<T> atomicCAS_system(T* word, railyard::hip::Value<T> expected, railyard::hip::Value<T> desired) {
  return atomicCAS(word, expected, desired);
}

template <class T>
T unsafeAtomicAdd(T* word, railyard::hip::Value<T> value) {
  return atomicAdd(word, value);
}

template <class T>
bool railyard_hip_atomic_compare_exchange(T* word, T* expected, railyard::hip::Value<T> desired, int order, int, int) {
  railyard::hip::release_if_asked(order);
  const T wanted = *expected;
  *expected = atomicCAS(word, wanted, desired);
  return railyard::detail::to_word(*expected) == railyard::detail::to_word(wanted);
}

// The GPU compiler's builtins, which Clang knows on the host too; hence macros.
#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5
#define __hip_atomic_load(word, order, scope) ::railyard::hip::load(word)
#define __hip_atomic_store(word, value, order, scope) \
  static_cast<void>(railyard_hip_atomic_exchange(word, value, order, scope))
#define __hip_atomic_exchange railyard_hip_atomic_exchange
#define __hip_atomic_fetch_add railyard_hip_atomic_fetch_add
#define __hip_atomic_fetch_sub railyard_hip_atomic_fetch_sub
#define __hip_atomic_fetch_min railyard_hip_atomic_fetch_min
#define __hip_atomic_fetch_max railyard_hip_atomic_fetch_max
#define __hip_atomic_fetch_and railyard_hip_atomic_fetch_and
#define __hip_atomic_fetch_or railyard_hip_atomic_fetch_or
#define __hip_atomic_fetch_xor railyard_hip_atomic_fetch_xor
#define __hip_atomic_compare_exchange_strong railyard_hip_atomic_compare_exchange
#define __hip_atomic_compare_exchange_weak railyard_hip_atomic_compare_exchange
#define __builtin_amdgcn_fence(...) ::railyard::hip::fence()
#define __builtin_amdgcn_s_sleep(...) ::railyard::hip::fence()
#define __builtin_amdgcn_s_waitcnt(...) ::railyard::hip::fence()
#if !defined(__clang__)
#define __builtin_nontemporal_load(from) (::railyard::hip::fence(), *(from))
#define __builtin_nontemporal_store(value, to) static_cast<void>(*(to) = (value))
#endif

inline void __threadfence_block() { railyard::hip::fence(); }
inline void __threadfence() { railyard::hip::fence(); }
inline void __threadfence_system() { railyard::hip::fence(); }

inline long long wall_clock64() {
  railyard::hip::let_others_run();
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}

inline long long clock64() { return wall_clock64(); }
