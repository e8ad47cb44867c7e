#include "plan/routes/protocol_choice.hpp"

#include <gtest/gtest.h>

namespace railyard {
namespace {

using enum Protocol;

constexpr ConnectionFacts kQueuePair{.one_sided = true, .atomics = true, .ordered = true};
constexpr ConnectionFacts kLibfabric{.one_sided = true, .least_bytes = 32 << 10};

TEST(ProtocolChoice, AQueuePairStripesOnlyLargeTransfersOverSeveralRails) {
  EXPECT_EQ(choose_put_protocol(kQueuePair, 4, 8, false), ordered_rdma);
  EXPECT_EQ(choose_put_protocol(kQueuePair, 1, 1 << 20, false), ordered_rdma);
  EXPECT_EQ(choose_put_protocol(kQueuePair, 4, 1 << 20, false), unordered_rdma);
}

TEST(ProtocolChoice, AnUnorderedLinkNeverCountsAsOrdered) {
  EXPECT_EQ(choose_get_protocol(kLibfabric, 1, 1024), active_message);
  EXPECT_EQ(choose_get_protocol(kLibfabric, 1, 32 << 10), unordered_rdma);
  EXPECT_EQ(choose_get_protocol({}, 0, 1 << 20), active_message);
}

TEST(ProtocolChoice, FailoverSendsAllThatATargetCanPollAsActiveMessages) {
  EXPECT_EQ(choose_put_protocol(kQueuePair, 1, kPolledPutBytes, true), active_message);
  EXPECT_EQ(choose_put_protocol(kQueuePair, 1, kPolledPutBytes + 1, true), ordered_rdma);
  EXPECT_EQ(choose_atomic_protocol(kQueuePair, true, true), active_message);
  EXPECT_EQ(choose_atomic_protocol(kQueuePair, true, false), ordered_rdma);
  EXPECT_EQ(choose_atomic_protocol(kQueuePair, false, false), active_message);
}

TEST(UpdaterChoice, TheProcessorsComeFirstThenTheNicThenTheProxy) {
  EXPECT_EQ(choose_updater({.all_pes_map_it = true, .main_nic_has_atomics = true}), Updater::processors);
  EXPECT_EQ(choose_updater({.main_nic_has_atomics = true}), Updater::nic);
  EXPECT_EQ(choose_updater({.failover = true, .main_nic_has_atomics = true}), Updater::proxy);
  EXPECT_EQ(choose_updater({}), Updater::proxy);
}

}  // namespace
}  // namespace railyard
