#pragma once

// The CPU target: a block is an operating-system thread, and its threads are fibers.

#include <cstddef>
#include <cstdint>
#include <railyard/detail/words.hpp>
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
  unsigned spin_budget = 0;  ///< How often a wait may poll before it gives way.
  unsigned polls = 0;
  void* dynamic_shared = nullptr;
  bool in_kernel = false;
  bool first_at_sync = true;  ///< It was the first to reach its last sync, and so to leave it.
};

RAILYARD_API extern constinit thread_local Position position;

RAILYARD_API void sync_block();
RAILYARD_API void sync_wave();

/// Runs the block's other threads. Once all of them only wait, the block backs off.
RAILYARD_API void give_way(bool still_waiting);

[[noreturn]] RAILYARD_API void exit_thread();
[[noreturn]] RAILYARD_API void refuse_without_job();

/// What the lanes of a wavefront have offered. It is valid until the caller next waits.
struct Offers {
  std::uint64_t lanes;  ///< A bit for each lane that took part.
  std::uint64_t values[64];
};

/// Meets the lanes that reach the same source line. Once none of a wavefront's lanes can run, those on the earliest
/// line go on, as the lanes inside a branch do before they rejoin the rest.
RAILYARD_API const Offers& exchange(std::uint64_t value, unsigned line);

inline void pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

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
#define RAILYARD_ROLLED

namespace railyard::target {

inline constexpr unsigned kWaveSize = 64;
inline constexpr bool kLanesRunTogether = false;

inline unsigned thread_rank() { return cpu::position.rank; }
inline unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
inline unsigned block_rank() { return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z); }
inline bool first_at_sync() { return cpu::position.first_at_sync; }
inline void* dynamic_shared() { return cpu::position.dynamic_shared; }

using cpu::exit_thread;
using cpu::sync_block;
using cpu::sync_wave;

template <class T>
RAILYARD_DEVICE T* global(T* pointer) {
  return pointer;
}

// The order rides on the accesses themselves, where ThreadSanitizer can see it.
template <class T>
RAILYARD_DEVICE T load(const T* from) {
  using Word = detail::Unsigned<sizeof(T)>;
  return detail::same_bits<T>(__atomic_load_n(reinterpret_cast<const Word*>(from), __ATOMIC_ACQUIRE));
}

template <class T>
RAILYARD_DEVICE void store(T* to, T value) {
  __atomic_store_n(reinterpret_cast<detail::Unsigned<sizeof(T)>*>(to), detail::to_word(value), __ATOMIC_RELEASE);
}

inline void store_release(std::uint64_t* to, std::uint64_t value) { store(to, value); }
inline void acquire() {}
inline void release() { __atomic_thread_fence(__ATOMIC_RELEASE); }
inline void complete() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

template <class Word>
RAILYARD_DEVICE Word update(Word* word, detail::WordUpdate change) {
  return detail::update_on_cpu(word, change);
}

inline void prepare_to_store(const void* line) {
#if defined(__x86_64__)
  asm("prefetchw %0" : : "m"(*static_cast<const char*>(line)));  // the builtin needs -mprfchw
#else
  __builtin_prefetch(line, 1);
#endif
}

struct Claim {
  std::uint64_t mine;
  std::uint64_t wave_end;
};

inline Claim claim(std::uint64_t* counter) {
  const std::uint64_t ticket = __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
  return {ticket, ticket + 1};
}

RAILYARD_DEVICE void relax(std::uint64_t polls) {
  if (polls < cpu::position.spin_budget) {
    cpu::pause();
  } else {
    cpu::give_way(polls > cpu::position.spin_budget);
  }
}

inline void relax_once() {
  if (cpu::position.spin_budget == 0) cpu::give_way(false);
}

inline bool now_and_then() { return ++cpu::position.polls % 32 == 0; }

}  // namespace railyard::target
