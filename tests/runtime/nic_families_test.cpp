// The vendors' own providers, on the simulated driver of scripts/nic-sim.

#include <regex>

#include "runtime/simulated_nics.hpp"
#include "support/namespaces.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// tests/doorbell has the jobs whose kernels ring.
const Variables kOnlyVerbs = {{"RAILYARD_TRANSPORTS", "verbs"}, {"RAILYARD_DOORBELL", "proxy"}};

class NicFamily : public testing::TestWithParam<Command> {
 protected:
  void SetUp() override {
    if (const std::string why = why_not_simulated(GetParam()); !why.empty()) GTEST_SKIP() << why;
  }

  static Command reordering() {
    Command options = GetParam();
    options.insert(options.end(), {"--reorder", "7"});
    return options;
  }
};

INSTANTIATE_TEST_SUITE_P(, NicFamily, testing::Values(Command{"mlx5"}, Command{"bnxt", "--newest"}, Command{"ionic"}),
                         [](const auto& each) { return each.param[0]; });

// Programs that know nothing of Railyard, in a network namespace, since they listen on all addresses.
TEST_P(NicFamily, TheSimulationRunsOtherPrograms) {
  if (!why_no_namespaces().empty()) GTEST_SKIP() << why_no_namespaces();
  if (!is_installed("ib_write_bw")) GTEST_SKIP() << "perftest is not installed";
  const std::string script = R"(set -e; ip link set lo up; nics=($(ls "$SYSFS_PATH/class/infiniband"))
      for program in "ibv_rc_pingpong -c -g" ib_{write,read,send,atomic}_bw" -F -s 8 -x"; do
        $program 1 -n 200 -d "${nics[0]}" & until ss -Hltn | grep -q .; do kill -0 $!; sleep 0.01; done
        $program 1 -n 200 -d "${nics[1]}" 127.0.0.1; wait $!
      done)";
  const Outcome outcome = run_on_nics(GetParam(), on_two_machines(script));
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_P(NicFamily, AllOperationsWork) {
  const Outcome outcome = run_on_nics(GetParam(), under_run(2, all_pe_tests()), kOnlyVerbs);
  expect_pass(outcome);
  EXPECT_THAT(outcome.err, Not(ContainsRegex("by message|staged|has failed")));
}

TEST_P(NicFamily, AllOperationsWorkWhenWritesPassEachOther) {
  expect_pass(run_on_nics(reordering(), under_run(2, all_pe_tests()), kOnlyVerbs));
}

TEST(Reordering, BreaksAJobThatWronglySaysThatWritesAreOrdered) {
  Variables variables = kOnlyVerbs;
  variables["RAILYARD_ORDERED_WRITES"] = "1";
  const Command job = under_run(2, pe_tests("KernelOrder.SignalSet*:KernelOrder.FenceHoldsAPutBack"));
  // Here only writes with relaxed ordering pass others, so none of those may be a flag or follow a fence.
  expect_pass(run_on_nics({"mlx5"}, under_run(2, pe_tests("*Order*")), variables));
  for (const char* const ringer : {"proxy", "gpu"}) {
    variables["RAILYARD_DOORBELL"] = ringer;
    EXPECT_THAT(run_on_nics({"mlx5", "--reorder", "7"}, job, variables).out, HasSubstr("[  FAILED  ] KernelOrder"))
        << ringer;
  }
}

TEST(Reordering, LeavesTheOtherApisRightOnMixedRoutes) {
  for (const Command& program : {openshmem_tests(), rocshmem_tests()}) {
    expect_pass(run_on_nics({"mlx5", "--reorder", "3"}, under_run(3, program, {"--pretend-hosts", "2"}),
                            {{"RAILYARD_TRANSPORTS", "p2p,verbs"}}));
  }
}

TEST(Bnxt, AProviderThatMisplacesTheAddendIsCaughtAtInit) {
  if (!run({"dpkg-query", "--show", "--showformat=${Version}", "ibverbs-providers"}).out.starts_with("44.0")) {
    GTEST_SKIP() << "only rdma-core 44.0 has that fault";
  }
  const Outcome outcome = run_on_nics({"bnxt"}, under_run(2, pe_tests("Atomics.*:HostOrder.*")), kOnlyVerbs);
  expect_pass(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("warning: atomics go by message, since a fetch-add of bnxt_re. gave a wrong"));
}

TEST(Ionic, ThousandsOfPeersCostLittleMemoryAndNoInstructions) {
  if (const std::string why = why_not_simulated({"ionic"}); !why.empty()) GTEST_SKIP() << why;
  constexpr int kPeers = 1024;
  const Outcome outcome = run_on_nics({"ionic"}, {build_path("bin/railyard-bench-peers"), std::to_string(kPeers), "4"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto figure = [&](const std::string& name) {
    std::smatch match;
    EXPECT_TRUE(std::regex_search(outcome.out, match, std::regex(name + " ([0-9.]+)"))) << name << outcome;
    return std::stod(match.str(1));
  };
  EXPECT_LT(figure("memory"), 32 * 1024 + 16 * kPeers);
  EXPECT_NEAR(figure("put-among-all"), figure("put-among-one"), figure("put-among-one") / 100);
  EXPECT_NEAR(figure("tick-among-all"), figure("tick-among-one"), figure("tick-among-one") / 10);
}

}  // namespace
}  // namespace railyard::test
