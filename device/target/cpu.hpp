#pragma once

// The CPU target: a block is an operating-system thread, and its threads are fibers.

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <initializer_list>
#include <railyard/detail/words.hpp>
#include <railyard/device/target/cpu_chaos.hpp>
#include <railyard/error.hpp>

struct dim3 {
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) : x(width), y(height), z(depth) {}
  unsigned x;
  unsigned y;
  unsigned z;
};

namespace railyard::cpu {

struct Position {
  dim3 thread;
  dim3 block;
  dim3 block_shape;
  dim3 grid_shape;
  unsigned rank = 0;
  unsigned spin_budget = 0;  ///< How often a wait may poll before it yields.
  unsigned polls = 0;
  void* dynamic_shared = nullptr;
  bool in_kernel = false;
};

RAILYARD_API extern constinit thread_local Position position;

RAILYARD_API void sync_block();
RAILYARD_API void sync_wave();

/// Runs the block's other threads. Once all of them only wait, the block backs off.
RAILYARD_API void yield(bool still_waiting);

[[noreturn]] RAILYARD_API void exit_thread();
[[noreturn]] RAILYARD_API void refuse_without_job();

/// What the lanes of a wavefront have offered. It is valid until the caller next waits.
struct Offers {
  std::uint64_t lanes;  ///< A bit for each lane that took part.
  std::uint64_t values[64];
};

/// Joins the lanes that reach the same source line. Once none of a wavefront's lanes can run, those on the earliest
/// line go on, as the lanes inside a branch do before they rejoin the rest.
RAILYARD_API const Offers& exchange(std::uint64_t value, unsigned line);

inline void pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

inline void prepare_to_store(const void* line) {
#if defined(__x86_64__)
  asm("prefetchw (%0)" : : "r"(line));  // the builtin needs -mprfchw
#else
  __builtin_prefetch(line, 1);
#endif
}

inline bool is_chaotic() { return __builtin_expect(chaos::enabled, false); }

}  // namespace railyard::cpu

#define __global__
#define __device__
#define __host__
#define __shared__ thread_local
#define __launch_bounds__(...)
#define threadIdx (static_cast<const dim3&>(::railyard::cpu::position.thread))
#define blockIdx (static_cast<const dim3&>(::railyard::cpu::position.block))
#define blockDim (static_cast<const dim3&>(::railyard::cpu::position.block_shape))
#define gridDim (static_cast<const dim3&>(::railyard::cpu::position.grid_shape))

inline void __syncthreads() { railyard::cpu::sync_block(); }

#define RAILYARD_DEVICE __attribute__((always_inline)) inline
#define RAILYARD_COLD __attribute__((noinline)) inline
#define RAILYARD_SLOW_PATH RAILYARD_COLD
#define RAILYARD_STEP RAILYARD_DEVICE
#define RAILYARD_ROLLED
#define RAILYARD_UNROLLED

namespace railyard::target {

inline constexpr unsigned kWaveSize = 64;
inline constexpr bool kL2SeesNicWrites = true;

inline unsigned thread_rank() { return cpu::position.rank; }
inline unsigned lane_id() { return thread_rank() % kWaveSize; }
inline unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
inline unsigned block_rank() { return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z); }
inline void* dynamic_shared() { return cpu::position.dynamic_shared; }

using cpu::exit_thread;
using cpu::sync_block;
using cpu::sync_wave;

template <class T>
RAILYARD_DEVICE T per_lane(T value) {
  return value;
}

template <class T>
RAILYARD_DEVICE void forget_origin(T& /*wide*/) {}

RAILYARD_DEVICE int per_wave(int value) { return value; }

template <class T>
RAILYARD_DEVICE T* global(T* pointer) {
  return pointer;
}

inline unsigned opaque(unsigned value) { return value; }
inline std::uint32_t swap_bytes(std::uint32_t word) { return __builtin_bswap32(word); }

// The order rides on the accesses themselves, where ThreadSanitizer can see it.
template <class T>
RAILYARD_DEVICE T load(const T* from) {
  using Word = detail::Unsigned<sizeof(T)>;
  if (cpu::is_chaotic()) cpu::chaos::land_stores_to(from, sizeof(T));
  return detail::same_bits<T>(__atomic_load_n(reinterpret_cast<const Word*>(from), __ATOMIC_ACQUIRE));
}

template <class T>
RAILYARD_DEVICE void store(T* to, T value) {
  if (cpu::is_chaotic()) return cpu::chaos::store(to, detail::to_word(value), sizeof(T));
  __atomic_store_n(reinterpret_cast<detail::Unsigned<sizeof(T)>*>(to), detail::to_word(value), __ATOMIC_RELEASE);
}

template <class T>
RAILYARD_DEVICE T load_cached(const T* from) {
  if (!cpu::is_chaotic()) return *from;
  T value = *from;
  cpu::chaos::load_cached(&value, from, sizeof(T));
  return value;
}

template <class T>
RAILYARD_DEVICE void put(T* to, T value) {
  if (cpu::is_chaotic()) return cpu::chaos::put(to, detail::to_word(value), sizeof(T));
  store(to, value);
}

RAILYARD_DEVICE void put_words(std::uint64_t* to, std::uint64_t a, std::uint64_t b, std::uint64_t c, std::uint64_t d) {
  if (cpu::is_chaotic()) {
    for (const std::uint64_t word : {a, b, c, d}) cpu::chaos::put(to++, word, sizeof word);
    return;
  }
  // The ring's next claim waits until these stores have left, so its line must be at hand by then.
  cpu::prepare_to_store(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(to) + 3072));
  __atomic_store_n(to, a, __ATOMIC_RELAXED);
  __atomic_store_n(to + 1, b, __ATOMIC_RELAXED);
  __atomic_store_n(to + 2, c, __ATOMIC_RELAXED);
  __atomic_store_n(to + 3, d, __ATOMIC_RELEASE);
}

RAILYARD_DEVICE void put_pair(std::uint64_t* to, std::uint64_t a, std::uint64_t b) {
  put(to, a);
  put(to + 1, b);
}

template <class Word>
RAILYARD_DEVICE Word update(Word* word, detail::WordUpdate change) {
  if (cpu::is_chaotic()) cpu::chaos::land_stores_to(word, sizeof(Word));
  return detail::update_on_cpu(word, change);
}

template <class Word>
RAILYARD_DEVICE void post_update(Word* word, detail::WordUpdate change) {
  if (cpu::is_chaotic()) return cpu::chaos::post_update(word, change);
  detail::update_on_cpu(word, change);
}

inline void acquire() {
  if (cpu::is_chaotic()) cpu::chaos::acquire();
}

inline void release() {
  if (cpu::is_chaotic()) cpu::chaos::release();
  __atomic_thread_fence(__ATOMIC_RELEASE);
}

inline void release_to_nic() { release(); }

inline void ring_doorbell(std::uint64_t* doorbell, std::uint64_t value) {
#if defined(__aarch64__)
  asm volatile("dmb oshst" ::: "memory");  // a release orders stores only for other processors
#endif
  __atomic_store_n(doorbell, value, __ATOMIC_RELEASE);
}

inline void store_release(std::uint64_t* to, std::uint64_t value) {
  release();
  store(to, value);
}

inline void complete() {
  release();
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  acquire();
}

// Fibers take turns, so with interleaved shares each would fetch every cache line again. One does all the work instead.

template <unsigned Row, unsigned InFlight>
RAILYARD_DEVICE void copy(Copy kind, void* to, const void* from, std::size_t bytes, Lane lane) {
  if (cpu::is_chaotic()) return cpu::chaos::copy(kind, to, from, bytes, lane);
  if (lane.rank == 0 && bytes != 0) detail::move_bytes(to, from, bytes);
}

template <class Size, class Visit>
RAILYARD_DEVICE void for_each_index(Size count, Lane lane, Visit visit) {
  if (cpu::is_chaotic()) {
    for (Size index = lane.rank; index < count; index += lane.count) visit(index);
  } else if (lane.rank == 0) {
    for (Size index = 0; index < count; ++index) visit(index);
  }
}

inline unsigned useful_width(unsigned on_a_gpu) { return cpu::is_chaotic() ? on_a_gpu : 1; }

inline void store_max(std::uint64_t* word, std::uint64_t value) {
  std::uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (seen < value && !__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

template <class Body>
RAILYARD_DEVICE void by_value(unsigned value, Body body) {
  body(value);
}

/// Without chaos each thread is alone.
struct Cohort {
  cpu::chaos::Cohort* lanes;

  static RAILYARD_DEVICE Cohort gather(unsigned key) { return {cpu::is_chaotic() ? cpu::chaos::gather(key) : nullptr}; }

  unsigned rank() const { return lanes != nullptr ? cpu::chaos::rank(lanes) : 0; }
  unsigned count() const { return lanes != nullptr ? cpu::chaos::count(lanes) : 1; }
  unsigned sum_below(unsigned value) const { return lanes != nullptr ? cpu::chaos::sum_below(lanes, value) : 0; }

  void sync() const {
    if (lanes != nullptr) cpu::chaos::sync(lanes);
  }

  void leave() const {
    if (lanes != nullptr) cpu::chaos::leave(lanes);
  }

  std::uint64_t claim(std::uint64_t* counter) const {
    return lanes != nullptr ? cpu::chaos::claim(lanes, counter) : __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
  }
};

class Lockstep {
 public:
  RAILYARD_DEVICE Lockstep() : cohort_(cpu::is_chaotic() ? cpu::chaos::enter_loop() : nullptr) {}

  RAILYARD_DEVICE void leave() const {
    if (cohort_ != nullptr) cpu::chaos::leave_loop(cohort_);
  }

 private:
  cpu::chaos::Cohort* cohort_;
};

inline std::uint64_t now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

RAILYARD_DEVICE void relax(unsigned polls) {
  if (polls < cpu::position.spin_budget) {
    cpu::pause();
  } else {
    cpu::yield(polls > cpu::position.spin_budget);
  }
}

inline void relax_once() {
  if (cpu::position.spin_budget == 0) cpu::yield(false);
}

inline bool now_and_then() { return ++cpu::position.polls % 32 == 0; }

}  // namespace railyard::target
