// A call from each family of the NVSHMEM layer, by hosts, threads, warps, blocks and streams, in CUDA's names.

#include <cuda_runtime.h>
#include <nvshmem.h>
#include <nvshmemx.h>

#include "check.h"

namespace {

constexpr int kPes = 4;

template <class T>
T* zeroed(size_t count) {
  return static_cast<T*>(nvshmem_calloc(count, sizeof(T)));
}

__global__ void exchange(int* words, uint64_t* signal, half* halves) {
  const int me = nvshmem_my_pe();
  const int next = (me + 1) % nvshmem_n_pes();
  if (threadIdx.x == 0) {
    nvshmem_int_p(words + 1, me, next);
    nvshmem_int_put_nbi(words + 2, words, 1, next);
    nvshmem_fence();
    nvshmem_int_atomic_add(words + 3, nvshmem_int_g(words, me), next);
    halves[0] = __float2half(static_cast<float>(me));
    nvshmem_quiet();
  }
  nvshmemx_int_put_warp(words + 4, words, 1, next);
  nvshmemx_int_iput_block(words + 5, words, 1, 1, 1, next);
  nvshmemx_getmem_block(words + 6, words, sizeof(int), (me + kPes - 1) % kPes);
  nvshmemx_int_put_signal_block(words + 7, words, 1, signal, 1, NVSHMEM_SIGNAL_ADD, next);
  nvshmem_signal_wait_until(signal, NVSHMEM_CMP_GE, 1);
  nvshmemx_half_sum_reduce_block(NVSHMEM_TEAM_WORLD, halves + 1, halves, 1);
  nvshmemx_barrier_all_block();
}

void use_a_kernel(int me) {
  int* words = zeroed<int>(8);
  auto* signal = zeroed<uint64_t>(1);
  half* halves = zeroed<half>(2);
  words[0] = me;
  nvshmem_barrier_all();
  void* arguments[] = {&words, &signal, &halves};
  CHECK(nvshmemx_collective_launch(exchange, 1, 8, arguments, 0, nullptr) == NVSHMEMX_SUCCESS);
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  for (int i = 1; i < 8; ++i) CHECK(words[i] == (me + kPes - 1) % kPes);
  CHECK(__half2float(halves[1]) == 6 && nvshmem_signal_fetch(signal) == 1);
  nvshmem_free(words);
}

void use_a_stream(int me) {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  auto* const from = zeroed<long>(kPes);
  auto* const to = zeroed<long>(12);
  auto* const signal = zeroed<uint64_t>(1);
  for (int pe = 0; pe < kPes; ++pe) from[pe] = me;
  nvshmemx_long_broadcast_on_stream(NVSHMEM_TEAM_WORLD, to, from, 1, 2, stream);
  nvshmemx_long_max_reduce_on_stream(NVSHMEM_TEAM_WORLD, to + 1, from, 1, stream);
  nvshmemx_long_sum_reducescatter_on_stream(NVSHMEM_TEAM_WORLD, to + 2, from, 1, stream);
  nvshmemx_long_fcollect_on_stream(NVSHMEM_TEAM_WORLD, to + 4, from, 1, stream);
  nvshmemx_long_alltoall_on_stream(NVSHMEM_TEAM_WORLD, to + 8, from, 1, stream);
  nvshmemx_putmem_signal_on_stream(to + 3, from, sizeof(long), signal, 1, NVSHMEM_SIGNAL_SET, me ^ 2, stream);
  nvshmemx_signal_wait_until_on_stream(signal, NVSHMEM_CMP_EQ, 1, stream);
  nvshmemx_quiet_on_stream(stream);
  nvshmemx_barrier_all_on_stream(stream);
  CHECK(cudaStreamSynchronize(stream) == cudaSuccess && cudaStreamDestroy(stream) == cudaSuccess);
  CHECK(to[0] == 2 && to[1] == 3 && to[2] == 6 && to[3] == (me ^ 2) && to[7] == 3 && to[11] == 3);
}

void use_the_host(int me) {
  auto* const words = static_cast<int*>(nvshmem_align(64, 2 * sizeof(int)));
  words[0] = me;
  nvshmem_sync_all();
  CHECK(nvshmem_int_atomic_fetch_add(words, 0, me ^ 2) == (me ^ 2) && nvshmem_ptr(words, me) == words);
  nvshmem_team_t odd = NVSHMEM_TEAM_INVALID;
  CHECK(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 1, 2, 2, nullptr, 0, &odd) == NVSHMEMX_SUCCESS);
  CHECK(nvshmem_team_my_pe(odd) == (me % 2 == 1 ? me / 2 : -1) && nvshmem_team_n_pes(NVSHMEMX_TEAM_NODE) >= 2);
  if (odd == NVSHMEM_TEAM_INVALID) return;
  nvshmem_int_sum_reduce(odd, words + 1, words, 1);
  CHECK(words[1] == 4 && nvshmem_team_translate_pe(odd, 1, NVSHMEM_TEAM_WORLD) == 3);
  nvshmem_team_destroy(odd);
}

}  // namespace

int main() {
  nvshmem_init();
  CHECK(nvshmemx_init_status() >= NVSHMEM_STATUS_IS_INITIALIZED && nvshmem_n_pes() == kPes);
  use_a_kernel(nvshmem_my_pe());
  use_a_stream(nvshmem_my_pe());
  use_the_host(nvshmem_my_pe());
  nvshmem_finalize();

  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  nvshmemx_get_uniqueid(&id);
  nvshmemx_set_attr_uniqueid_args(0, 1, &id, &attributes);
  CHECK(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes) == NVSHMEMX_SUCCESS && nvshmem_n_pes() == 1);
  nvshmem_finalize();
}
