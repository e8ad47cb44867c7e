// Kernels, the ring and the proxy in one process, where ThreadSanitizer sees both ends.

#include <gtest/gtest.h>

#include <railyard/launch.hpp>

#include "gpu/accelerator.hpp"
#include "transport/fakes.hpp"
#include "transport/proxy/proxy.hpp"

namespace railyard {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kDepth = 64;
constexpr unsigned kThreads = 3 * 130;
constexpr unsigned kRounds = 50;

/// A job of one PE whose atomics take the queue.
class Ring : public testing::Test {
 protected:
  Ring() { accelerator_->prepare({}, &kernel_status_); }

  ~Ring() override { accelerator_->synchronize_all(); }

  /// Lanes take four different branches, and nothing drains the ring until they have overfilled it.
  void fill_with_diverged_lanes() {
    const Handle job({.near_offsets = {}, .state = &state_, .pe_count = 1, .queue_count = 1});
    cpu::launch({3, kThreads / 3}, [this, job] {
      for (unsigned round = 0; round < kRounds; ++round) {
        switch (threadIdx.x % 4) {
          case 0: job.atomic(&words_[0], Atomic::add, 1, 0); break;
          case 1: fetched_sum_ += job.fetch_atomic(&words_[1], Atomic::add, 1, 0); break;
          case 2: job.fence(); break;
          default: job.quiet();
        }
      }
    });
    while (target::load(&state_.queues[0].claimed) <= 2 * kDepth) std::this_thread::sleep_for(1ms);
  }

  detail::KernelStatus kernel_status_{};
  std::unique_ptr<Accelerator> accelerator_ = make_accelerator();
  test::FakePe pe_{{}, nullptr};
  std::uint64_t* words_ = reinterpret_cast<std::uint64_t*>(pe_.heap->bytes().data());
  detail::RouteEntry route_{0, {RAILYARD_BACKEND_DIRECT, RAILYARD_BACKEND_PROXY}};
  detail::DeviceState state_{.routes = &route_,
                             .heap = reinterpret_cast<unsigned char*>(words_),
                             .heap_size = kHeapAlignment,
                             .kernel_status = &kernel_status_,
                             .pe_count = 1,
                             .queues = {pe_.queue.state_for_kernels()}};
  RingReader& reader_ = pe_.queue.reader();
  std::atomic<std::uint64_t> fetched_sum_ = 0;
};

TEST_F(Ring, DivergedLanesOnAFullRingLoseNothing) {
  fill_with_diverged_lanes();
  EXPECT_LE(reader_.ready_end(), kDepth);
  Proxy proxy({&pe_.queue}, pe_.status, [&](const Error& error) { ADD_FAILURE() << error.what(); }, {});
  proxy.expect_kernels();
  accelerator_->synchronize_all();
  proxy.quiet();

  constexpr std::uint64_t kEach = 3 * 33 * kRounds;  // 33 of a block's 130 lanes take each of the first branches
  EXPECT_EQ(words_[0], kEach);
  EXPECT_EQ(words_[1], kEach);
  EXPECT_EQ(fetched_sum_, kEach * (kEach - 1) / 2);
  EXPECT_EQ(target::load(&state_.queues[0].progress->room) - kDepth, state_.queues[0].claimed);
}

TEST_F(Ring, LanesThatWaitForRoomEndWithTheJob) {
  fill_with_diverged_lanes();
  pe_.status.mirror_to(&kernel_status_.aborted);
  pe_.status.fail({ErrorKind::remote, "a peer has died"});
  accelerator_->synchronize_all();
  EXPECT_EQ(reader_.ready_end(), kDepth);
  EXPECT_EQ(words_[0], 0U);
}

}  // namespace
}  // namespace railyard
