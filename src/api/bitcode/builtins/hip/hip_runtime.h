#pragma once

// What the device code takes from HIP's and CUDA's headers, over Clang's built-in functions. With it the bitcode needs
// no vendor's toolkit to build, and calls nothing in their device libraries, which Triton may not link.

#include <cstdint>

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#define RAILYARD_BUILTIN static __device__ inline __attribute__((always_inline))

// The host's side is never compiled. But a static constant that it names stays visible to the module's loader.
#define HIP_SYMBOL(name) name
int hipGetSymbolAddress(void** address, const auto& symbol);

// Clang's <new> names these two, and nothing calls them.
extern "C" __device__ void* malloc(__SIZE_TYPE__ bytes);
extern "C" __device__ void free(void* memory);

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

struct RailyardIndex {
  unsigned x, y, z;
};
#define RAILYARD_INDEX(builtin) \
  (RailyardIndex{unsigned(builtin##_x()), unsigned(builtin##_y()), unsigned(builtin##_z())})

#if defined(__HIP__)
#define __HIPCC__ 1

#define threadIdx RAILYARD_INDEX(__builtin_amdgcn_workitem_id)
#define blockIdx RAILYARD_INDEX(__builtin_amdgcn_workgroup_id)
#define blockDim RAILYARD_INDEX(__builtin_amdgcn_workgroup_size)
#define gridDim railyard_grid_dim()

RAILYARD_BUILTIN RailyardIndex railyard_grid_dim() {
  const RailyardIndex threads = RAILYARD_INDEX(__builtin_amdgcn_grid_size);
  return {threads.x / blockDim.x, threads.y / blockDim.y, threads.z / blockDim.z};
}

RAILYARD_BUILTIN unsigned __lane_id() { return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0)); }
RAILYARD_BUILTIN std::uint64_t __ballot(int vote) { return __builtin_amdgcn_ballot_w64(vote != 0); }
RAILYARD_BUILTIN unsigned __popcll(std::uint64_t bits) { return __builtin_popcountll(bits); }
RAILYARD_BUILTIN long long clock64() { return __builtin_readcyclecounter(); }

RAILYARD_BUILTIN void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
#else
#define __CUDACC__ 1

#define threadIdx RAILYARD_INDEX(__nvvm_read_ptx_sreg_tid)
#define blockIdx RAILYARD_INDEX(__nvvm_read_ptx_sreg_ctaid)
#define blockDim RAILYARD_INDEX(__nvvm_read_ptx_sreg_ntid)
#define gridDim RAILYARD_INDEX(__nvvm_read_ptx_sreg_nctaid)

RAILYARD_BUILTIN unsigned __activemask() { return __nvvm_activemask(); }
RAILYARD_BUILTIN void __syncwarp(unsigned lanes = ~0U) { __nvvm_bar_warp_sync(lanes); }
RAILYARD_BUILTIN unsigned __ballot_sync(unsigned lanes, int vote) { return __nvvm_vote_ballot_sync(lanes, vote); }
RAILYARD_BUILTIN unsigned __match_any_sync(unsigned lanes, unsigned key) {
  return __nvvm_match_any_sync_i32(lanes, key);
}
RAILYARD_BUILTIN unsigned __byte_perm(unsigned low, unsigned high, unsigned order) {
  return __nvvm_prmt(low, high, order);
}
RAILYARD_BUILTIN int __popc(unsigned bits) { return __builtin_popcount(bits); }
RAILYARD_BUILTIN int __ffs(unsigned bits) { return __builtin_ffs(bits); }
RAILYARD_BUILTIN long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }
RAILYARD_BUILTIN void __nanosleep(unsigned nanoseconds) { __nvvm_nanosleep(nanoseconds); }
RAILYARD_BUILTIN void __threadfence_system() { __nvvm_membar_sys(); }

RAILYARD_BUILTIN unsigned __shfl_sync(unsigned lanes, unsigned value, int lane) {
  return __nvvm_shfl_sync_idx_i32(lanes, value, lane, 31);
}

RAILYARD_BUILTIN unsigned long long __shfl_sync(unsigned lanes, unsigned long long value, int lane) {
  const unsigned long long high = __shfl_sync(lanes, static_cast<unsigned>(value >> 32), lane);
  return high << 32 | __shfl_sync(lanes, static_cast<unsigned>(value), lane);
}

RAILYARD_BUILTIN void* __cvta_global_to_generic(std::uintptr_t address) {
  return (void*)(__attribute__((address_space(1))) void*)address;  // only a C cast changes the space
}

// LLVM's intrinsics for scoped atomics differ between its versions, and PTX does not.
#define RAILYARD_ATOMIC(name, Word, kind, instruction)                                             \
  RAILYARD_BUILTIN Word name(Word* word, Word operand) {                                           \
    asm volatile("atom." instruction " %0, [%1], %0;" : "+" kind(operand) : "l"(word) : "memory"); \
    return operand;                                                                                \
  }
#define RAILYARD_ATOMICS(Word, kind, bits)                                          \
  RAILYARD_ATOMIC(atomicAdd, Word, kind, "gpu.add.u" bits)                          \
  RAILYARD_ATOMIC(atomicMax, Word, kind, "gpu.max.u" bits)                          \
  RAILYARD_ATOMIC(atomicAdd_system, Word, kind, "sys.add.u" bits)                   \
  RAILYARD_ATOMIC(atomicExch_system, Word, kind, "sys.exch.b" bits)                 \
  RAILYARD_ATOMIC(atomicAnd_system, Word, kind, "sys.and.b" bits)                   \
  RAILYARD_ATOMIC(atomicOr_system, Word, kind, "sys.or.b" bits)                     \
  RAILYARD_ATOMIC(atomicXor_system, Word, kind, "sys.xor.b" bits)                   \
  RAILYARD_BUILTIN Word atomicCAS_system(Word* word, Word expected, Word desired) { \
    asm volatile("atom.sys.cas.b" bits " %0, [%1], %0, %2;"                         \
                 : "+" kind(expected)                                               \
                 : "l"(word), kind(desired)                                         \
                 : "memory");                                                       \
    return expected;                                                                \
  }
RAILYARD_ATOMICS(unsigned, "r", "32")
RAILYARD_ATOMICS(unsigned long long, "l", "64")
#endif
