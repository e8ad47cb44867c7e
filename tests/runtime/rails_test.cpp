// Several rails, and the settings that reach the wire.

#include <regex>

#include "runtime/four_nics.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

using Rails = FourNics;

double sent_on(const Outcome& outcome, int nic) {
  std::smatch match;
  const std::regex line("PE 0 rxe" + std::to_string(nic) + ":1 ([0-9]+)");
  return std::regex_search(outcome.out, match, line) ? std::stod(match[1]) : 0;
}

double left_by(int nic) {
  return std::stod(contents_of("/sys/class/net/nic" + std::to_string(nic) + "/statistics/tx_bytes"));
}

TEST_F(Rails, AllOperationsOnTwoRailsWithFailover) {
  variables_["RAILYARD_NIC_MAP"] = "0=rxe0+rxe1,1=rxe0+rxe1";
  variables_["RAILYARD_FAILOVER"] = "1";
  expect_pass(job(pe_tests("-*Wave*")));
}

TEST_F(Rails, AllOperationsOnFourRails) {
  variables_["RAILYARD_NIC_MAP"] = "0=rxe0+rxe1+rxe2+rxe3,1=rxe0+rxe1+rxe2+rxe3";
  expect_pass(job(pe_tests("-*Wave*")));
}

TEST_F(Rails, EachCarriesItsShareOfALargeTransfer) {
  constexpr int kRounds = 2;
  constexpr std::size_t kBytes = 2 << 20;
  const std::map<int, std::string> maps = {
      {1, "0=rxe0,1=rxe2"}, {2, "0=rxe0+rxe1,1=rxe2+rxe3"}, {4, "0=rxe0+rxe1+rxe2+rxe3,1=rxe0+rxe1+rxe2+rxe3"}};
  for (const auto& [rails, map] : maps) {
    variables_["RAILYARD_NIC_MAP"] = map;
    const std::array before = {left_by(0), left_by(1)};
    const Outcome outcome = job(traffic(kRounds, kBytes));
    expect_right(outcome);
    const double share = static_cast<double>(kRounds * kBytes) / rails;
    for (int nic = 0; nic < rails; ++nic) EXPECT_NEAR(sent_on(outcome, nic), share, share / 10) << map << outcome;
    if (rails == 2) {
      EXPECT_NEAR((left_by(0) - before[0]) / (left_by(1) - before[1]), 1, 0.1);
    }
  }
}

TEST_F(Rails, SeveralQueuePairsShareARail) {
  variables_.insert({{"RAILYARD_QPS_PER_RAIL", "3"}, {"RAILYARD_STATS", "1"}, {"RAILYARD_TRAFFIC_CLASS", "104"}});
  const Outcome outcome = job(traffic(2, 1 << 20));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("PE 0: to PE 1: [^\n]*connections 6, failovers 0"));
  EXPECT_THAT(outcome.err, ContainsRegex("PE 1: rail rxe3:1: [^\n]*connections 3"));
}

TEST_F(Rails, PortsOfUnlikeMtusAgree) {
  arrange("ip link set nic2 mtu 1500", "ip link set nic2 mtu 4200");
  const Outcome outcome = job(traffic(2, 256 << 10));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("has failed")));
}

TEST_F(Rails, ANicWithNoSharedReceiveQueueAndNoAtomicsWillDo) {
  variables_["LD_PRELOAD"] = build_path("tests/libruntime_modest_nic.so");
  expect_right(job(traffic(4, 256 << 10)));
}

TEST_F(Rails, FiveAndEightPesConnectOnFirstUse) {
  const Variables lazy = {{"RAILYARD_TRANSPORTS", "p2p,verbs"}, {"RAILYARD_PROVE_ALL_UP_TO", "4"}};
  expect_pass(run(under_run(5, pe_tests("Collectives.*:Teams.*:Atomics.*64*"), {"--pretend-hosts", "5"}), lazy));
  expect_pass(run(under_run(8, pe_tests("Random*"), {"--pretend-hosts", "3"}), lazy));
}

// It needs keys for local memory, takes virtual addresses, chooses the keys and pins the pages, as EFA's does.
TEST_F(Rails, LibfabricsVerbsProviderIsDriven) {
  variables_ = {{"RAILYARD_TRANSPORTS", "fabric"}, {"RAILYARD_PROVIDER", "verbs;ofi_rxm"}, {"RAILYARD_STATS", "1"}};
  variables_["FI_UNIVERSE_SIZE"] = "8";  // by default it wants a longer completion queue than Soft-RoCE has
  const Outcome outcome = job(traffic(4, 256 << 10));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("PE 0: rail [^\n]*read 5[0-9]{5} B"));
}

}  // namespace
}  // namespace railyard::test
