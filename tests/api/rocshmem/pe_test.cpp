// Each family of rocSHMEM's calls. Those that the host and a kernel both have run on each side in turn.

#include "api/rocshmem/pe.hpp"

#include <functional>
#include <numeric>
#include <railyard/counters.hpp>

namespace railyard::test {
namespace {

class EitherSide : public Pe, public testing::WithParamInterface<bool> {
 protected:
  static void on_side(const std::function<void()>& body) { GetParam() ? in_kernel(1, 1, body) : body(); }
};

TEST_P(EitherSide, TransfersCountElementsOrBytes) {
  auto* const box = zeroed<short>(8);
  on_side([&] {
    const short mine[] = {static_cast<short>(me + 1), 7, 8};
    rocshmem_short_put(box, mine, 2, next);
    rocshmem_putmem_nbi(box + 3, mine, sizeof(short), next);
    rocshmem_ctx_short_p(ROCSHMEM_CTX_DEFAULT, box + 5, -3, next);
    rocshmem_putmem(nullptr, nullptr, 0, next);
    rocshmem_barrier_all();
    const auto from_previous = static_cast<short>(previous + 1);
    EXPECT_EQ(std::vector(box, box + 6), (std::vector<short>{from_previous, 7, 0, from_previous, 0, -3}));

    std::vector<short> got(4, -1);
    rocshmem_short_get_nbi(got.data(), box, 2, next);
    rocshmem_getmem(&got[2], box + 5, sizeof(short), next);
    rocshmem_pe_quiet(&next, 1);
    EXPECT_EQ(got, (std::vector<short>{mine[0], 7, -3, -1}));
    EXPECT_EQ(rocshmem_short_g(box + 1, next), 7);
    if (const auto* const mapped = static_cast<short*>(rocshmem_ptr(box, next))) {
      EXPECT_EQ(*mapped, mine[0]);
    }
    EXPECT_EQ(rocshmem_ptr(box, me), box);
  });
}

TEST_P(EitherSide, EachAtomicDoesWhatItsNameSays) {
  auto* const word = zeroed<unsigned>();
  auto* const real = zeroed<double>();
  on_side([&] {
    using Update = void (*)(unsigned*, unsigned, int);
    using Fetching = unsigned (*)(unsigned*, unsigned, int);
    const std::tuple<Update, Fetching, unsigned> from_12_and_10[] = {
        {rocshmem_uint_atomic_set, rocshmem_uint_atomic_swap, 10},
        {rocshmem_uint_atomic_add, rocshmem_uint_atomic_fetch_add, 22},
        {rocshmem_uint_atomic_and, rocshmem_uint_atomic_fetch_and, 8},
        {rocshmem_uint_atomic_or, rocshmem_uint_atomic_fetch_or, 14},
        {rocshmem_uint_atomic_xor, rocshmem_uint_atomic_fetch_xor, 6}};
    rocshmem_uint_atomic_swap(word, 12, next);
    for (const auto& [update, fetching, result] : from_12_and_10) {
      update(word, 10, next);
      rocshmem_quiet();
      EXPECT_EQ(rocshmem_uint_atomic_swap(word, 12, next), result);
      EXPECT_EQ(fetching(word, 10, next), 12U);
      EXPECT_EQ(rocshmem_uint_atomic_compare_swap(word, result, 12, next), result);
    }
    EXPECT_EQ(rocshmem_uint_atomic_fetch_inc(word, next), 12U);
    rocshmem_uint_atomic_inc(word, next);
    rocshmem_double_atomic_add(real, 0.5, 0);
    rocshmem_barrier_all();
    EXPECT_EQ(rocshmem_uint_atomic_fetch(word, next), 14U);
    EXPECT_EQ(rocshmem_double_atomic_fetch(real, 0), 0.5 * pes);
  });
}

TEST_P(EitherSide, ASignalOrAFenceBringsItsData) {
  auto* const box = zeroed<long>(3);
  auto* const signals = zeroed<std::uint64_t>(2);
  on_side([&] {
    const long mine = me + 10;
    rocshmem_long_put_signal(box, &mine, 1, signals, 5, ROCSHMEM_SIGNAL_SET, next);
    rocshmem_fence(next);
    rocshmem_putmem_signal_nbi(box + 1, &mine, sizeof mine, signals, 2, ROCSHMEM_SIGNAL_ADD, next);
    rocshmem_long_p(box + 2, mine, next);
    rocshmem_fence();
    rocshmem_uint64_p(signals + 1, 1, next);
    while (rocshmem_signal_fetch(signals) != 7) continue;
    rocshmem_uint64_wait_until(signals + 1, ROCSHMEM_CMP_GT, 0);
    EXPECT_EQ(std::vector(box, box + 3), std::vector<long>(3, previous + 10));
    rocshmem_quiet();
  });
}

TEST_P(EitherSide, WaitsAndTests) {
  int* const flags = zeroed<int>(3);
  on_side([&] {
    int sent[] = {-1, 0, 4};
    const int but_second[] = {0, 1, 0};
    rocshmem_int_put(flags, sent, 3, next);
    rocshmem_int_wait_until_all(flags, 3, but_second, ROCSHMEM_CMP_NE, 0);
    rocshmem_int_wait_until_all_vector(flags, 3, nullptr, ROCSHMEM_CMP_EQ, sent);
    EXPECT_EQ(rocshmem_int_wait_until_any(flags, 3, nullptr, ROCSHMEM_CMP_LT, 0), 0U);
    int references[] = {9, 9, 4};
    EXPECT_EQ(rocshmem_int_wait_until_any_vector(flags, 3, nullptr, ROCSHMEM_CMP_GE, references), 2U);
    std::size_t indices[3] = {};
    EXPECT_EQ(rocshmem_int_wait_until_some(flags, 3, indices, nullptr, ROCSHMEM_CMP_LE, 0), 2U);
    EXPECT_EQ(rocshmem_int_wait_until_some_vector(flags, 3, indices, but_second, ROCSHMEM_CMP_EQ, references), 1U);
    EXPECT_EQ(indices[0], 2U);
    EXPECT_EQ(rocshmem_int_test(flags, ROCSHMEM_CMP_EQ, -1), 1);
    EXPECT_EQ(rocshmem_int_test(flags, ROCSHMEM_CMP_GT, 0), 0);
  });
}

TEST_P(EitherSide, TeamsNumberTheirPes) {
  rocshmem_team_t evens = nullptr;
  rocshmem_team_t row = nullptr;
  rocshmem_team_t column = nullptr;
  ASSERT_EQ(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 2, (pes + 1) / 2, nullptr, 0, &evens), 0);
  ASSERT_EQ(rocshmem_team_split_2d(ROCSHMEM_TEAM_WORLD, 2, nullptr, 0, &row, nullptr, 0, &column), 0);
  on_side([&] {
    EXPECT_EQ(rocshmem_my_pe(), me);
    EXPECT_EQ(rocshmem_ctx_n_pes(ROCSHMEM_CTX_DEFAULT), pes);
    EXPECT_EQ(evens == ROCSHMEM_TEAM_INVALID, me % 2 == 1);
    EXPECT_EQ(rocshmem_team_n_pes(evens), me % 2 == 0 ? (pes + 1) / 2 : -1);
    EXPECT_EQ(rocshmem_team_my_pe(row), me % 2);
    EXPECT_EQ(rocshmem_team_translate_pe(column, me / 2, ROCSHMEM_TEAM_WORLD), me);
    EXPECT_EQ(rocshmem_team_translate_pe(ROCSHMEM_TEAM_SHARED, rocshmem_team_my_pe(ROCSHMEM_TEAM_SHARED), row), me % 2);
    rocshmem_ctx_barrier(ROCSHMEM_CTX_DEFAULT, row);
    rocshmem_ctx_sync(ROCSHMEM_CTX_DEFAULT, column);
    rocshmem_sync_all();
  });
  rocshmem_barrier(evens);
  for (rocshmem_team_t team : {evens, row, column, ROCSHMEM_TEAM_WORLD}) rocshmem_team_destroy(team);
}

INSTANTIATE_TEST_SUITE_P(Rocshmem, EitherSide, testing::Bool(),
                         [](const auto& test) { return test.param ? "Kernel" : "Host"; });

TEST_F(Pe, BuffersPastTheLimitStillRegisterAndWork) {
  constexpr std::size_t kInts = 2048;
  constexpr std::size_t kBuffers = 65;
  std::vector<int> all(kBuffers * kInts, me + 1);
  for (std::size_t at = 0; at < all.size(); at += kInts) {
    ASSERT_EQ(rocshmem_buffer_register(&all[at], kInts * sizeof(int)), ROCSHMEM_SUCCESS);
  }
  for (const auto& [index, operations] : {std::pair<std::size_t, unsigned>{kBuffers - 2, 1}, {kBuffers - 1, 4}}) {
    int* const box = zeroed<int>(kInts);
    const std::uint64_t before = route_counters(next).puts;
    in_kernel(1, 3, [&, source = &all[index * kInts]] { rocshmem_int_put_wg(box, source, kInts, next); });
    rocshmem_barrier_all();
    EXPECT_EQ(route_counters(next).puts - before, rocshmem_ptr(box, next) != nullptr ? 0 : operations);
    EXPECT_EQ(std::count(box, box + kInts, previous + 1), kInts);
  }
  int* const gathered = zeroed<int>(pes * kInts);
  in_kernel(1, 3, [&] {
    rocshmem_ctx_int_fcollect_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, gathered, all.data(), kInts);
    if (threadIdx.x == 0) std::fill_n(all.data(), kInts, 0);  // the source is the kernel's again
  });
  for (int pe = 0; pe < pes; ++pe) EXPECT_EQ(std::count(gathered, gathered + pes * kInts, pe + 1), kInts);
  rocshmem_buffer_unregister_all();
}

TEST_F(Pe, AKernelsCollectivesTakeASourceOutsideTheHeap) {
  std::vector<int> source(pes);
  std::iota(source.begin(), source.end(), me);
  ASSERT_EQ(rocshmem_buffer_register(source.data(), pes * sizeof(int)), ROCSHMEM_SUCCESS);
  int* const exchanged = zeroed<int>(pes);
  int* const gathered = zeroed<int>(pes);
  int* const largest = zeroed<int>(pes);
  in_kernel(1, 3, [&] {
    rocshmem_ctx_int_alltoall_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, exchanged, source.data(), 1);
    rocshmem_ctx_int_fcollect_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, gathered, source.data(), 1);
    rocshmem_ctx_int_max_reduce_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, largest, source.data(), pes);
  });
  for (int pe = 0; pe < pes; ++pe) {
    EXPECT_EQ(exchanged[pe], pe + me);
    EXPECT_EQ(gathered[pe], pe);
    EXPECT_EQ(largest[pe], pe + pes - 1);
  }
  EXPECT_EQ(rocshmem_buffer_unregister(source.data()), ROCSHMEM_SUCCESS);
}

using Host = Pe;

TEST_F(Host, CollectivesOnTeamsAndActiveSets) {
  int* const from = zeroed<int>(pes);
  int* const to = zeroed<int>(5);
  std::fill_n(from, pes, me + 1);
  rocshmem_ctx_t context = ROCSHMEM_CTX_INVALID;
  ASSERT_EQ(rocshmem_ctx_create(0, &context), 0);
  EXPECT_TRUE(context != ROCSHMEM_CTX_INVALID && context != ROCSHMEM_CTX_DEFAULT);
  rocshmem_ctx_int_broadcast(context, ROCSHMEM_TEAM_WORLD, to, from, 1, pes - 1);
  rocshmem_ctx_int_broadcast(context, to + 1, from, 1, 0, 0, 0, pes, nullptr);
  rocshmem_ctx_int_sum_reduce(context, ROCSHMEM_TEAM_WORLD, to + 2, from, 1);
  rocshmem_ctx_int_max_to_all(context, to + 3, from, 1, 0, 0, pes, nullptr, nullptr);
  rocshmem_ctx_int_min_reduce_scatter(context, ROCSHMEM_TEAM_WORLD, to + 4, from, 1);
  EXPECT_EQ(std::vector(to, to + 5), (std::vector{pes, me == 0 ? 0 : 1, pes * (pes + 1) / 2, pes, 1}));
  rocshmem_ctx_destroy(context);
}

TEST_F(Host, CollectivesTakeMemoryOutsideTheHeap) {
  std::vector<long> mine(70);
  std::vector<long> expected(mine.size());
  std::vector<long> sums(mine.size());
  for (int i = 0; i < 70; ++i) {
    mine[i] = i + me;
    expected[i] = i * pes + pes * (pes - 1) / 2;
  }
  rocshmem_ctx_long_sum_to_all(ROCSHMEM_CTX_DEFAULT, sums.data(), mine.data(), 70, 0, 0, pes, nullptr, nullptr);
  EXPECT_EQ(sums, expected);
  rocshmem_ctx_long_broadcast(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, sums.data(), mine.data(), 69, pes - 1);
  std::iota(expected.begin(), expected.end() - 1, pes - 1);
  EXPECT_EQ(sums, expected);
}

TEST_F(Host, UnequalRequestsAllGetTheLargest) {
  const char* const first = zeroed<char>(1000 * (me + 1));
  EXPECT_GE(std::abs(zeroed<char>(1000) - first), 1000 * pes);
}

TEST_F(Host, OperationsKeepTheirStreamsOrder) {
  auto* const from = zeroed<long>(pes);
  auto* const to = zeroed<long>(5 + pes);
  auto* const signal = zeroed<std::uint64_t>();
  hipStream_t stream = nullptr;
  ASSERT_EQ(hipStreamCreate(&stream), hipSuccess);
  const auto fill = [=, this] { std::fill_n(from, pes, me + 1); };
  hipLaunchKernelGGL(run_body, 1, 1, 0, stream, fill);
  rocshmem_sync_all_on_stream(stream);
  rocshmem_getmem_on_stream(to, from, sizeof *to, next, stream);
  rocshmem_putmem_signal_on_stream(to + 1, to, sizeof *to, signal, 3, ROCSHMEM_SIGNAL_ADD, next, stream);
  rocshmem_signal_wait_until_on_stream(signal, ROCSHMEM_CMP_EQ, 3, stream);
  rocshmem_putmem_on_stream(to + 2, to + 1, sizeof *to, next, stream);
  rocshmem_quiet_on_stream(stream);
  rocshmem_broadcastmem_on_stream(ROCSHMEM_TEAM_WORLD, to + 3, from, sizeof *to, pes - 1, stream);
  rocshmem_ctx_long_sum_reduce_on_stream(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, to + 4, from, 1, stream);
  rocshmem_alltoallmem_on_stream(ROCSHMEM_TEAM_WORLD, to + 5, from, sizeof *to, stream);
  rocshmem_barrier_on_stream(ROCSHMEM_TEAM_WORLD, stream);
  rocshmem_barrier_all_on_stream(stream);
  ASSERT_EQ(hipStreamSynchronize(stream), hipSuccess);
  std::vector<long> expected{next + 1, me + 1, previous + 1, pes, pes * (pes + 1) / 2};
  for (int pe = 0; pe < pes; ++pe) expected.push_back(pe + 1);
  EXPECT_EQ(std::vector(to, to + 5 + pes), expected);
  EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
}

TEST_F(Host, CapturedCollectivesCanBeReplayed) {
  constexpr int kCount = 20'001;  // too large for one step, unlike the broadcast
  auto* const from = zeroed<long>(kCount);
  auto* const to = zeroed<long>(kCount + 1);
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  ASSERT_EQ(hipStreamCreate(&stream), hipSuccess);
  ASSERT_EQ(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal), hipSuccess);
  rocshmem_ctx_long_sum_reduce_on_stream(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, to, from, kCount, stream);
  rocshmem_broadcastmem_on_stream(ROCSHMEM_TEAM_WORLD, to + kCount, from, sizeof *to, 0, stream);
  ASSERT_EQ(hipStreamEndCapture(stream, &graph), hipSuccess);
  ASSERT_EQ(hipGraphInstantiateWithFlags(&executable, graph, 0), hipSuccess);
  for (int round = 1; round <= 3; ++round) {
    std::fill_n(from, kCount, round * (me + 1));
    ASSERT_EQ(hipGraphLaunch(executable, stream), hipSuccess);
    ASSERT_EQ(hipStreamSynchronize(stream), hipSuccess);
    EXPECT_EQ(std::count(to, to + kCount, round * pes * (pes + 1) / 2), kCount);
    EXPECT_EQ(to[kCount], round);
  }
  EXPECT_EQ(hipGraphExecDestroy(executable), hipSuccess);
  EXPECT_EQ(hipGraphDestroy(graph), hipSuccess);
  EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
}

TEST_F(Host, MemoryAndBuffers) {
  auto* const dirty = static_cast<char*>(rocshmem_align(4096, 100));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(dirty) % 4096, 0U);
  std::memset(dirty, 1, 100);
  EXPECT_EQ(rocshmem_buffer_register_symmetric(dirty, 100), dirty);
  EXPECT_EQ(rocshmem_buffer_unregister_symmetric(dirty), ROCSHMEM_SUCCESS);
  rocshmem_free(dirty);
  const char* const clean = zeroed<char>(8192);
  EXPECT_EQ(std::count(clean, clean + 8192, 0), 8192);
  EXPECT_EQ(rocshmem_malloc(0), nullptr);
  EXPECT_EQ(rocshmem_calloc(SIZE_MAX / 2, 4), nullptr);

  char buffer[64];
  EXPECT_EQ(rocshmem_ptr(buffer, me), nullptr);
  EXPECT_EQ(rocshmem_buffer_register(buffer + 16, 16), ROCSHMEM_SUCCESS);
  EXPECT_EQ(rocshmem_buffer_register(buffer, 17), ROCSHMEM_ERROR);
  EXPECT_EQ(rocshmem_buffer_register(buffer, 16), ROCSHMEM_SUCCESS);
  EXPECT_EQ(rocshmem_buffer_register(buffer + 32, 0), ROCSHMEM_ERROR);
  EXPECT_EQ(rocshmem_buffer_unregister(buffer), ROCSHMEM_SUCCESS);
  rocshmem_buffer_unregister_all();
  EXPECT_EQ(rocshmem_buffer_unregister(buffer + 16), ROCSHMEM_ERROR);
}

using Groups = Pe;

TEST_F(Groups, ManyBlocksMakeContextsOfATeam) {
  constexpr int kBlocks = 144;
  rocshmem_team_t reversed = nullptr;
  ASSERT_EQ(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, pes - 1, -1, pes, nullptr, 0, &reversed), 0);
  auto* const counter = zeroed<long>();
  in_kernel(kBlocks, 2, [&] {
    __shared__ rocshmem_ctx_t shared;
    rocshmem_ctx_t own;
    EXPECT_NE(rocshmem_wg_team_create_ctx(ROCSHMEM_TEAM_INVALID, 0, &own), 0);
    EXPECT_EQ(rocshmem_wg_team_create_ctx(reversed, 0, &shared) + rocshmem_wg_ctx_create(0, &own), 0);
    EXPECT_EQ(rocshmem_ctx_my_pe(shared), pes - 1 - me);
    rocshmem_ctx_long_atomic_inc(shared, counter, 0);
    rocshmem_ctx_long_atomic_inc(threadIdx.x == 0 ? own : rocshmem_ctx_array[blockIdx.x], counter, pes - 1);
    rocshmem_wg_ctx_destroy(&shared);
    rocshmem_wg_ctx_destroy(&own);
  });
  rocshmem_barrier_all();
  EXPECT_EQ(*counter, me == pes - 1 ? 4 * kBlocks * pes : 0);
  rocshmem_team_destroy(reversed);
}

TEST_F(Groups, TransferAndSignalOnce) {
  constexpr int kCount = 300;
  int* const from = zeroed<int>(kCount);
  int* const to = zeroed<int>(6 * kCount);
  auto* const signal = zeroed<std::uint64_t>();
  std::fill_n(from, kCount, me + 1);
  in_kernel(1, 128, [&] {
    const unsigned wave = threadIdx.x / warpSize;
    rocshmem_barrier_all_wg();
    rocshmem_int_put_signal_nbi_wave(to + wave * kCount, from, kCount, signal, 1, ROCSHMEM_SIGNAL_ADD, next);
    rocshmem_putmem_signal_wg(to + 2 * kCount, from, kCount * sizeof(int), signal, 10, ROCSHMEM_SIGNAL_ADD, next);
    while (rocshmem_signal_fetch_wg(signal) != 12) continue;
    EXPECT_EQ(rocshmem_signal_fetch_wave(signal), 12U);
    rocshmem_int_get_wg(to + 3 * kCount, from, kCount, previous);
    if (wave == 0) rocshmem_getmem_nbi_wave(to + 4 * kCount, from, kCount * sizeof(int), previous);
    if (wave == 1) rocshmem_int_put_wave(to + 5 * kCount, from, kCount, next);
    rocshmem_wg_barrier_all();
  });
  EXPECT_EQ(std::count(to, to + 6 * kCount, previous + 1), 6 * kCount);
}

TEST_F(Groups, AllThreadsFetchTheSameSignal) {
  constexpr unsigned kThreads = 70;
  constexpr unsigned kRounds = 8;
  auto* const signals = zeroed<std::uint64_t>(kRounds);
  std::iota(signals, signals + kRounds, 1);
  in_kernel(1, kThreads, [&] {
    for (unsigned round = 0; round < kRounds; ++round) EXPECT_EQ(rocshmem_signal_fetch_wg(signals + round), round + 1);
  });
}

TEST_F(Groups, ASystemFenceOrdersPutsToAMappedPe) {
  int* const words = zeroed<int>(2);
  const bool is_mapped = rocshmem_ptr(words, next) != nullptr;
  in_kernel(1, 1, [&] {
    for (int round = 1; round <= 30; ++round) {
      rocshmem_int_p(words, round, next);
      is_mapped ? rocshmem_threadfence_system() : rocshmem_fence();
      rocshmem_int_p(words + 1, round, next);
      rocshmem_int_wait_until(words + 1, ROCSHMEM_CMP_GE, round);
      EXPECT_EQ(words[0], round);
      rocshmem_barrier_all();
    }
  });
}

TEST_F(Groups, MoveDataAmongATeam) {
  int* const from = zeroed<int>(pes);
  int* const to = zeroed<int>(3 * pes + 3);
  std::vector<std::size_t> ones(pes, 1);
  std::vector<std::size_t> forwards;
  std::vector<int> expected(3 * pes);
  for (int pe = 0; pe < pes; ++pe) {
    forwards.push_back(pe);
    from[pe] = 10 * me + pe + 1;
    expected[pe] = expected[3 * pes - 1 - pe] = 10 * pe + me + 1;
    expected[pes + pe] = 10 * pe + 1;
  }
  const std::vector backwards(forwards.rbegin(), forwards.rend());
  expected.insert(expected.end(), {1, 1, me == 0 ? 0 : 1});
  in_kernel(1, 70, [&] {
    const rocshmem_ctx_t context = ROCSHMEM_CTX_DEFAULT;
    rocshmem_team_t world = ROCSHMEM_TEAM_WORLD;
    rocshmem_ctx_int_alltoall_wg(context, world, to, from, 1);
    if (threadIdx.x < warpSize) rocshmem_ctx_fcollectmem_wave(context, world, to + pes, from, sizeof(int));
    __syncthreads();
    rocshmem_int_alltoallv_wg(world, to + 2 * pes, ones.data(), backwards.data(), from, ones.data(), forwards.data());
    if (threadIdx.x >= warpSize) rocshmem_ctx_int_broadcast_wave(context, world, to + 3 * pes, from, 1, 0);
    __syncthreads();
    rocshmem_ctx_int_broadcast_wg(context, world, to + 3 * pes + 1, from, 1, 0);
    rocshmem_ctx_int_wg_broadcast(context, world, to + 3 * pes + 2, from, 1, 0);
  });
  EXPECT_EQ(std::vector(to, to + expected.size()), expected);
}

class Reductions : public Pe {
 protected:
  template <class T>
  using Call = int (*)(rocshmem_ctx_t, rocshmem_team_t, T*, const T*, int);

  /// The numbers have both signs.
  template <class T, class Op>
  void expect_as(Op op, Call<T> call) {
    T* const words = zeroed<T>(1 + pes);
    const auto value_of = [](int pe) { return static_cast<T>(pe % 2 == 0 ? pe + 3 : -pe); };
    std::fill_n(words + 1, pes, value_of(me));
    in_kernel(1, 3, [&] { EXPECT_EQ(call(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, words, words + 1, 1), 0); });
    T expected = value_of(0);
    for (int pe = 1; pe < pes; ++pe) expected = op(expected, value_of(pe));
    EXPECT_EQ(*words, expected) << typeid(Op).name();
  }
};

TEST_F(Reductions, EachOperationWidthAndSpelling) {
  expect_as<float>(Sum(), rocshmem_ctx_float_sum_reduce_wg);
  expect_as<double>(Min(), rocshmem_ctx_double_min_reduce_wave);
  expect_as<short>(Min(), rocshmem_ctx_short_min_wg_reduce);
  expect_as<int>(Max(), rocshmem_ctx_int_max_reduce_scatter_wg);
  expect_as<short>(Product(), rocshmem_ctx_short_prod_reduce_scatter_wave);
  expect_as<long>(BitAnd(), rocshmem_ctx_long_and_reduce_wg);
  expect_as<long long>(BitOr(), rocshmem_ctx_longlong_or_reduce_wg);
  expect_as<int>(BitXor(), rocshmem_ctx_int_xor_reduce_wg);
  expect_as<std::int8_t>(Min(), rocshmem_ctx_int8_min_reduce_wg);
  expect_as<unsigned char>(Max(), rocshmem_ctx_uchar_max_reduce_scatter_wave);
  expect_as<std::size_t>(Max(), rocshmem_ctx_size_max_reduce_wg);
}

TEST_F(Reductions, OfBytesLeaveTheirNeighboursAlone) {
  constexpr int kCount = 1001;
  auto* const bytes = zeroed<std::int8_t>(3 * kCount + 1);
  std::fill_n(bytes, kCount, static_cast<std::int8_t>(-me - 1));
  rocshmem_ctx_int8_min_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, bytes + kCount, bytes, kCount);
  rocshmem_ctx_int8_min_reduce_on_stream(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, bytes + 2 * kCount, bytes, kCount,
                                         nullptr);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(std::count(bytes + kCount, bytes + 3 * kCount + 1, -pes), 2 * kCount);
}

TEST_F(Pe, HalfTypesMoveCompareAndReduce) {
  auto* const halves = zeroed<__half>(4);
  auto* const bfloats = zeroed<__hip_bfloat16>(4);
  const auto half_of = [](int pe) { return __half(-0.5F - static_cast<float>(pe)); };
  bfloats[0] = __hip_bfloat16(1024.0F * static_cast<float>(me));
  in_kernel(1, 1, [&] {
    rocshmem_half_p(halves, half_of(me), next);
    rocshmem_half_wait_until(halves, ROCSHMEM_CMP_LT, __half(0.0F));
    rocshmem_ctx_half_sum_reduce_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, halves + 1, halves, 1);
    rocshmem_bfloat16_broadcast_wg(ROCSHMEM_TEAM_WORLD, bfloats + 1, bfloats, 1, pes - 1);
    rocshmem_bfloat16_get_wave(bfloats + 2, bfloats, 1, next);
  });
  rocshmem_ctx_bfloat16_sum_reduce(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, bfloats + 3, bfloats, 1);
  EXPECT_EQ(float{rocshmem_ctx_half_g(ROCSHMEM_CTX_DEFAULT, halves, next)}, float{half_of(me)});
  EXPECT_EQ(float{halves[1]}, -0.5 * pes * pes);
  EXPECT_EQ(float{bfloats[1]}, 1024 * (pes - 1));
  EXPECT_EQ(float{bfloats[2]}, 1024 * next);
  EXPECT_EQ(float{bfloats[3]}, 512 * pes * (pes - 1));
}

TEST_F(Pe, PagesOutsideTheHeapBecomeSymmetric) {
  constexpr std::size_t kBytes = 64 << 10;
  const std::unique_ptr<int, decltype(&std::free)> pages(static_cast<int*>(std::aligned_alloc(kBytes, kBytes)),
                                                         std::free);
  ASSERT_EQ(rocshmem_buffer_register_symmetric(pages.get(), kBytes), pages.get());
  rocshmem_int_p(pages.get(), me, next);
  rocshmem_barrier_all();
  EXPECT_EQ(*pages, previous);
  EXPECT_EQ(rocshmem_buffer_unregister_symmetric(pages.get()), ROCSHMEM_SUCCESS);
}

TEST_F(Pe, SignalsNeedNoDataAndCollectivesNoContext) {
  auto* const words = zeroed<std::uint64_t>(2 + 2 * pes);
  std::uint64_t* const blocks = words + 2;
  std::fill_n(blocks, pes, me);
  rocshmem_signal_set(words, 7, next);
  in_kernel(1, 1, [&] {
    rocshmem_fence(next);
    rocshmem_ctx_signal_add(ROCSHMEM_CTX_DEFAULT, words + 1, 2, 0);
    EXPECT_EQ(rocshmem_signal_wait_until(words, ROCSHMEM_CMP_NE, 0), 7);
    rocshmem_uint64_alltoall_wave(ROCSHMEM_TEAM_WORLD, blocks + pes, blocks, 1);
  });
  if (me == 0) rocshmem_signal_wait_until(words + 1, ROCSHMEM_CMP_EQ, 2 * pes);
  for (int pe = 0; pe < pes; ++pe) EXPECT_EQ(blocks[pes + pe], pe);
}

}  // namespace
}  // namespace railyard::test

int main(int argc, char** argv) {
  const int rank = rocshmem::rocshmem_my_pe();
  const int size = rocshmem::rocshmem_n_pes();
  rocshmem::rocshmem_init();
  if (rank != 0) GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  const bool launcher_agrees = rank == rocshmem::rocshmem_my_pe() && size == rocshmem::rocshmem_n_pes();
  const int status = RUN_ALL_TESTS();
  rocshmem::rocshmem_finalize();
  return launcher_agrees ? status : 1;
}
