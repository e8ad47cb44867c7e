#include "transport/verbs/queue_sizes.hpp"

#include <gtest/gtest.h>

namespace railyard::verbs {
namespace {

constexpr std::size_t kRoutedLinks = 4 * 4096;

TEST(QueueSizes, ARoutedJobOfThousandsFitsAPollara) {
  const QueueSizes sizes = QueueSizes::choose({kRoutedLinks, 1, 65'435, 65'535, 0}).value();
  EXPECT_LE(sizes.completions, 65'435U);
  EXPECT_GE(sizes.completions, sizes.in_flight + kOwnReceives * kRoutedLinks);
  EXPECT_LE(4 * kOwnReceives * sizes.packet_bytes, 8U << 10);
}

TEST(QueueSizes, WithASharedReceiveQueueTheCompletionQueueStopsGrowing) {
  const QueueSizes sizes = QueueSizes::choose({kRoutedLinks, 1, 4'194'303, 32'768, 32'767}).value();
  EXPECT_LT(sizes.completions, 16'384U);
  EXPECT_EQ(sizes.shared_receives, 512U);
  EXPECT_EQ(sizes.packet_bytes, kLargestPacket);
}

TEST(QueueSizes, AFewLinksNeverWaitForEachOther) {
  const QueueSizes sizes = QueueSizes::choose({8, 1, 65'435, 65'535, 0}).value();
  EXPECT_EQ(sizes.in_flight, 8 * sizes.depth);
  EXPECT_EQ(sizes.packet_bytes, kLargestPacket);
}

TEST(QueueSizes, LimitsThatAreTooLowAreRefused) {
  EXPECT_FALSE(QueueSizes::choose({40'000, 1, 65'435, 65'535, 0}));
  EXPECT_FALSE(QueueSizes::choose({1, 1, 65'435, 32, 0}));
}

}  // namespace
}  // namespace railyard::verbs
