// HIP on the CPU target. There is no job, unless a test starts one.

#include <gmock/gmock.h>
#include <hip/hip_runtime.h>

#include <railyard/host.hpp>
#include <thread>

namespace {

using testing::Each;
using testing::ElementsAre;

template <class Body>
__global__ void call(Body body) {
  body();
}

template <class Body>
void run_block(int threads, Body body) {
  hipLaunchKernelGGL(call, 1, threads, threads * sizeof(int), nullptr, body);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
}

template <class T, int kFactor>
__global__ void scale(T* word, const T* unless) {
  if (unless == nullptr) *word *= kFactor;
}

__global__ void store_slowly(int* word, int value) {
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  *word = value;
}

__global__ void wait_for(int* word) {
  while (atomicAdd(word, 0) == 0) continue;
}

__device__ int table[2];

TEST(Hip, LaunchesTakeArgumentsAsACallDoes) {
  double word = 1;
  const auto pointer = scale<double, 5>;
  hipLaunchKernelGGL(HIP_KERNEL_NAME(scale<double, 3>), dim3(1), dim3(1), 0, 0, &word, NULL);  // NOLINT(*-nullptr)
  hipLaunchKernelGGL(pointer, 1, 1, 0, nullptr, &word, nullptr);
  double* address = &word;
  const double* none = nullptr;
  void* arguments[] = {&address, &none};
  EXPECT_EQ(hipLaunchCooperativeKernel(pointer, 1, 1, arguments, 0, nullptr), hipSuccess);
  EXPECT_EQ(hipLaunchCooperativeKernel(pointer, 1000, 1, arguments, 0, nullptr), hipErrorCooperativeLaunchTooLarge);
  hipLaunchKernelGGL(pointer, 1, 2000, 0, nullptr, &word, nullptr);
  EXPECT_EQ(hipGetLastError(), hipErrorInvalidConfiguration);
  EXPECT_EQ(hipGetLastError(), hipSuccess);
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(word, 75);
}

TEST(Hip, MemoryIsCheckedAndCopiesWaitForKernels) {
  int* words = nullptr;
  int seen[3] = {};
  ASSERT_EQ(hipMalloc(&words, 2 * sizeof(int)), hipSuccess);
  EXPECT_EQ(hipMemset(words, 0xff, 2 * sizeof(int)), hipSuccess);
  hipLaunchKernelGGL(store_slowly, 1, 1, 0, nullptr, words, 4);
  EXPECT_EQ(hipMemcpyToSymbol(HIP_SYMBOL(table), words, sizeof table), hipSuccess);
  EXPECT_EQ(hipMemcpyFromSymbol(seen, HIP_SYMBOL(table), sizeof table), hipSuccess);
  EXPECT_THAT(seen, ElementsAre(4, -1, 0));
  EXPECT_EQ(hipMemcpy(seen, words, sizeof seen, hipMemcpyDeviceToHost), hipErrorInvalidValue);
  EXPECT_EQ(hipMemcpyFromSymbol(seen, HIP_SYMBOL(table), sizeof seen), hipErrorInvalidValue);
  EXPECT_EQ(hipFree(words + 1), hipErrorInvalidValue);
  EXPECT_EQ(hipFree(words), hipSuccess);
  EXPECT_EQ(hipMalloc(&words, SIZE_MAX / 2), hipErrorOutOfMemory);
  EXPECT_STREQ(hipGetErrorName(hipGetLastError()), "hipErrorOutOfMemory");
}

TEST(Hip, AStreamJoinsTheDefaultOneBeforeDuringAndAfterAJob) {
  hipStream_t stream = nullptr;
  ASSERT_EQ(hipStreamCreate(&stream), hipSuccess);
  for (int stage = 0; stage < 3; ++stage) {
    int word = 0;
    hipLaunchKernelGGL(store_slowly, 1, 1, 0, stream, &word, 1);
    if (stage == 1) railyard::init();
    if (stage == 2) railyard::finalize();
    hipLaunchKernelGGL(HIP_KERNEL_NAME(scale<int, 2>), 1, 1, 0, nullptr, &word, nullptr);
    hipLaunchKernelGGL(HIP_KERNEL_NAME(scale<int, 3>), 1, 1, 0, stream, &word, nullptr);
    EXPECT_EQ(hipStreamSynchronize(nullptr), hipSuccess);
    EXPECT_EQ(word, 6);
  }
  EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
  EXPECT_EQ(hipStreamSynchronize(stream), hipErrorInvalidHandle);
}

TEST(Hip, AStreamThatIsDestroyedDuringAJobStaysSo) {
  hipStream_t stream = nullptr;
  ASSERT_EQ(hipStreamCreate(&stream), hipSuccess);
  EXPECT_EQ(hipStreamSynchronize(stream), hipSuccess);
  railyard::init();
  EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
  railyard::finalize();
  EXPECT_EQ(hipStreamSynchronize(stream), hipErrorInvalidHandle);
  EXPECT_EQ(hipGetLastError(), hipErrorInvalidHandle);
}

TEST(Hip, EventsOrderStreamsThatOtherwiseRunApart) {
  hipStream_t streams[2];
  hipEvent_t events[2];
  for (hipStream_t& stream : streams) ASSERT_EQ(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), hipSuccess);
  for (hipEvent_t& event : events) ASSERT_EQ(hipEventCreate(&event), hipSuccess);
  int gate = 0;
  float milliseconds = 0;
  hipEventRecord(events[0], streams[0]);
  hipEventSynchronize(events[0]);
  hipLaunchKernelGGL(wait_for, 1, 1, 0, streams[0], &gate);
  hipEventRecord(events[1], streams[0]);
  hipStreamWaitEvent(streams[1], events[1]);
  EXPECT_EQ(hipStreamQuery(streams[1]), hipErrorNotReady);
  EXPECT_EQ(hipEventElapsedTime(&milliseconds, events[0], events[1]), hipErrorNotReady);
  hipLaunchKernelGGL(store_slowly, 1, 1, 0, nullptr, &gate, 1);
  EXPECT_EQ(hipStreamSynchronize(streams[1]), hipSuccess);
  EXPECT_EQ(hipEventElapsedTime(&milliseconds, events[0], events[1]), hipSuccess);
  EXPECT_GE(milliseconds, 20);
  hipDeviceSynchronize();
  for (hipStream_t stream : streams) hipStreamDestroy(stream);
  for (hipEvent_t event : events) hipEventDestroy(event);
}

TEST(Hip, DevicesDescribeWhatCanBeLaunched) {
  hipDeviceProp_t properties{};
  int count = 0;
  int blocks = 0;
  ASSERT_EQ(hipGetDeviceCount(&count), hipSuccess);
  EXPECT_EQ(hipSetDevice(count), hipErrorInvalidDevice);
  ASSERT_EQ(hipGetDeviceProperties(&properties, count - 1), hipSuccess);
  ASSERT_EQ(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, wait_for, 64, 0), hipSuccess);
  EXPECT_EQ(blocks * properties.multiProcessorCount, 256);
  EXPECT_EQ(properties.warpSize, warpSize);
}

TEST(Hip, AtomicsLoseNothingAndPollingLetsOthersRun) {
  int arrived = 0;
  float sum = 0;
  long least = 0;
  unsigned wrapped = 0;
  const auto body = [&] {
    atomicAdd(&sum, 0.5F);
    atomicMin(&least, -static_cast<long>(hipThreadIdx_x));
    atomicInc(&wrapped, 9);
    __hip_atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    while (atomicCAS(&arrived, -1, 0) != 3 * 128) continue;
  };
  hipLaunchKernelGGL(call, 3, 128, 0, nullptr, body);
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(std::tuple(sum, least, wrapped), std::tuple(192.0F, -127L, 4U));
}

TEST(Hip, ShufflesStayWithinTheirWidth) {
  run_block(128, [] {
    const int rank = static_cast<int>(threadIdx.x);
    double sum = rank;
    for (int step = warpSize / 2; step != 0; step /= 2) sum += __shfl_xor(sum, step);
    EXPECT_EQ(sum, rank < 64 ? 2016 : 6112);
    EXPECT_EQ(__shfl(rank, 19, 16), rank / 16 * 16 + 3);
    EXPECT_EQ(__shfl_up(rank, 2, 8), rank % 8 < 2 ? rank : rank - 2);
    EXPECT_EQ(__shfl_down_sync(~0ULL, rank, 3), rank % 64 > 60 ? rank : rank + 3);
  });
}

TEST(Hip, VotesCountTheLanesOfTheirBranch) {
  run_block(70, [] {
    HIP_DYNAMIC_SHARED(int, votes)
    const unsigned lane = __lane_id();
    if (threadIdx.x == 69) return;
    if (lane < 4) {
      EXPECT_EQ(__ballot(lane != 1), 0b1101U);
      EXPECT_EQ(__all(lane < 4), 1);
    }
    votes[threadIdx.x] = static_cast<int>(__popcll(__activemask()));
    if (lane == 2) {
      EXPECT_EQ(__ballot(1), 4U);
    }
    EXPECT_EQ(__syncthreads_count(lane < 4), 8);
    EXPECT_THAT(std::vector(votes, votes + 64), Each(64));
    EXPECT_EQ(votes[68], 5);
  });
}

}  // namespace
