// InfiniBand's rules, which Soft-RoCE cannot show.

#include "transport/verbs/path.hpp"

#include <gmock/gmock.h>

#include <railyard/error.hpp>
#include <set>

namespace railyard::verbs {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Settings tuned() {
  return parse_settings(
      {{"RAILYARD_TRAFFIC_CLASS", "104"}, {"RAILYARD_SERVICE_LEVEL", "3"}, {"RAILYARD_HOP_LIMIT", "64"}});
}

constexpr QueuePairAddress kInfiniBand{.lid = 7, .pkey = 0xffff};
constexpr QueuePairAddress kRoce{.is_ethernet = true};

TEST(VerbsPath, InfiniBandGoesByLidAndServiceLevel) {
  QueuePairAddress peer = kInfiniBand;
  peer.lid = 9;
  const ibv_ah_attr path = path_between(kInfiniBand, peer, {2, 0}, tuned());
  EXPECT_EQ(std::tuple(path.dlid, path.sl, path.port_num, path.is_global), std::tuple(9, 3, 2, 0));
  peer.needs_global_route = true;
  EXPECT_TRUE(path_between(kInfiniBand, peer, {2, 0}, tuned()).is_global);
  peer = kInfiniBand;
  peer.gid.global.subnet_prefix = 1;
  EXPECT_TRUE(path_between(kInfiniBand, peer, {2, 0}, tuned()).is_global);
}

TEST(VerbsPath, RoceGoesByGidWithTheTrafficClassAndServiceLevel) {
  const ibv_ah_attr path = path_between(kRoce, kRoce, {1, 3, 77}, tuned());
  EXPECT_TRUE(path.is_global);
  EXPECT_EQ(path.sl, 3);
  EXPECT_EQ(std::tuple(path.grh.sgid_index, path.grh.flow_label, path.grh.traffic_class, path.grh.hop_limit),
            std::tuple(3, 77U, 104, 64));
}

TEST(VerbsPath, EndsThatCannotTalkAreRefusedWithTheCause) {
  const auto refusal = [](QueuePairAddress own, QueuePairAddress peer, int gid_index = 0) {
    return [=] { path_between(own, peer, {1, gid_index}, {}); };
  };
  EXPECT_THAT(refusal(kInfiniBand, kRoce), ThrowsMessage<Error>(HasSubstr("Ethernet")));
  EXPECT_THAT(refusal(kInfiniBand, {.pkey = 0xffff}), ThrowsMessage<Error>(HasSubstr("subnet manager")));
  EXPECT_THAT(refusal(kInfiniBand, {.lid = 1, .pkey = 0x8001}), ThrowsMessage<Error>(HasSubstr("RAILYARD_PKEY")));
  EXPECT_THAT(refusal({.lid = 2, .pkey = 1}, {.lid = 1, .pkey = 1}), ThrowsMessage<Error>(HasSubstr("RAILYARD_PKEY")));
  EXPECT_THAT(refusal(kRoce, kRoce, 256), ThrowsMessage<Error>(HasSubstr("0 to 255")));
}

TEST(VerbsPath, TheFirstFullMembershipIsTakenUnlessOneIsNamed) {
  const std::vector<std::uint16_t> table = {0x8000, 0x7fff, 0x8012, 0x0034, 0};
  EXPECT_EQ(choose_pkey(table, std::nullopt), 2);
  EXPECT_EQ(choose_pkey(table, 0x34), 3);
  EXPECT_EQ(choose_pkey(table, 0x56), std::nullopt);
  EXPECT_EQ(choose_pkey(std::span(table).first(2), std::nullopt), 1);
}

TEST(VerbsPath, LanesGetDistinctSourcePorts) {
  for (int pe = 0; pe < 2000; ++pe) {
    std::set<int> ports;
    for (int lane = -1; lane < 32; ++lane) ports.insert(ibv_flow_label_to_udp_sport(flow_label(3, pe, lane)));
    ASSERT_EQ(ports.size(), 33U) << pe;
  }
}

TEST(VerbsPath, TheSlowestNicGivesUpWithinHalfTheTimeout) {
  for (const double seconds : {1.0, 5.0, 120.0, 1e6}) {
    const double all_tries = 4.096e-6 * (1 << ack_timeout_for(std::chrono::duration<double>(seconds))) * (kRetries + 1);
    EXPECT_LT(4 * all_tries, seconds / 2);
  }
  EXPECT_EQ(ack_timeout_for(Settings().timeout), 18);
}

}  // namespace
}  // namespace railyard::verbs
