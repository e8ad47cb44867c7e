// A program in CUDA's names that every target compiles. With an argument it launches nothing, for a fake GPU runtime.

#include <cuda_runtime.h>
#include <nvshmem.h>
#include <nvshmemx.h>

__global__ void pass_on(half* values, nv_bfloat16* sum, uint64_t* signal) {
  const int next = (nvshmem_my_pe() + 1) % nvshmem_n_pes();
  if (threadIdx.x == 0) nvshmem_half_p(values, __float2half(3), nvshmem_my_pe());
  if (threadIdx.x == 0) nvshmem_quiet();
  nvshmemx_half_put_signal_block(values + 1, values, 1, signal, 1, NVSHMEM_SIGNAL_ADD, next);
  nvshmem_signal_wait_until(signal, NVSHMEM_CMP_GE, 1);
  if (threadIdx.x == 0) *sum = __float2bfloat16(__half2float(values[1]));
  nvshmemx_bfloat16_sum_reduce_block(NVSHMEM_TEAM_WORLD, sum, sum, 1);
}

int main(int argc, char** /*argv*/) {
#if defined(RAILYARD_GPU_TARGET)
  // The fake runtime loads no code, so it gives no variable its first value.
  void* constant = nullptr;
  if (argc > 1 && railyard_rocshmem_locate(&constant) == 0) {
    *static_cast<railyard::detail::HandleData*>(constant) = railyard::detail::kNoJob;
  }
#endif
  nvshmem_init();
  const int pes = nvshmem_team_n_pes(NVSHMEMX_TEAM_NODE);
  auto* values = static_cast<half*>(nvshmem_calloc(2, sizeof(half)));
  auto* sum = static_cast<nv_bfloat16*>(nvshmem_calloc(1, sizeof(nv_bfloat16)));
  auto* signal = static_cast<uint64_t*>(nvshmem_calloc(1, sizeof(uint64_t)));
  if (argc > 1) {
    nvshmem_bfloat16_p(sum, __float2bfloat16(3), nvshmem_my_pe());
    nvshmem_barrier_all();
    nvshmem_bfloat16_sum_reduce(NVSHMEM_TEAM_WORLD, sum, sum, 1);
  } else {
    void* arguments[] = {&values, &sum, &signal};
    if (nvshmemx_collective_launch(pass_on, 1, 32, arguments, 0, nullptr) != NVSHMEMX_SUCCESS) return 1;
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  }
  std::printf("%d:%g ", pes, static_cast<double>(__bfloat162float(nvshmem_bfloat16_g(sum, nvshmem_my_pe()))));
  nvshmem_finalize();
}
