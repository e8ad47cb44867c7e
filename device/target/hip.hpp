#pragma once

#include <hip/hip_runtime.h>

namespace railyard::target {

#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
inline constexpr unsigned kWaveSize = 32;
#elif __clang_major__ < 16 && defined(__HIP_DEVICE_COMPILE__)
inline constexpr unsigned kWaveSize = __AMDGCN_WAVEFRONT_SIZE;  // later compilers deprecate the macro
#else
inline constexpr unsigned kWaveSize = 64;
#endif

inline constexpr bool kL2SeesNicWrites = false;

RAILYARD_DEVICE unsigned opaque(unsigned value) {
  asm volatile("" : "+v"(value));
  return value;
}

/// Scalar registers run out long before vector ones do.
template <class T>
RAILYARD_DEVICE T per_lane(T value) {
  asm volatile("" : "+v"(value));
  return value;
}

template <class T>
RAILYARD_DEVICE void forget_origin(T& wide) {
  wide = per_lane(wide);
}

RAILYARD_DEVICE int per_wave(int value) { return __builtin_amdgcn_readfirstlane(per_lane(value)); }

RAILYARD_DEVICE unsigned lane_id() { return __lane_id(); }
RAILYARD_DEVICE std::uint32_t swap_bytes(std::uint32_t word) { return __builtin_bswap32(word); }

RAILYARD_DEVICE void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

RAILYARD_DEVICE void sync_block() {
  // One lane's release must cover the whole block's stores, and it waits only for those of its own wavefront.
#if defined(__GFX9__) || __clang_major__ < 16
  __builtin_amdgcn_s_waitcnt(0);
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
#endif
  __syncthreads();
}

template <class T>
RAILYARD_DEVICE T* global(T* pointer) {
  using Global = __attribute__((address_space(1))) T;
  return (T*)reinterpret_cast<Global*>(reinterpret_cast<std::uintptr_t>(pointer));  // only a C cast changes the space
}

template <class Word>
RAILYARD_DEVICE Word load_word(const Word* from) {
  return __hip_atomic_load(from, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
}

template <class Word>
RAILYARD_DEVICE void store_word(Word* to, Word value) {
  __hip_atomic_store(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
}

RAILYARD_DEVICE void store_release(std::uint64_t* to, std::uint64_t value) {
  __hip_atomic_store(global(to), value, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
  // Were the store merged with that of a sibling branch, lanes there could wait for it before it is made.
  asm volatile("" ::: "memory");
}

/// The compiler has no 16-byte store at system scope. The s_nop keeps the next instruction off the store's registers.
RAILYARD_DEVICE void store_pair(std::uint64_t* to, std::uint64_t a, std::uint64_t b) {
  using Pair = std::uint64_t __attribute__((ext_vector_type(2)));
  [[maybe_unused]] const Pair pair = {a, b};
#if defined(__gfx942__) || defined(__gfx950__)
  asm volatile("global_store_dwordx4 %0, %1, off sc0 sc1\n\ts_nop 1" ::"v"(to), "v"(pair) : "memory");
#elif defined(__gfx90a__)
  asm volatile("global_store_dwordx4 %0, %1, off\n\ts_nop 1" ::"v"(to), "v"(pair) : "memory");
#else
  store_word(global(to), a);
  store_word(global(to + 1), b);
#endif
}

// The empty scope is the system's: on gfx90a nothing less writes back the L2.
RAILYARD_DEVICE void acquire() { __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, ""); }
RAILYARD_DEVICE void release() { __builtin_amdgcn_fence(__ATOMIC_RELEASE, ""); }
RAILYARD_DEVICE void complete() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }
RAILYARD_DEVICE void release_to_nic() { release(); }

/// Only one lane is active: a wavefront has one cohort at a time.
RAILYARD_DEVICE void ring_doorbell(std::uint64_t* doorbell, std::uint64_t value) {
  store_word(global(doorbell), value);
}

#define RAILYARD_SYSTEM_ATOMIC(name)                                                        \
  template <class Word>                                                                     \
  RAILYARD_DEVICE Word name(Word* word, Word operand) {                                     \
    return __hip_atomic_##name(word, operand, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM); \
  }
RAILYARD_SYSTEM_ATOMIC(exchange)
RAILYARD_SYSTEM_ATOMIC(fetch_add)
RAILYARD_SYSTEM_ATOMIC(fetch_and)
RAILYARD_SYSTEM_ATOMIC(fetch_or)
RAILYARD_SYSTEM_ATOMIC(fetch_xor)
#undef RAILYARD_SYSTEM_ATOMIC

template <class Word>
RAILYARD_DEVICE Word compare_swap(Word* word, Word expected, Word desired) {
  __hip_atomic_compare_exchange_strong(word, &expected, desired, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_SYSTEM);
  return expected;
}

RAILYARD_DEVICE void store_max(std::uint64_t* word, std::uint64_t value) {
  __hip_atomic_fetch_max(global(word), value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

/// Two wavefronts that each held slots of one queue while they waited for another's would deadlock.
template <class Body>
RAILYARD_DEVICE void by_value(unsigned value, Body body) {
  for (bool waits = true; waits;) {
    const auto first = static_cast<unsigned>(__builtin_amdgcn_readfirstlane(static_cast<int>(value)));
    if (opaque(value) == first) {
      body(first);
      waits = false;
    }
    __builtin_amdgcn_wave_barrier();  // or the compiler moves the body behind the loop, where all lanes run it at once
  }
}

/// The active lanes, which stay together by themselves. The caller sees to it that they give one key: see by_value().
struct Cohort {
  static RAILYARD_DEVICE Cohort gather(unsigned /*key*/) { return {}; }

  RAILYARD_DEVICE unsigned rank() const { return __popcll(lanes() & ((std::uint64_t{1} << __lane_id()) - 1)); }
  RAILYARD_DEVICE unsigned count() const { return __popcll(lanes()); }
  RAILYARD_DEVICE void sync() const { sync_wave(); }
  RAILYARD_DEVICE void leave() const {}

  RAILYARD_DEVICE std::uint64_t claim(std::uint64_t* counter) const {
    const std::uint64_t all = count();
    std::uint64_t first = 0;
    if (rank() == 0) first = __hip_atomic_fetch_add(global(counter), all, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    const auto low = static_cast<std::uint32_t>(__builtin_amdgcn_readfirstlane(static_cast<int>(first)));
    const auto high = static_cast<std::uint32_t>(__builtin_amdgcn_readfirstlane(static_cast<int>(first >> 32)));
    return std::uint64_t{high} << 32 | low;
  }

  RAILYARD_DEVICE unsigned sum_below(unsigned value) const {
    unsigned sum = 0;
    RAILYARD_ROLLED
    for (std::uint64_t left = __ballot(value != 0); left != 0; left &= left - 1) {
      const int lane = __builtin_ctzll(left);
      const auto other = static_cast<unsigned>(__builtin_amdgcn_readlane(static_cast<int>(value), lane));
      if (static_cast<unsigned>(lane) < lane_id()) sum += other;
    }
    return sum;
  }

 private:
  static RAILYARD_DEVICE std::uint64_t lanes() {
    int present = 1;
    asm volatile("" : "+v"(present));  // or an older Clang may reuse a ballot that more lanes took
    return __ballot(present);
  }
};

RAILYARD_DEVICE std::uint64_t now() {
#if defined(__GFX11__) || defined(__GFX12__)
  return __builtin_amdgcn_s_sendmsg_rtnl(0x83);  // MSG_RTN_GET_REALTIME
#else
  return __builtin_amdgcn_s_memrealtime();
#endif
}

RAILYARD_DEVICE void relax(unsigned /*polls*/) { __builtin_amdgcn_s_sleep(1); }

/// Ends the whole wavefront; a trap would end the process, and with it the message that names the cause.
RAILYARD_DEVICE void exit_thread() { asm volatile("s_endpgm" ::: "memory"); }

}  // namespace railyard::target
