// Several rails, on simulated NICs.

#include <regex>

#include "runtime/simulated_nics.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;

using Rails = FourNics;

constexpr const char* kFourRails = "0=mlx5_0+mlx5_1+mlx5_2+mlx5_3,1=mlx5_0+mlx5_1+mlx5_2+mlx5_3";

double sent_on(const Outcome& outcome, int nic) {
  std::smatch match;
  const std::regex line("PE 0 mlx5_" + std::to_string(nic) + ":1 ([0-9]+)");
  return std::regex_search(outcome.out, match, line) ? std::stod(match[1]) : 0;
}

TEST_F(Rails, AllOperationsOnTwoRailsWithFailover) {
  variables_["RAILYARD_FAILOVER"] = "1";
  expect_pass(job(pe_tests("-*Wave*")));
}

TEST_F(Rails, AllOperationsOnFourRails) {
  variables_["RAILYARD_NIC_MAP"] = kFourRails;
  for (const char* const ringer : {"proxy", "gpu"}) {
    variables_["RAILYARD_DOORBELL"] = ringer;
    expect_pass(job(pe_tests("-*Wave*")));
  }
}

TEST_F(Rails, EachCarriesItsShareOfALargeTransfer) {
  constexpr int kRounds = 2;
  constexpr std::size_t kBytes = 2 << 20;
  const std::map<int, std::string> maps = {
      {1, "0=mlx5_0,1=mlx5_2"}, {2, variables_["RAILYARD_NIC_MAP"]}, {4, kFourRails}};
  for (const auto& [rails, map] : maps) {
    variables_["RAILYARD_NIC_MAP"] = map;
    const Outcome outcome = job(traffic(kRounds, kBytes));
    expect_right(outcome);
    const double share = static_cast<double>(kRounds * kBytes) / rails;
    for (int nic = 0; nic < rails; ++nic) EXPECT_NEAR(sent_on(outcome, nic), share, share / 10) << map << outcome;
  }
}

TEST_F(Rails, SeveralQueuePairsShareARail) {
  variables_.insert({{"RAILYARD_QPS_PER_RAIL", "3"}, {"RAILYARD_STATS", "1"}, {"RAILYARD_TRAFFIC_CLASS", "104"}});
  const Outcome outcome = job(traffic(2, 1 << 20));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("PE 0: to PE 1: [^\n]*connections 6, failovers 0"));
  EXPECT_THAT(outcome.err, ContainsRegex("PE 1: rail mlx5_3:1: [^\n]*connections 3"));
}

TEST_F(Rails, ANicWithNoSharedReceiveQueueAndNoAtomicsWillDo) {
  variables_["LD_PRELOAD"] = build_path("tests/libruntime_modest_nic.so");
  expect_right(job(traffic(4, 256 << 10)));
}

TEST_F(Rails, ANicOnWhichNoQueueCanBeMadeLeavesAtomicsToTheProxy) {
  if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  variables_ = {{"RAILYARD_TRANSPORTS", "verbs,fabric"},
                {"LD_PRELOAD", build_path("tests/libruntime_queueless_nic.so")}};
  const Outcome outcome = job(traffic(4, 256 << 10));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("shared receive queue.*Going on with (net|tcp)"));
}

TEST_F(Rails, FiveAndEightPesConnectOnFirstUse) {
  variables_ = {{"RAILYARD_TRANSPORTS", "p2p,verbs"}, {"RAILYARD_PROVE_ALL_UP_TO", "4"}};
  expect_pass(launch(under_run(5, pe_tests("Collectives.*:Teams.*:Atomics.*64*"), {"--pretend-hosts", "5"})));
  expect_pass(launch(under_run(8, pe_tests("Random*"), {"--pretend-hosts", "3"})));
}

class Example : public FourNics, public testing::WithParamInterface<const char*> {};

INSTANTIATE_TEST_SUITE_P(, Example, testing::Values("ring", "ping_pong", "jacobi"));

TEST_P(Example, IsRightOverVerbsAloneAndOverMixedRoutes) {
  const Command example{build_path(std::string("examples/") + GetParam())};
  for (const int pes : GetParam() == std::string("ring") ? std::vector{1, 2, 3, 8} : std::vector{3}) {
    variables_ = {{"RAILYARD_TRANSPORTS", "verbs"}};
    const Outcome alone = launch(under_run(pes, example));
    EXPECT_EQ(alone.status, 0) << alone;
    variables_ = {{"RAILYARD_TRANSPORTS", "p2p,verbs"}};
    const Outcome mixed = launch(under_run(pes, example, {"--pretend-hosts", pes > 1 ? "2" : "1"}));
    EXPECT_EQ(mixed.status, 0) << mixed;
  }
}

}  // namespace
}  // namespace railyard::test
