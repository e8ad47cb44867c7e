#include <gmock/gmock.h>

#include "transport/connection/udp_out_of_band.hpp"

namespace railyard {
namespace {

class TwoMails : public testing::Test {
 protected:
  TwoMails() {
    for (UdpMail* mail : {&first_, &second_}) mail->set_addresses({first_.address(), second_.address()});
  }

  void exchange_until_taken() {
    while (first_.is_under_way(1)) {
      first_.exchange([](int, std::string_view) { ADD_FAILURE(); });
      second_.exchange(keep_);
    }
  }

  UdpMail first_{0, "lo"};
  UdpMail second_{1, "lo"};
  std::vector<std::string> taken_;
  Mail::Deliver keep_ = [this](int from, std::string_view letter) {
    EXPECT_EQ(from, 0);
    taken_.emplace_back(letter);
  };
};

TEST_F(TwoMails, LettersArriveOnceAndInOrderThoughTheyAreRepeated) {
  std::vector<std::string> posted;
  for (int count = 0; count < 200; ++count) {
    first_.post(1, posted.emplace_back(count * 5, static_cast<char>(count)));
    first_.exchange(keep_);
  }
  exchange_until_taken();
  EXPECT_EQ(taken_, posted);
}

TEST_F(TwoMails, AnAddressThatGoesNowhereIsPassedOver) {
  const UdpMail bystander(1, "lo");
  UdpMail::Address doubtful = second_.address();
  doubtful.sockets = {bystander.address().sockets[0], doubtful.sockets[0]};
  doubtful.socket_count = 2;
  first_.set_addresses({first_.address(), doubtful});
  first_.post(1, "key");
  exchange_until_taken();
  EXPECT_THAT(taken_, testing::ElementsAre("key"));
}

TEST_F(TwoMails, ASenderWithoutTheSecretIsNeitherHeardNorAnswered) {
  UdpMail::Address guess = second_.address();
  guess.secret[3] ^= 1;
  first_.set_addresses({first_.address(), guess});
  first_.post(1, "key");
  for (int turn = 0; turn < 100; ++turn) {
    first_.exchange(keep_);
    second_.exchange(keep_);
  }
  EXPECT_TRUE(first_.is_under_way(1));
  EXPECT_THAT(taken_, testing::IsEmpty());
}

}  // namespace
}  // namespace railyard
