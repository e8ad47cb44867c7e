#include <gmock/gmock.h>
#include <sys/resource.h>

#include <atomic>
#include <railyard/launch.hpp>
#include <set>
#include <thread>

#include "base/threads.hpp"
#include "gpu/accelerator.hpp"

namespace railyard {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class CpuExecutor : public testing::Test {
 protected:
  CpuExecutor() { accelerator->prepare({}, &kernel_status); }

  void run(const Grid& grid, std::function<void()> body) {
    cpu::launch(grid, std::move(body));
    accelerator->synchronize(grid.stream);
  }

  template <class Done>
  void wait_until(Done done) {
    detail::poll_until(&state, done);
  }

  detail::KernelStatus kernel_status{};
  detail::DeviceState state{.kernel_status = &kernel_status};
  std::atomic<unsigned> count = 0;
  std::unique_ptr<Accelerator> accelerator = make_accelerator();
};

TEST_F(CpuExecutor, RunsEveryThreadOfEveryBlockOnce) {
  std::vector<int> visits(2 * 3 * 4 * 5 * 3 * 2);
  run({{2, 3, 4}, {5, 3, 2}}, [&] {
    __syncthreads();
    const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    EXPECT_EQ(thread, Block::rank());
    ++visits.at(target::block_rank() * Block::size() + thread);
  });
  EXPECT_THAT(visits, Each(1));
}

TEST_F(CpuExecutor, SharedMemoryBelongsToOneBlock) {
  std::vector<unsigned> sums(6);
  run({6, 128, 128 * sizeof(unsigned)}, [&] {
    __shared__ unsigned base;
    auto* const parts = dynamic_shared<unsigned>();
    if (threadIdx.x == 127) base = blockIdx.x;
    __syncthreads();
    parts[threadIdx.x] = base + threadIdx.x;
    for (unsigned half = 64; half != 0; half /= 2) {
      __syncthreads();
      if (threadIdx.x < half) parts[threadIdx.x] += parts[threadIdx.x + half];
    }
    if (threadIdx.x == 0) sums[blockIdx.x] = parts[0];
  });
  for (unsigned block = 0; block < 6; ++block) EXPECT_EQ(sums[block], 128 * block + 127 * 64);
}

TEST_F(CpuExecutor, WavefrontsSyncApartAndTheLastMayBeShort) {
  std::vector<unsigned> arrived(3);
  run({1, 130}, [&] {
    for (unsigned round = 1; round <= Wave::index() + 1; ++round) {
      ++arrived[Wave::index()];
      Wave::sync();
      EXPECT_EQ(arrived[Wave::index()], round * Wave::size());
      Wave::sync();
    }
  });
  EXPECT_THAT(arrived, ElementsAre(64, 128, 6));
}

TEST_F(CpuExecutor, ThreadsThatNeverWaitShareOneStack) {
  std::set<void*> frames;
  run({1, 1024}, [&] { frames.insert(__builtin_frame_address(0)); });
  EXPECT_EQ(frames.size(), 1);
}

TEST_F(CpuExecutor, SyncsDoNotWaitForThreadsThatHaveEnded) {
  for (int launch = 0; launch < 2; ++launch) {
    run({2, 99}, [&]() noexcept {
      if (threadIdx.x % 3 == 1) return;
      if (threadIdx.x % 3 == 2) target::exit_thread();
      Wave::sync();
      __syncthreads();
      ++count;
    });
  }
  EXPECT_EQ(count, 4 * 33);
}

TEST_F(CpuExecutor, ThreadsOfABlockMayWaitOnLaterOnes) {
  run({1, 100}, [&] {
    wait_until([&] { return count == 99 - threadIdx.x; });
    ++count;
  });
  EXPECT_EQ(count, 100);
}

TEST_F(CpuExecutor, AWavefrontThatLoopsOverItsSyncLetsTheOthersRun) {
  for (const unsigned threads : {65, 128}) {
    count = 0;
    run({1, threads}, [&] {
      if (Wave::index() == 1) ++count;
      while (count == 0) Wave::sync();
    });
    EXPECT_EQ(count, threads - 64);
  }
}

TEST_F(CpuExecutor, AllResidentBlocksMayWaitOnEachOther) {
  EXPECT_EQ(cpu::resident_blocks({1, 1024}), 16);
  const auto blocks = static_cast<unsigned>(cpu::resident_blocks({1, 2}));
  EXPECT_EQ(blocks, 256);
  run({blocks, 2}, [&] {
    if (threadIdx.x == 0) {
      ++count;
      wait_until([&] { return count == blocks; });
    }
    __syncthreads();
  });
  EXPECT_EQ(count, blocks);
}

TEST_F(CpuExecutor, BlocksMaySpinOnEachOtherWithoutYielding) {
  run({5, 1}, [&] {
    ++count;
    while (count < 5) cpu::pause();
  });
  EXPECT_EQ(count, 5);
}

TEST_F(CpuExecutor, AStreamKeepsOrderAndStreamsRunSideBySide) {
  NativeStream other = accelerator->create_stream();
  std::vector<int> order;
  cpu::launch({}, [&] { wait_until([&] { return count == 1; }); });
  for (int i = 0; i < 3; ++i) cpu::launch({}, [&, i] { order.push_back(i); });
  cpu::launch({1, 1, 0, other}, [&] {
    order.push_back(-1);
    count = 1;
  });
  accelerator->destroy_stream(other);
  accelerator->synchronize_all();
  EXPECT_THAT(order, ElementsAre(-1, 0, 1, 2));
  EXPECT_THAT([&] { accelerator->synchronize(other); }, ThrowsMessage<Error>(HasSubstr("no stream of this job")));
}

TEST_F(CpuExecutor, ASyncThatCannotCompleteIsAnError) {
  const auto diverge = [] { threadIdx.x < 10 ? Wave::sync() : Block::sync(); };
  EXPECT_THAT([&] { run({1, 64}, diverge); },
              ThrowsMessage<Error>(HasSubstr("54 threads wait for the block while 10 wait for their wavefronts")));
}

TEST_F(CpuExecutor, AnExceptionEndsAllKernelsAndReachesTheHost) {
  cpu::launch({1, 8, 0, accelerator->create_stream()}, [&] { wait_until([] { return false; }); });
  cpu::launch({2, 8}, [&] {
    if (blockIdx.x == 1 && threadIdx.x == 5) throw std::runtime_error("boom");
    for (;;) __syncthreads();
  });
  const auto names_it = ThrowsMessage<Error>(AllOf(HasSubstr("block 1: thread 5"), HasSubstr("boom")));
  EXPECT_THAT([&] { accelerator->synchronize_all(); }, names_it);
  EXPECT_THAT([&] { cpu::launch({}, [] {}); }, names_it);
  EXPECT_EQ(kernel_status.aborted, 1);
}

TEST_F(CpuExecutor, TheEndOfTheJobDropsUnstartedBlocks) {
  cpu::launch({100000, 1}, [&] {
    ++count;
    wait_until([] { return false; });
  });
  cpu::launch({}, [] { ADD_FAILURE() << "a later kernel ran"; });
  while (count == 0) std::this_thread::yield();
  target::store(&kernel_status.aborted, 1U);
  accelerator->synchronize_all();
  EXPECT_LE(count, 256);
}

TEST_F(CpuExecutor, RefusesBadGridsAndCarriesOn) {
  const auto refuses = [&](const Grid& grid, const char* why) {
    EXPECT_THAT([&] { cpu::launch(grid, [] {}); }, ThrowsMessage<Error>(HasSubstr(why)));
  };
  refuses({0, 1}, "grid of 0 x 1 x 1 blocks");
  refuses({{1U << 31, 1U << 31, 4}, 1}, "blocks");
  refuses({1, {32, 32, 2}}, "block of 32 x 32 x 2 threads");
  refuses({1, 1, 1 << 20}, "shared memory");
  run({}, [&] { ++count; });
  EXPECT_EQ(count, 1);
}

TEST_F(CpuExecutor, AKernelCannotWaitForItsOwnStream) {
  EXPECT_THAT([&] { run({}, [&] { accelerator->synchronize(nullptr); }); },
              ThrowsMessage<Error>(HasSubstr("only the host can wait")));
}

TEST_F(CpuExecutor, SleepsWhenIdle) {
  run({8, 4}, [] {});
  const auto switches = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
  };
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const long before = switches();
  const std::clock_t time_before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_LT(switches() - before, 50);
  EXPECT_LT(std::clock() - time_before, CLOCKS_PER_SEC / 50);
}

TEST_F(CpuExecutor, RunsOnThePlannedCpus) {
  const int last = allowed_cpus().back();
  accelerator->prepare({last}, &kernel_status);
  run({3, 1}, [&] {
    EXPECT_THAT(allowed_cpus(), ElementsAre(last));
    ++count;
    wait_until([&] { return count == 3; });
  });
}

TEST_F(CpuExecutor, TakesOnGpusOnlyFromATopologyFile) {
  const Machine machine{.gpus = {{.bus = {0, 1}}, {.bus = {0, 2}}}};
  EXPECT_EQ(accelerator->choose_gpu(machine, {}, 0), std::nullopt);
  EXPECT_TRUE(accelerator->choose_gpu(machine, {.topo_file = "a.json"}, 3) == machine.gpus[1].bus);
  EXPECT_EQ(accelerator->choose_gpu({}, {.topo_file = "a.json"}, 0), std::nullopt);
}

}  // namespace
}  // namespace railyard
