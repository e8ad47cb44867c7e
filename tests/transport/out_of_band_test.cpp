#include <gmock/gmock.h>

#include "transport/connection/udp_out_of_band.hpp"

namespace railyard {
namespace {

class TwoChannels : public testing::Test {
 protected:
  TwoChannels() {
    for (UdpOutOfBand* channel : {&first_, &second_}) channel->set_addresses({first_.address(), second_.address()});
  }

  void progress_until_acked() {
    while (first_.awaits_ack(1)) {
      first_.progress([](int, std::string_view) { ADD_FAILURE(); });
      second_.progress(keep_);
    }
  }

  UdpOutOfBand first_{0, "lo"};
  UdpOutOfBand second_{1, "lo"};
  std::vector<std::string> received_;
  OutOfBand::Deliver keep_ = [this](int from, std::string_view message) {
    EXPECT_EQ(from, 0);
    received_.emplace_back(message);
  };
};

TEST_F(TwoChannels, MessagesArriveOnceAndInOrderThoughTheyAreRepeated) {
  std::vector<std::string> posted;
  for (int count = 0; count < 200; ++count) {
    first_.send(1, posted.emplace_back(count * 5, static_cast<char>(count)));
    first_.progress(keep_);
  }
  progress_until_acked();
  EXPECT_EQ(received_, posted);
}

TEST_F(TwoChannels, LongMessagesArriveWhole) {
  std::vector<std::string> posted;
  for (const std::size_t bytes : {1023, 1024, 1025, 0, 2048, 70'000}) first_.send(1, posted.emplace_back(bytes, 'x'));
  progress_until_acked();
  EXPECT_EQ(received_, posted);
}

TEST_F(TwoChannels, APeerCountsAsStoppedOnlyIfItHasAnsweredAndNowDoesNot) {
  std::optional<UdpOutOfBand> peer(std::in_place, 1, "lo");
  for (UdpOutOfBand* channel : {&first_, &*peer}) channel->set_addresses({first_.address(), peer->address()});
  first_.send(1, "first");
  for (; first_.awaits_ack(1); peer->progress(keep_)) first_.progress(keep_);
  first_.send(1, "second");
  EXPECT_FALSE(first_.only_machine_answers(1));
  while (!first_.only_machine_answers(1)) first_.progress(keep_);
  peer.reset();
  EXPECT_FALSE(first_.only_machine_answers(1)) << "a PE that has ended is not stopped";
}

TEST_F(TwoChannels, AnAddressThatGoesNowhereIsPassedOver) {
  const UdpOutOfBand bystander(1, "lo");
  UdpOutOfBand::Address doubtful = second_.address();
  doubtful.sockets = {bystander.address().sockets[0], doubtful.sockets[0]};
  doubtful.socket_count = 2;
  first_.set_addresses({first_.address(), doubtful});
  first_.send(1, "key");
  progress_until_acked();
  EXPECT_THAT(received_, testing::ElementsAre("key"));
}

TEST_F(TwoChannels, ASenderWithoutTheSecretIsNeitherHeardNorAnswered) {
  UdpOutOfBand::Address guess = second_.address();
  guess.secret[3] ^= 1;
  first_.set_addresses({first_.address(), guess});
  first_.send(1, "key");
  for (int turn = 0; turn < 100; ++turn) {
    first_.progress(keep_);
    second_.progress(keep_);
  }
  EXPECT_TRUE(first_.awaits_ack(1));
  EXPECT_THAT(received_, testing::IsEmpty());
}

}  // namespace
}  // namespace railyard
