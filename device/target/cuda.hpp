#pragma once

#include <cuda_runtime.h>

namespace railyard::target {

inline constexpr unsigned kWaveSize = 32;
inline constexpr bool kL2SeesNicWrites = true;

RAILYARD_DEVICE unsigned opaque(unsigned value) {
  asm volatile("" : "+r"(value));
  return value;
}

template <class T>
RAILYARD_DEVICE void forget_origin(T& wide) {
  asm volatile("" : "+l"(wide));
}

RAILYARD_DEVICE unsigned lane_id() {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

RAILYARD_DEVICE std::uint32_t swap_bytes(std::uint32_t word) { return __byte_perm(word, 0, 0x0123); }

RAILYARD_DEVICE void sync_wave() { __syncwarp(); }
RAILYARD_DEVICE void sync_block() { __syncthreads(); }

template <class T>
RAILYARD_DEVICE T per_lane(T value) {
  return value;
}

RAILYARD_DEVICE int per_wave(int value) { return value; }

template <class T>
RAILYARD_DEVICE T* global(T* pointer) {
  auto address = reinterpret_cast<std::uintptr_t>(pointer);
  // If nvcc 13.0 can trace the result back to a generic pointer, its address-space inference may never end.
  asm("" : "+l"(address));
  return static_cast<T*>(__cvta_global_to_generic(address));
}

// PTX treats volatile as relaxed at system scope.
template <class Word>
RAILYARD_DEVICE Word load_word(const Word* from) {
  return *static_cast<const volatile Word*>(from);
}

template <class Word>
RAILYARD_DEVICE void store_word(Word* to, Word value) {
  *static_cast<volatile Word*>(to) = value;
}

RAILYARD_DEVICE void store_release(std::uint64_t* to, std::uint64_t value) {
  asm volatile("st.release.sys.u64 [%0], %1;" ::"l"(to), "l"(value) : "memory");
}

RAILYARD_DEVICE void store_pair(std::uint64_t* to, std::uint64_t a, std::uint64_t b) {
  asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(a), "l"(b) : "memory");
}

RAILYARD_DEVICE void acquire() {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
  asm volatile("fence.acquire.sys;" ::: "memory");  // drops the L1 without waiting for earlier stores
#else
  asm volatile("fence.acq_rel.sys;" ::: "memory");
#endif
}

RAILYARD_DEVICE void release() { asm volatile("fence.acq_rel.sys;" ::: "memory"); }
RAILYARD_DEVICE void complete() { __threadfence_system(); }

/// A NIC reads the GPU's memory through its L2 cache.
RAILYARD_DEVICE void release_to_nic() {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
  asm volatile("fence.release.gpu;" ::: "memory");  // keeps the L1
#else
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
#endif
}

/// Of lanes that store to one address at once, only one would be heard. So they take turns.
RAILYARD_DEVICE void ring_doorbell(std::uint64_t* doorbell, std::uint64_t value) {
  RAILYARD_ROLLED
  for (unsigned lanes = __activemask(); lanes != 0; lanes &= lanes - 1) {
    if ((lanes & (0 - lanes)) != 1U << lane_id()) continue;
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1202
    asm volatile("st.mmio.relaxed.sys.global.u64 [%0], %1;" ::"l"(doorbell), "l"(value) : "memory");
#else
    store_word(global(doorbell), value);
#endif
  }
}

template <class Word>
using CudaWord = std::conditional_t<sizeof(Word) == 4, unsigned, unsigned long long>;

#define RAILYARD_SYSTEM_ATOMIC(name, call)                                         \
  template <class Word>                                                            \
  RAILYARD_DEVICE Word name(Word* word, Word operand) {                            \
    return call(reinterpret_cast<CudaWord<Word>*>(word), CudaWord<Word>{operand}); \
  }
RAILYARD_SYSTEM_ATOMIC(exchange, atomicExch_system)
RAILYARD_SYSTEM_ATOMIC(fetch_add, atomicAdd_system)
RAILYARD_SYSTEM_ATOMIC(fetch_and, atomicAnd_system)
RAILYARD_SYSTEM_ATOMIC(fetch_or, atomicOr_system)
RAILYARD_SYSTEM_ATOMIC(fetch_xor, atomicXor_system)
#undef RAILYARD_SYSTEM_ATOMIC

template <class Word>
RAILYARD_DEVICE Word compare_swap(Word* word, Word expected, Word desired) {
  return atomicCAS_system(reinterpret_cast<CudaWord<Word>*>(word), CudaWord<Word>{expected}, CudaWord<Word>{desired});
}

RAILYARD_DEVICE void store_max(std::uint64_t* word, std::uint64_t value) {
  atomicMax(reinterpret_cast<unsigned long long*>(word), value);
}

template <class Body>
RAILYARD_DEVICE void by_value(unsigned value, Body body) {
  body(value);
}

struct Cohort {
  unsigned lanes;

  static RAILYARD_DEVICE Cohort gather(unsigned key) { return {__match_any_sync(__activemask(), key)}; }

  RAILYARD_DEVICE unsigned rank() const {
    unsigned lower_lanes;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower_lanes));
    return __popc(lanes & lower_lanes);
  }

  RAILYARD_DEVICE unsigned count() const { return __popc(lanes); }
  RAILYARD_DEVICE void sync() const { __syncwarp(lanes); }
  RAILYARD_DEVICE void leave() const {}

  RAILYARD_DEVICE std::uint64_t claim(std::uint64_t* counter) const {
    unsigned long long first = 0;
    if (rank() == 0) first = atomicAdd(reinterpret_cast<unsigned long long*>(counter), count());
    return __shfl_sync(lanes, first, __ffs(lanes) - 1);
  }

  RAILYARD_DEVICE unsigned sum_below(unsigned value) const {
    unsigned sum = 0;
    RAILYARD_ROLLED
    for (unsigned left = __ballot_sync(lanes, value != 0); left != 0; left &= left - 1) {
      const unsigned lane = __ffs(left) - 1;
      const unsigned other = __shfl_sync(lanes, value, lane);
      if (lane < lane_id()) sum += other;
    }
    return sum;
  }
};

RAILYARD_DEVICE std::uint64_t now() {
  std::uint64_t nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

RAILYARD_DEVICE void relax(unsigned polls) {
  if (polls > 64) __nanosleep(64);
}

/// A trap would spoil the context, and hide the message that names the cause.
RAILYARD_DEVICE void exit_thread() { asm volatile("exit;" ::: "memory"); }

}  // namespace railyard::target
