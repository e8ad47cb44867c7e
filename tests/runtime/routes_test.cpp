// Runs the PEs' own tests over each route that needs no NIC.

#include <gmock/gmock.h>

#include <sstream>

#include "runtime/jobs.hpp"

namespace railyard::test {
namespace {

TEST(Direct, OnePeWithNoLauncher) { expect_pass(run(all_pe_tests())); }
TEST(Direct, TwoPes) { expect_pass(run(under_run(2, all_pe_tests()))); }
TEST(Direct, FivePesWithChecks) { expect_pass(run(under_run(5, pe_tests("-*Transfer.*")), {{"RAILYARD_CHECK", "1"}})); }
TEST(Direct, MorePesThanTheHandleHolds) { expect_pass(run(under_run(18, pe_tests("Atomics.*:*Barrier*:*Scalars*")))); }

TEST(Direct, ThreePesUnderMpirun) {
  if (!RAILYARD_TESTS_MPI) GTEST_SKIP() << "this build has no MPI";
  expect_pass(run(under_mpirun(3, all_pe_tests())));
}

class Tcp : public testing::Test {
  void SetUp() override {
    if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  }
};

const Variables kOnlyTcp = {{"RAILYARD_TRANSPORTS", "fabric"}};
const Variables kMixed = {{"RAILYARD_TRANSPORTS", "p2p,fabric"}};

TEST_F(Tcp, TwoPes) { expect_pass(run(under_run(2, all_pe_tests()), kOnlyTcp)); }

TEST_F(Tcp, ThreePesOnTheShortestRing) {
  expect_pass(run(under_run(3, all_pe_tests()), {{"RAILYARD_TRANSPORTS", "fabric"}, {"RAILYARD_QUEUE_DEPTH", "64"}}));
}

#ifdef __SANITIZE_THREAD__
constexpr bool kThreadSanitizer = true;
#else
constexpr bool kThreadSanitizer = false;
#endif
constexpr const char* kUnseenOrder = "ThreadSanitizer cannot see an order that passes through another process's stores";

class Mixed : public Tcp {
 protected:
  static void check(const std::string& placement, const std::string& mapped_from_pe_0) {
    const Command options = {"--pretend-hosts", "2", "--placement", placement};
    EXPECT_EQ(run(under_run(4, scenario("lists-mapped-peers"), options), kMixed).out, mapped_from_pe_0);
    if (kThreadSanitizer) GTEST_SKIP() << kUnseenOrder;
    expect_pass(run(under_run(4, all_pe_tests(), options), kMixed));
  }
};

TEST_F(Mixed, BlockPlacement) { check("block", "mm--"); }
TEST_F(Mixed, RoundRobinPlacement) { check("round-robin", "m-m-"); }

TEST_F(Mixed, CollectivesOnFiveAndEightPes) {
  if (kThreadSanitizer) GTEST_SKIP() << kUnseenOrder;
  for (const int pes : {5, 8}) {
    expect_pass(
        run(under_run(pes, pe_tests("Collectives.*:Reductions.*:Teams.*:Random*"), {"--pretend-hosts", "3"}), kMixed));
  }
}

TEST_F(Mixed, AnAllReduceCrossesTheNetworkTwiceInFewOperations) {
  if (kThreadSanitizer) GTEST_SKIP() << kUnseenOrder;
  for (const auto& [pes, placement] : {std::pair{6, "block"}, {8, "round-robin"}, {3, "block"}}) {
    // The block's kernel makes the call twice.
    for (const auto& [group, calls] : {std::pair{"block", 2}, {"grid", 1}}) {
      const Outcome outcome = run(under_run(pes, scenario(std::string("reduces-8-mib-in-a-") + group),
                                            {"--pretend-hosts", "2", "--placement", placement}),
                                  kMixed);
      ASSERT_EQ(outcome.status, 0) << outcome;
      std::istringstream lines(outcome.out);
      double copies = 0;
      for (double operations = 0, bytes = 0; lines >> operations >> bytes; copies += bytes / calls / (8 << 20)) {
        EXPECT_LE(operations / calls, 200) << outcome;
      }
      EXPECT_NEAR(copies, 2, 0.1) << outcome;
    }
  }
}

TEST_F(Mixed, GpusOnPlainPcieStoreDirectlyButQueueTheirAtomics) {
  const ScratchFolder folder;
  Variables variables = kMixed;
  variables["RAILYARD_TOPO_FILE"] = folder.write("pcie.json", R"({"railyard": 1, "gpus": [
      {"bus": "0000:fc:00.0", "numa": 0, "bridges": ["0000:fa:00.0", "0000:fb:00.0"]},
      {"bus": "0000:fd:00.0", "numa": 0, "bridges": ["0000:fa:00.0", "0000:fb:01.0"]}]})");
  EXPECT_EQ(run(under_run(2, scenario("lists-mapped-peers")), variables).out, "mm");
  if (!kThreadSanitizer) expect_pass(run(under_run(2, pe_tests("Atomics.*")), variables));

  variables["RAILYARD_TRANSPORTS"] = "p2p";
  EXPECT_EQ(run(under_run(2, scenario("nothing")), variables).status, 0);
  EXPECT_THAT(run(under_run(2, scenario("adds")), variables).err, testing::HasSubstr("need a network"));
}

}  // namespace
}  // namespace railyard::test
