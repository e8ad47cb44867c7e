#include "transport/protocol/ordering.hpp"

#include <gtest/gtest.h>

namespace railyard {
namespace {

using enum Protocol;
using enum Ordering::Need;

TEST(Ordering, WithNothingInFlightAFenceAsksForNothing) {
  Ordering ordering;
  ordering.fence({3, 5}, false);
  for (const Protocol protocol : {active_message, ordered_rdma, unordered_rdma}) {
    EXPECT_EQ(ordering.need(protocol, {3, 5}), nothing);
  }
}

TEST(Ordering, EveryProtocolWaitsForEarlierStripes) {
  Ordering ordering;
  ordering.fence({3, 0}, false);
  ordering.fence({0, 0}, false);  // a later fence that has found nothing new to flush
  for (const Protocol protocol : {active_message, ordered_rdma, unordered_rdma}) {
    EXPECT_EQ(ordering.need(protocol, {2, 0}), wait);
    EXPECT_EQ(ordering.need(protocol, {3, 0}), nothing);
  }
}

TEST(Ordering, OnlyRdmaWaitsForEarlierActiveMessages) {
  Ordering ordering;
  ordering.fence({0, 5}, false);
  EXPECT_EQ(ordering.need(active_message, {0, 4}), nothing);
  EXPECT_EQ(ordering.need(ordered_rdma, {0, 4}), wait);
  EXPECT_EQ(ordering.need(unordered_rdma, {0, 4}), wait);
}

TEST(Ordering, LeavingTheMainConnectionTakesOneFlushOfIt) {
  Ordering ordering;
  ordering.fence({}, true);
  EXPECT_EQ(ordering.need(ordered_rdma, {}), nothing);

  EXPECT_EQ(ordering.need(active_message, {}), flush_at_target);
  ordering.flushed_at_target();
  EXPECT_EQ(ordering.need(active_message, {}), nothing);

  EXPECT_EQ(ordering.need(unordered_rdma, {}), flush_main);
  ordering.flushed_main(1);
  EXPECT_EQ(ordering.need(unordered_rdma, {}), wait);
  EXPECT_EQ(ordering.need(unordered_rdma, {1, 0}), nothing);
}

}  // namespace
}  // namespace railyard
