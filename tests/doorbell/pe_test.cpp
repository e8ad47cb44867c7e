// What strains the send queues. Every PE of a job runs these, on simulated NICs.

#include <gtest/gtest.h>

#include <railyard/counters.hpp>
#include <railyard/railyard.hpp>

#include "runtime/pe/symmetric.hpp"

namespace railyard::on_pe {
namespace {

__device__ unsigned lane_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }

std::uint64_t requests() { return route_counters(next_pe()).kernel_requests; }

constexpr unsigned kBlocks = 8;
constexpr unsigned kThreads = 256;
constexpr std::size_t kLanes = std::size_t{kBlocks} * kThreads;
constexpr std::size_t kWords = 4;

/// Each lane takes one of six branches, which leaves its words on the next PE as their index plus one.
__global__ void crowd_kernel(Handle job, Word* words, const Word* known, Word* fetched, int pe) {
  const std::size_t first = lane_in_grid() * kWords;
  Word* const to = words + first;
  switch (lane_in_grid() * 7 % 6) {
    case 0:
      for (unsigned i = 0; i < kWords; ++i) job.p(to + i, first + i + 1, pe);
      break;
    case 1: job.put_signal(to, known + first, kWords - 1, {to + kWords - 1, first + kWords}, pe); break;
    case 2:
      job.get(fetched + first, known + first, kWords, pe);
      job.put_nbi(to, fetched + first, kWords, pe);
      job.quiet();
      break;
    case 3:
      for (unsigned i = 0; i < kWords; ++i) job.atomic(to + i, Atomic::add, job.g(known + first + i, pe), pe);
      break;
    case 4: {
      const Word stack[kWords] = {first + 1, first + 2, first + 3, 0};  // it takes the proxy
      job.put(to, stack, kWords, pe);
      job.fence();
      job.p(to + kWords - 1, first + kWords, pe);
      break;
    }
    default:
      for (unsigned i = 0; i < kWords; ++i) {
        job.compare_swap(to + i, job.fetch_atomic(to + i, Atomic::add, 5, pe) + 5, first + i + 1, pe);
      }
  }
}

TEST(SendQueues, ThousandsOfDivergedLanesShareThem) {
  const Symmetric<Word> known(counting(kLanes * kWords));
  const Symmetric<Word> words(kLanes * kWords);
  const Symmetric<Word> fetched(kLanes * kWords);
  const std::uint64_t before = requests();
  launch(crowd_kernel, {kBlocks, kThreads}, handle(), words.data(), known.data(), fetched.data(), next_pe());
  settle();
  EXPECT_EQ(words.values(), known.values());
  EXPECT_GT(requests() - before, 3 * kLanes);
}

/// After each quiet, a get must find that round's last add.
__global__ void laps_kernel(Handle job, Word* words, unsigned rounds, unsigned adds, Word* errors, int pe) {
  Word* const mine = words + threadIdx.x;
  for (unsigned round = 1; round <= rounds; ++round) {
    for (unsigned add = 0; add < adds; ++add) job.atomic(mine, Atomic::add, 1, pe);
    job.quiet();
    if (job.g(mine, pe) != Word{round} * adds) *errors = 1;
  }
}

TEST(SendQueues, OneWrapsItsSixteenBitIndex) {
  constexpr unsigned kLapLanes = 64;
  constexpr unsigned kRounds = 20;
  constexpr unsigned kAdds = 53;
  const Symmetric<Word> words(kLapLanes);
  const Symmetric<Word> errors;
  const std::uint64_t before = requests();
  if (my_pe() == 0) launch(laps_kernel, {1, kLapLanes}, handle(), words.data(), kRounds, kAdds, errors.data(), 1);
  settle();
  EXPECT_EQ(requests() - before > 1U << 16, my_pe() == 0);
  EXPECT_EQ(words.values(), std::vector<Word>(kLapLanes, my_pe() == 1 ? kRounds * kAdds : 0));
  EXPECT_EQ(errors.value(), 0U);
}

constexpr std::size_t kRoom = 10'000;

/// The lanes of one wavefront put from 17 bytes to several packets, and then spoil their sources.
__global__ void sizes_kernel(Handle job, unsigned char* to, unsigned char* from, int pe) {
  const std::size_t at = threadIdx.x * kRoom;
  const std::size_t first = 17 + threadIdx.x * 2'345 % (kRoom - 34);
  job.put_nbi(to + at, from + at, first, pe);
  job.put(to + at + first, from + at + first, kRoom - first, pe);
  for (std::size_t i = first; i < kRoom; ++i) from[at + i] = 0;
  job.quiet();
  for (std::size_t i = 0; i < first; ++i) from[at + i] = 0;
}

TEST(SendQueues, LanesPutDifferentSizesAndReuseTheirSources) {
  constexpr unsigned kSenders = 40;
  const Symmetric<unsigned char> from(pattern(kSenders * kRoom, my_pe()));
  const Symmetric<unsigned char> to(kSenders * kRoom);
  launch(sizes_kernel, {1, kSenders}, handle(), to.data(), from.data(), next_pe());
  settle();
  EXPECT_TRUE(to.values() == pattern(kSenders * kRoom, previous_pe()));
}

/// The target checks all data as soon as it sees the signal.
__global__ void bulk_kernel(Handle job, Word* to, const Word* from, std::size_t count, Signal signal, Word* errors,
                            int pe) {
  job.put_signal_nbi<Block>(to, from, count, signal, pe);
  job.wait_until(signal.word, Compare::eq, signal.value);
  for (std::size_t i = Block::rank(); i < count; i += Block::size()) {
    if (to[i] != i + 1) *errors = 1;
  }
}

TEST(SendQueues, ASignalFollowsATransferOnAllRails) {
  constexpr std::size_t kCount = 100'001;
  const Symmetric<Word> from(counting(kCount));
  const Symmetric<Word> errors;
  const std::vector<RailCounters> before = rail_counters();
  for (const SignalOp op : {SignalOp::set, SignalOp::add}) {
    const Symmetric<Word> to(kCount + 1);
    launch(bulk_kernel, {1, 2}, handle(), to.data(), from.data(), kCount, Signal{to + kCount, 1, op}, errors.data(),
           next_pe());
    settle();
  }
  EXPECT_EQ(errors.value(), 0U);
  const std::vector<RailCounters> after = rail_counters();
  for (std::size_t rail = 0; rail < before.size(); ++rail) {
    EXPECT_GT(after.at(rail).kernel_requests, before[rail].kernel_requests) << before[rail].name;
  }
}

__global__ void round_trip_kernel(Handle job, Word* far, Word* result, int pe) {
  job.p(far, Word{7}, pe);
  job.quiet();
  job.get(far + 1, far, 1, pe);
  *result = far[1];
}

TEST(SendQueues, ReachMemoryThatTheHeapHasGrownBy) {
  constexpr std::size_t kCount = 40 << 17;
  const Symmetric<Word> result;
  Word* const block = allocate<Word>(kCount);
  launch(round_trip_kernel, {1, 1}, handle(), block + kCount - 2, result.data(), next_pe());
  settle();
  EXPECT_EQ(result.value(), 7U);
  deallocate(block);
}

__global__ void everyone_kernel(Handle job, Word* sum) {
  job.atomic(sum, Atomic::add, job.my_pe() + 1, static_cast<int>(threadIdx.x) % job.n_pes());
}

TEST(SendQueues, LanesOfOneWavefrontReachEveryPe) {
  constexpr Word kLanesForEach = 9;
  const Symmetric<Word> sum;
  launch(everyone_kernel, {2, static_cast<unsigned>(kLanesForEach * n_pes())}, handle(), sum.data());
  settle();
  EXPECT_EQ(sum.value(), kLanesForEach * n_pes() * (n_pes() + 1));
  for (int pe = 0; pe < n_pes(); ++pe) {
    if (pe == my_pe()) continue;
    EXPECT_GE(route_counters(pe).kernel_requests, 2 * kLanesForEach) << pe;
  }
}

/// Signals the next PE, and checks the previous one's data once that has.
__global__ void flag_kernel(Handle job, Word* flag, const Word* last, Word round, bool quiets, Word* errors, int pe) {
  if (quiets) job.quiet();
  job.p(flag, round, pe);
  job.wait_until(flag, Compare::eq, round);
  if (*last != round) *errors = 1;
}

TEST(SendQueues, StayBehindTheHostsPutsAfterItsFenceOrTheirOwnQuiet) {
  constexpr std::size_t kCount = 200'000;
  const Symmetric<Word> data(kCount);
  const Symmetric<Word> flag;
  const Symmetric<Word> errors;
  for (Word round = 1; round <= 6; ++round) {
    const std::vector<Word> sent(kCount, round);
    put_nbi(data.data(), sent.data(), kCount, next_pe());
    if (round % 2 == 0) fence();
    launch(flag_kernel, {1, 1}, handle(), flag.data(), data + kCount - 1, round, round % 2 != 0, errors.data(),
           next_pe());
    settle();
  }
  EXPECT_EQ(errors.value(), 0U);
}

// These end the job, so they run only by name.

__global__ void failing_kernel(Handle job, const Word* answer, Word* to, bool awaits_nic) {
  job.p(to, Word{1}, 1);
  awaits_nic ? job.quiet() : void(job.wait_until(answer, Compare::eq, 2));
}

void send_after(const char* command, std::size_t offset, bool awaits_nic) try {
  Word* const word = allocate<Word>();
  if (my_pe() == 0) {
    ASSERT_EQ(std::system(command), 0);
    launch(failing_kernel, {1, 70}, handle(), word, word + offset, awaits_nic);
  }
  settle();
} catch (const Error& error) {
  std::fprintf(stderr, "caught: %s\n", error.what());
  std::_Exit(1);
}

TEST(Fails, PastTheHeap) { send_after("true", 1 << 26, true); }
TEST(Fails, InAQuiet) { send_after(std::getenv("FAULT"), 0, true); }
TEST(Fails, InAWaitForThePeer) { send_after(std::getenv("FAULT"), 0, false); }

}  // namespace
}  // namespace railyard::on_pe
