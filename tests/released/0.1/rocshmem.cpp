// rocSHMEM and the part of HIP that its programs use.

#include <hip/hip_runtime.h>

#include <rocshmem/rocshmem.hpp>

#include "check.h"

using namespace rocshmem;

struct Heap {
  int outbox[64], inbox[64];
  long count;
  std::uint64_t arrived;
};

__global__ void pass_on(Heap* heap, int* result) {
  __shared__ rocshmem_ctx_t context;
  rocshmem_wg_ctx_create(0, &context);
  const int next = (rocshmem_my_pe() + 1) % rocshmem_n_pes();
  heap->outbox[threadIdx.x] = rocshmem_my_pe();
  __syncthreads();
  rocshmem_ctx_int_put_signal_wg(context, heap->inbox, heap->outbox, 64, &heap->arrived, 1, ROCSHMEM_SIGNAL_SET, next);
  rocshmem_uint64_wait_until(&heap->arrived, ROCSHMEM_CMP_EQ, 1);
  atomicAdd(result, heap->inbox[threadIdx.x]);
  rocshmem_long_atomic_add(&heap->count, 1, 0);
  rocshmem_quiet();
  rocshmem_wg_ctx_destroy(&context);
  rocshmem_barrier_all_wg();
}

int main() {
  rocshmem_init();
  auto* const heap = static_cast<Heap*>(rocshmem_calloc(1, sizeof(Heap)));
  int* result = nullptr;
  CHECK(hipMalloc(&result, sizeof *result) == hipSuccess && hipMemset(result, 0, sizeof *result) == hipSuccess);
  hipLaunchKernelGGL(pass_on, dim3(1), dim3(64), 0, nullptr, heap, result);
  int sum = 0;
  CHECK(hipDeviceSynchronize() == hipSuccess);
  CHECK(hipMemcpy(&sum, result, sizeof sum, hipMemcpyDeviceToHost) == hipSuccess && hipFree(result) == hipSuccess);
  CHECK(sum == 64 * ((rocshmem_my_pe() + 3) % 4) && rocshmem_long_g(&heap->count, 0) == 4 * 64);

  rocshmem_team_t all = ROCSHMEM_TEAM_INVALID;
  CHECK(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, 4, nullptr, 0, &all) == ROCSHMEM_SUCCESS);
  CHECK(rocshmem_team_my_pe(all) == rocshmem_my_pe());
  rocshmem_team_destroy(all);
  rocshmem_barrier_all();
  rocshmem_free(heap);
  rocshmem_finalize();
}
