// libfabric between network namespaces, and jobs that are large or long.

#include <sstream>

#include "runtime/jobs.hpp"
#include "support/namespaces.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kIsSanitized = true;
#else
constexpr bool kIsSanitized = false;
#endif

/// Three numbers from each PE.
std::vector<std::array<long, 3>> reports_of(const Outcome& outcome) {
  std::vector<std::array<long, 3>> reports;
  std::istringstream lines(outcome.out);
  for (std::array<long, 3> each{}; lines >> each[0] >> each[1] >> each[2];) reports.push_back(each);
  return reports;
}

class Fabric : public testing::Test {
 protected:
  void SetUp() override {
    if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  }

  Variables only_tcp_ = {{"RAILYARD_TRANSPORTS", "fabric"}};
  Variables mixed_ = {{"RAILYARD_TRANSPORTS", "p2p,fabric"}};
};

class BetweenNamespaces : public Fabric {
  void SetUp() override {
    Fabric::SetUp();
    if (!why_no_namespaces().empty()) GTEST_SKIP() << why_no_namespaces();
  }
};

TEST_F(BetweenNamespaces, AllOperationsWork) { expect_pass(run(between_namespaces(2, all_pe_tests()), mixed_)); }

TEST_F(BetweenNamespaces, AWireThatSwallowsTheDataIsNamed) {
  mixed_["RAILYARD_TIMEOUT"] = "3";
  // The bootstrap's short packets still pass.
  const std::string drop_long_packets = "tc qdisc add dev eth0 root tbf rate 1gbit burst 1000 limit 100000";
  const Outcome outcome = run(between_namespaces(2, traffic(3, 1 << 20, {"0", drop_long_packets})), mixed_);
  if (outcome.err.find("qdisc kind is unknown") != std::string::npos) GTEST_SKIP() << "this kernel has no tbf";
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("caught: PE 0: [^\n]*no answer in 3 s from PE . on node. over [^\n]*192.0.2"));
}

TEST_F(Fabric, ABusyPeStillServesReadsAndAtomics) {
  const Outcome outcome = run(under_run(2, scenario("serves-while-busy")), only_tcp_);
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(Fabric, AGetCompletesWhileAnotherPeerIsStopped) {
  for (const char* const queues : {"1", "3"}) {
    only_tcp_["RAILYARD_QUEUES"] = queues;
    const Outcome outcome = run(under_run(4, {build_path("tests/runtime_queues_pe"), "stops-a-peer"}), only_tcp_);
    EXPECT_EQ(outcome.out, "right") << queues << outcome;
  }
}

TEST_F(Fabric, ARouteCanChangeItsQueueWhileAKernelUsesIt) {
  const Outcome outcome = run(under_run(3, {build_path("tests/runtime_queues_pe"), "changes-a-route"}), only_tcp_);
  EXPECT_EQ(outcome.out, "right") << outcome;
}

// They differ in their modes of progress and in how they order and complete transfers.
TEST_F(Fabric, OtherProvidersAreDriven) {
  for (const std::string provider : {"tcp;ofi_rxm", "sockets"}) {
#ifdef __SANITIZE_THREAD__
    if (provider == "sockets") {
      std::puts("sockets is skipped: its own thread writes the heap, in an order that only the peer's answers give");
      continue;
    }
#endif
    only_tcp_["RAILYARD_PROVIDER"] = provider;
    expect_right(run(under_run(2, traffic(6, 300'000)), only_tcp_));
  }
  only_tcp_["RAILYARD_PROVIDER"] = "none-such";
  EXPECT_THAT(run(under_run(2, scenario("nothing")), only_tcp_).err,
              ContainsRegex("no route to PE . [^\n]*offers no none-such provider[^\n]*RAILYARD_PROVIDER"));
}

TEST_F(Fabric, CountersArePrintedOnRequest) {
  EXPECT_EQ(run(under_run(2, traffic(2, 1000)), only_tcp_).err.find("puts"), std::string::npos);
  only_tcp_["RAILYARD_STATS"] = "1";
  const Outcome outcome = run(under_run(2, traffic(2, 1000)), only_tcp_);
  EXPECT_THAT(outcome.err, HasSubstr("PE 1: to PE 0: puts 2 (2000 B), gets 2 (1024 B), atomics 4, connections 1"));
  EXPECT_THAT(outcome.err, ContainsRegex("PE 1: rail tcp: sent [1-9]"));
}

TEST_F(Fabric, SixtyFourPesOnEightHostsStaySmall) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer's own memory hides the PE's";
  const Outcome outcome = run(under_run(64, scenario("exchanges-with-all"), {"--pretend-hosts", "8"}), mixed_);
  ASSERT_EQ(outcome.status, 0) << outcome;
  ASSERT_EQ(reports_of(outcome).size(), 64U);
  for (const auto& [at_init, at_end, kib] : reports_of(outcome)) {
    EXPECT_EQ(at_init, 63);
    EXPECT_LT(kib, 32 * 1024 + 16 * 63);
  }
}

TEST_F(Fabric, ALargeJobConnectsMostRoutesOnFirstUse) {
  mixed_["RAILYARD_PROVE_ALL_UP_TO"] = "11";
  const Outcome outcome = run(under_run(12, scenario("exchanges-with-all"), {"--pretend-hosts", "4"}), mixed_);
  ASSERT_EQ(outcome.status, 0) << outcome;
  ASSERT_EQ(reports_of(outcome).size(), 12U);
  for (const auto& [at_init, at_end, kib] : reports_of(outcome)) {
    EXPECT_LT(at_init, 9);
    EXPECT_GE(at_end, 9);
  }
}

TEST_F(Fabric, AThousandRoundsOfAllocateAndSplitLeakNothing) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer keeps what is freed";
  const Outcome outcome = run(under_run(3, scenario("allocates-and-splits"), {"--pretend-hosts", "2"}), mixed_);
  ASSERT_EQ(outcome.status, 0) << outcome;
  ASSERT_EQ(reports_of(outcome).size(), 3U);
  for (const auto& [bytes, descriptors, mappings] : reports_of(outcome)) {
    EXPECT_LT(bytes, 16 * 1000) << "less than the smallest block for each round";
    EXPECT_EQ(descriptors, 0);
    EXPECT_EQ(mappings, 0);
  }
}

}  // namespace
}  // namespace railyard::test
