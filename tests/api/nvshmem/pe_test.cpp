// Every PE of a job runs these tests in step, on the CPU target. Those of the suite DISABLED_Scenario each make a job
// of their own, whose outcome jobs_test.cpp checks.

#include <gtest/gtest.h>
#include <nvshmemx.h>
#include <unistd.h>

#include <vector>

namespace {

template <class Body>
__global__ void run_body(const Body& body) {
  body();
}

template <class Body>
void in_kernel(int threads, const Body& body) {
  hipLaunchKernelGGL(run_body, 1, threads, 0, nullptr, body);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

template <class T>
std::vector<float> floats(const T* first, std::size_t count) {
  return {first, first + count};
}

class Pe : public testing::Test {
 protected:
  Pe() { cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking); }

  ~Pe() override {
    cudaStreamDestroy(stream);
    for (void* const memory : allocations_) nvshmem_free(memory);
  }

  template <class T>
  T* symmetric(const std::vector<T>& values) {
    auto* const memory = static_cast<T*>(allocations_.emplace_back(nvshmem_malloc(values.size() * sizeof(T))));
    std::copy(values.begin(), values.end(), memory);
    nvshmem_barrier_all();
    return memory;
  }

  template <class T>
  T* zeroed(std::size_t count = 1) {
    return symmetric(std::vector<T>(count, 0));
  }

  void end_stream() const {
    nvshmemx_barrier_all_on_stream(stream);
    ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  }

  /// The team's members, by their numbers in the job, as both a kernel's and the host's collective gather them.
  std::vector<int> members_of(nvshmem_team_t team) {
    const int size = std::max(nvshmem_team_n_pes(team), 0);
    int* const own = symmetric<int>({me});
    int* const all = zeroed<int>(2 * static_cast<std::size_t>(pes));
    if (size == 0) return {};
    nvshmem_int_fcollect(team, all, own, 1);
    in_kernel(3, [&] { nvshmemx_int_fcollect_block(team, all + pes, own, 1); });
    EXPECT_EQ(floats(all, size), floats(all + pes, size));
    EXPECT_EQ(all[nvshmem_team_my_pe(team)], me);
    return {all, all + size};
  }

  const int me = nvshmem_my_pe();
  const int pes = nvshmem_n_pes();
  const int next = (me + 1) % pes;
  const int previous = (me + pes - 1) % pes;
  cudaStream_t stream = nullptr;

 private:
  std::vector<void*> allocations_;
};

TEST_F(Pe, EveryScopePutsAndGets) {
  const half* const from = symmetric<half>({me, me + 0.5, 0, 0, 0, 0, 0, 0});
  half* const to = zeroed<half>(16);
  nvshmem_half_put(to, from, 2, next);
  nvshmemx_put16_nbi_on_stream(to + 2, from, 2, next, stream);
  nvshmemx_half_p_on_stream(to + 4, me, next, stream);
  nvshmemx_getmem_on_stream(to + 5, from, 4, previous, stream);
  in_kernel(70, [&] {
    if (threadIdx.x == 0) nvshmem_half_p(to + 7, nvshmem_half_g(from + 1, previous), me);
    if (threadIdx.x >= warpSize) nvshmemx_half_put_warp(to + 8, from, 2, next);
    nvshmemx_get32_block(to + 10, from, 1, previous);
    nvshmemx_qp_half_put_nbi_block(to + 12, from, 2, next, NVSHMEMX_QP_DEFAULT);
    nvshmemx_qp_quiet_block(NVSHMEMX_PE_ALL, nullptr, NVSHMEMX_QP_ALL);
  });
  end_stream();
  const auto a = static_cast<float>(previous);
  const float b = a + 0.5F;
  EXPECT_EQ(floats(to, 16), (std::vector<float>{a, b, a, b, a, a, b, b, a, b, a, b, a, b, 0, 0}));
  EXPECT_EQ(nvshmemx_half_g_on_stream(from + 1, previous, stream), b);
}

TEST_F(Pe, EveryScopeTakesStrides) {
  const short* const from = symmetric<short>({1, 2, 3, 4, 5, 6, 7});
  short* const to = zeroed<short>(18);
  nvshmem_short_iput(to, from, 2, 3, 2, next);
  nvshmemx_iput16_on_stream(to + 3, from, 2, 4, 2, next, stream);
  nvshmemx_short_iget_on_stream(to + 6, from, 2, 5, 2, next, stream);
  in_kernel(4, [&] {
    nvshmemx_short_iput_block(to + 9, from, 2, 6, 2, next);
    nvshmemx_iget16_warp(to + 12, from, 2, 2, 2, next);
    if (threadIdx.x == 0) nvshmem_short_iget(to + 15, from, 2, 1, 2, next);
    nvshmem_quiet();
  });
  end_stream();
  EXPECT_EQ(floats(to, 18), (std::vector<float>{1, 0, 4, 1, 0, 5, 1, 0, 6, 1, 0, 7, 1, 0, 3, 1, 0, 2}));
}

TEST_F(Pe, AStreamTakesNegativeStrides) {
  const int* const from = symmetric<int>({1, 2, 3});
  int* const to = zeroed<int>(6);
  nvshmemx_int_iput_on_stream(to + 2, from, -1, 1, 3, next, stream);
  nvshmemx_int_iget_on_stream(to + 3, from + 2, 2, -2, 2, next, stream);
  end_stream();
  EXPECT_EQ(floats(to, 6), (std::vector<float>{3, 2, 1, 3, 0, 1}));
}

TEST_F(Pe, AGraphIsInstantiatedInEitherOfCudasForms) {
  auto* const signal = zeroed<uint64_t>();
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  nvshmemx_signal_op_on_stream(signal, 1, NVSHMEM_SIGNAL_ADD, next, stream);
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphExec_t executables[2] = {};
  ASSERT_EQ(cudaGraphInstantiate(&executables[0], graph, 0), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&executables[1], graph, nullptr, nullptr, 0), cudaSuccess);
  for (cudaGraphExec_t executable : executables) cudaGraphLaunch(executable, stream);
  end_stream();
  EXPECT_EQ(*signal, 2U);
  for (cudaGraphExec_t executable : executables) cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

TEST_F(Pe, SignalsFromEverySideAddUp) {
  auto* const signal = zeroed<uint64_t>();
  const int* const from = symmetric<int>({me + 1});
  int* const to = zeroed<int>(2);
  nvshmemx_signal_op(signal, 1, NVSHMEM_SIGNAL_ADD, next);
  nvshmem_quiet();
  nvshmemx_signal_op_on_stream(signal, 2, NVSHMEM_SIGNAL_ADD, next, stream);
  nvshmemx_int_put_signal_on_stream(to, from, 1, signal, 4, NVSHMEM_SIGNAL_ADD, next, stream);
  in_kernel(2, [&] {
    nvshmemx_signal_op(signal, 8, NVSHMEM_SIGNAL_ADD, next);
    nvshmemx_putmem_signal_nbi_warp(to + 1, from, sizeof(int), signal, 32, NVSHMEM_SIGNAL_ADD, next);
    EXPECT_EQ(nvshmem_signal_wait_until(signal, NVSHMEM_CMP_GE, 55), 55U);
  });
  EXPECT_EQ(floats(to, 2), std::vector<float>(2, static_cast<float>(previous + 1)));
  EXPECT_EQ(nvshmem_signal_fetch(signal), 55U);
  end_stream();
}

TEST_F(Pe, AStreamWaitsForSignedWords) {
  short* const words = zeroed<short>(3);
  short bounds[] = {0, 0, -4};
  const int ignored[] = {0, 1, 0};
  nvshmemx_short_wait_until_all_vector_on_stream(words, 3, ignored, NVSHMEM_CMP_LT, bounds, stream);
  nvshmem_short_p(words, -1, me);
  nvshmem_short_p(words + 2, -4, me);
  nvshmem_barrier_all();
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  nvshmem_barrier_all();
  nvshmem_short_p(words + 2, -5, next);
  nvshmem_quiet();
  end_stream();
  in_kernel(1, [&] {
    std::size_t found[3];
    EXPECT_EQ(nvshmem_short_test_all(words, 3, ignored, NVSHMEM_CMP_LE, -1), 1);
    EXPECT_EQ(nvshmem_short_test_any(words, 3, nullptr, NVSHMEM_CMP_GE, 0), 1U);
    EXPECT_EQ(nvshmem_short_test_some_vector(words, 3, found, nullptr, NVSHMEM_CMP_NE, bounds), 2U);
  });
}

TEST_F(Pe, AtomicsOfHostsAndKernelsAddUp) {
  long* const count = zeroed<long>();
  nvshmem_long_atomic_inc(count, 0);
  in_kernel(5, [&] { nvshmem_long_atomic_fetch_add(count, 2, 0); });
  nvshmem_barrier_all();
  EXPECT_EQ(nvshmem_long_atomic_fetch(count, 0), 11 * pes);
}

TEST_F(Pe, EveryScopeReducesNarrowTypes) {
  const auto* const halves = symmetric<half>({1.5, me});
  const auto* const bfloats = symmetric(std::vector<nv_bfloat16>(pes, 0x1p100));
  const auto* const bytes = symmetric<int8_t>({static_cast<int8_t>(1 - me)});
  auto* const half_results = zeroed<half>(6);
  auto* const bfloat_results = zeroed<nv_bfloat16>(3);
  auto* const byte_results = zeroed<int8_t>(3);
  nvshmem_half_sum_reduce(NVSHMEM_TEAM_WORLD, half_results, halves, 2);
  nvshmem_bfloat16_sum_reducescatter(NVSHMEM_TEAM_WORLD, bfloat_results, bfloats, 1);
  nvshmem_int8_min_reduce(NVSHMEM_TEAM_WORLD, byte_results, bytes, 1);
  in_kernel(3, [&] {
    nvshmemx_half_sum_reduce_block(NVSHMEM_TEAM_WORLD, half_results + 2, halves, 2);
    nvshmemx_bfloat16_sum_reducescatter_block(NVSHMEM_TEAM_WORLD, bfloat_results + 1, bfloats, 1);
    nvshmemx_int8_min_reduce_block(NVSHMEM_TEAM_WORLD, byte_results + 1, bytes, 1);
  });
  nvshmemx_half_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, half_results + 4, halves, 2, stream);
  nvshmemx_bfloat16_sum_reducescatter_on_stream(NVSHMEM_TEAM_WORLD, bfloat_results + 2, bfloats, 1, stream);
  nvshmemx_int8_min_reduce_on_stream(NVSHMEM_TEAM_WORLD, byte_results + 2, bytes, 1, stream);
  end_stream();
  const auto n = static_cast<float>(pes);
  for (std::size_t scope = 0; scope < 3; ++scope) {
    EXPECT_EQ(floats(half_results + 2 * scope, 2), (std::vector{1.5F * n, n * (n - 1) / 2})) << scope;
    EXPECT_EQ(bfloat_results[scope], 0x1p100F * n) << scope;
    EXPECT_EQ(byte_results[scope], 2 - pes) << scope;
  }
}

TEST_F(Pe, MaxlocGivesATieToTheLowerLocation) {
  double2* const pairs = symmetric<double2>({{me == 0 ? 1.0 : 2.0, 100.0 - me}, {}});
  in_kernel(2, [&] { nvshmemx_double2_maxloc_reduce_block(NVSHMEM_TEAM_WORLD, pairs + 1, pairs, 1); });
  EXPECT_EQ(pairs[1].y, 101 - pes);
}

TEST_F(Pe, PredefinedTeamsFollowTheMachines) {
  const std::vector<int> node = members_of(NVSHMEMX_TEAM_NODE);
  for (int pe = 0; pe < pes; ++pe) {
    const bool is_near = nvshmem_team_translate_pe(NVSHMEM_TEAM_WORLD, pe, NVSHMEM_TEAM_SHARED) >= 0;
    EXPECT_EQ(std::count(node.begin(), node.end(), pe), is_near ? 1 : 0);
  }
  const int* const rank = symmetric<int>({nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE)});
  std::vector<int> same_rank;
  for (int pe = 0; pe < pes; ++pe) {
    if (nvshmem_int_g(rank, pe) == *rank) same_rank.push_back(pe);
  }
  EXPECT_EQ(members_of(NVSHMEMX_TEAM_SAME_MYPE_NODE), same_rank);
  EXPECT_EQ(nvshmem_team_n_pes(NVSHMEM_TEAM_INVALID), -1);
  EXPECT_EQ(nvshmemx_mc_ptr(NVSHMEM_TEAM_WORLD, rank), nullptr);
}

TEST_F(Pe, OnlyASymmetricAddressHasAPointer) {
  int* const word = zeroed<int>();
  const auto check = [&] {
    EXPECT_EQ(nvshmem_ptr(word, me), word);
    EXPECT_EQ(nvshmem_ptr(&word, me), nullptr);
  };
  check();
  in_kernel(1, check);
}

TEST_F(Pe, AnyPesJoinATeamByItsId) {
  std::vector<int> wanted;
  for (const int pe : {4, 0, 3, 1}) {
    if (pe < pes) wanted.push_back(pe);
  }
  auto* const id = zeroed<nvshmemx_team_uniqueid_t>();
  EXPECT_EQ(nvshmemx_team_get_uniqueid(id), NVSHMEMX_SUCCESS);
  nvshmem_barrier_all();
  nvshmem_team_config_t config = NVSHMEM_TEAM_CONFIG_INITIALIZER;
  config.uniqueid = nvshmem_uint64_g(id, 0);
  const auto size = static_cast<int>(wanted.size());
  const auto index = static_cast<int>(std::find(wanted.begin(), wanted.end(), me) - wanted.begin());
  for (int round = 0; round < 3; ++round) {
    nvshmem_team_t team = NVSHMEM_TEAM_INVALID;
    nvshmem_team_t child = NVSHMEM_TEAM_INVALID;
    if (index < size) {
      ASSERT_EQ(nvshmemx_team_init(&team, &config, NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID, size, index), NVSHMEMX_SUCCESS);
      ASSERT_EQ(nvshmem_team_split_strided(team, 0, 1, size, nullptr, 0, &child), NVSHMEMX_SUCCESS);
    }
    EXPECT_EQ(members_of(team), index < size ? wanted : std::vector<int>());
    nvshmem_team_destroy(team);
    EXPECT_EQ(members_of(child), index < size ? wanted : std::vector<int>());
    nvshmem_team_destroy(child);
  }
}

__global__ void count_blocks(unsigned* count) { atomicAdd(count, 1); }

TEST_F(Pe, ACollectiveLaunchTakesNoMoreBlocksThanCanRun) {
  auto* count = zeroed<unsigned>();
  void* arguments[] = {static_cast<void*>(&count)};
  int most = 0;
  ASSERT_EQ(nvshmemx_collective_launch_query_gridsize(count_blocks, 1, arguments, 0, &most), NVSHMEMX_SUCCESS);
  EXPECT_EQ(nvshmemx_collective_launch(count_blocks, most + 1, 1, arguments, 0, stream),
            NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED);
  EXPECT_EQ(nvshmemx_collective_launch(count_blocks, 0, 1, arguments, 0, stream), NVSHMEMX_SUCCESS);
  end_stream();
  EXPECT_EQ(*count, static_cast<unsigned>(most));
}

TEST_F(Pe, InitsNestAndBadAttributesAreRefused) {
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  EXPECT_EQ(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes), NVSHMEMX_ERROR_INVALID_VALUE);
  EXPECT_EQ(nvshmemx_hostlib_init_attr(0, &attributes), NVSHMEMX_SUCCESS);
  nvshmem_finalize();
  EXPECT_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_IS_INITIALIZED);
}

TEST_F(Pe, TheThreadLevelRisesOnlyOnRequest) {
  int level = -1;
  nvshmem_query_thread(&level);
  EXPECT_EQ(level, NVSHMEM_THREAD_SERIALIZED);
  nvshmem_init_thread(NVSHMEM_THREAD_MULTIPLE, &level);
  nvshmem_finalize();
  EXPECT_EQ(level, NVSHMEM_THREAD_MULTIPLE);
}

TEST(DISABLED_Scenario, JoinsByAnId) {
  nvshmem_finalize();
  ASSERT_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_NOT_INITIALIZED);
  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  nvshmemx_get_uniqueid(&id);
  nvshmemx_set_attr_uniqueid_args(0, 1, &id, &attributes);
  attributes.args.cuda_device_id = 3;
  ASSERT_EQ(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes), NVSHMEMX_SUCCESS);
  int device = 0;
  cudaGetDevice(&device);
  EXPECT_EQ(device, 3);
  EXPECT_EQ(nvshmem_team_n_pes(NVSHMEMX_TEAM_NODE), 1);
}

TEST(DISABLED_Scenario, Allocates600M) { EXPECT_NE(nvshmem_malloc(600 << 20), nullptr); }

TEST(DISABLED_Scenario, MapsItsPeer) { EXPECT_NE(nvshmem_ptr(nvshmem_malloc(1), 1 - nvshmem_my_pe()), nullptr); }

TEST(DISABLED_Scenario, ExitsFromAKernel) {
  if (nvshmem_my_pe() == 1) in_kernel(2, [] { nvshmem_global_exit(7); });
  pause();
}

TEST(DISABLED_Scenario, JoinsWithOneIndex) {
  nvshmem_team_config_t config{0, 0, 5};
  nvshmem_team_t team = NVSHMEM_TEAM_INVALID;
  EXPECT_EQ(nvshmemx_team_init(&team, &config, NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID, 2, 0), NVSHMEMX_SUCCESS);
}

TEST(DISABLED_Scenario, StridesOutOfTheHeap) {
  auto* const words = static_cast<int*>(nvshmem_malloc(64));
  nvshmemx_int_iput_on_stream(words, words, 1 << 30, 1, 2, 0, nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  nvshmem_init();
  if (nvshmem_my_pe() != 0) GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  nvshmem_finalize();
  return status;
}
