#pragma once

#include <cuda_runtime.h>

namespace railyard::target {

inline constexpr unsigned kWaveSize = 32;

RAILYARD_DEVICE unsigned opaque(unsigned value) {
  asm volatile("" : "+r"(value));
  return value;
}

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

RAILYARD_DEVICE std::uint64_t claim(std::uint64_t* counter) {
  // All counters lie in one allocation, so their low bits tell them apart.
  const auto which = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(counter));
  const unsigned active = __match_any_sync(__activemask(), which);
  unsigned lower_lanes;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower_lanes));
  const unsigned before = __popc(active & lower_lanes);
  const unsigned long long count = __popc(active);
  unsigned long long first = 0;
  if (before == 0) first = atomicAdd(reinterpret_cast<unsigned long long*>(counter), count);
  return __shfl_sync(active, first, __ffs(active) - 1) + before;
}

RAILYARD_DEVICE void relax(unsigned polls) {
  if (polls > 64) __nanosleep(64);
}

/// A trap would spoil the context, and hide the message that names the cause.
RAILYARD_DEVICE void exit_thread() { asm volatile("exit;" ::: "memory"); }

}  // namespace railyard::target
