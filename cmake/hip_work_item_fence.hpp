// ROCm 5.2's headers build __syncthreads and __threadfence on a function that later device libraries dropped.
// The build forces this file in where it mixes the two.
#pragma once
#pragma clang system_header

#include <hip/amd_detail/host_defines.h>
// The declarations need the attributes above.
#include <hip/amd_detail/device_library_decls.h>

// The built-in takes only literals.
#define RAILYARD_FENCE_AT(scope)                                                         \
  switch (order) {                                                                       \
    case __memory_order_relaxed: return;                                                 \
    case __memory_order_acquire: return __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope); \
    case __memory_order_release: return __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope); \
    case __memory_order_acq_rel: return __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, scope); \
    default: return __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, scope);                     \
  }

extern "C" __device__ inline __attribute__((always_inline)) void __atomic_work_item_fence(__cl_mem_fence_flags,
                                                                                          __memory_order order,
                                                                                          __memory_scope scope) {
  switch (scope) {
    case __memory_scope_work_item: return;
    case __memory_scope_sub_group: RAILYARD_FENCE_AT("wavefront")
    case __memory_scope_work_group: RAILYARD_FENCE_AT("workgroup")
    case __memory_scope_device: RAILYARD_FENCE_AT("agent")
    default: RAILYARD_FENCE_AT("")
  }
}

#undef RAILYARD_FENCE_AT
