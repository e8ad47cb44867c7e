// Real queue pairs. CTest runs this program inside scripts/rdma-vm, with 2 NUMA nodes and a Soft-RoCE NIC on each.

#include <array>
#include <filesystem>

#include "runtime/jobs.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

long sent_by(int nic) {
  return std::stol(contents_of("/sys/class/net/nic" + std::to_string(nic) + "/statistics/tx_bytes"));
}

class Verbs : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists("/sys/class/infiniband/rxe1")) {
      GTEST_SKIP() << "run it under scripts/rdma-vm --numa 2 --nics 2";
    }
  }

  /// The first GPU is on the second node, so that no choice in the order of ranks comes out right by chance.
  void lay_two_gpus_over_the_machine() {
    only_verbs_["RAILYARD_TOPO_FILE"] = folder_.write("gpus.json", R"({"railyard": 1, "gpus": [
        {"bus": "0000:a0:00.0", "numa": 1, "arch": "sm_80"}, {"bus": "0000:b0:00.0", "numa": 0, "arch": "sm_80"}]})");
  }

  ScratchFolder folder_;
  Variables only_verbs_ = {{"RAILYARD_TRANSPORTS", "verbs"}};
  const Variables mixed_ = {{"RAILYARD_TRANSPORTS", "p2p,verbs"}};
};

TEST_F(Verbs, OneSidedWithFlushes) {
  lay_two_gpus_over_the_machine();
  only_verbs_["RAILYARD_NET_GDR_LEVEL"] = "SYS";
  ASSERT_THAT(run({tool(), "plan", "--format", "json"}, only_verbs_).out, ContainsRegex("\"gdr\": *true"));
  expect_pass(run(under_run(2, pe_tests("-*Wave*:Refusal.*")), only_verbs_));
}

TEST_F(Verbs, ByMessageWhereNicsMayNotReachTheHeap) {
  lay_two_gpus_over_the_machine();
  only_verbs_["RAILYARD_NET_GDR_LEVEL"] = "LOC";
  only_verbs_["RAILYARD_QUEUE_DEPTH"] = "64";
  expect_pass(run(under_run(2, pe_tests("*Transfer.*:Atomics.*:KernelOrder.*-*Wave*:*Block*:Stream*")), only_verbs_));
}

TEST_F(Verbs, MixedRoutesWithRoundRobinRanksOnTheShortestRing) {
  Variables variables = mixed_;
  variables["RAILYARD_QUEUE_DEPTH"] = "64";
  expect_pass(run(under_run(3, pe_tests("Atomics.*:*Order*:*Diverged*:*Stack*"),
                            {"--pretend-hosts", "2", "--placement", "round-robin"}),
                  variables));
}

TEST_F(Verbs, EachPeSendsFromItsPlannedNicAndKeepsItsMemoryOnItsNode) {
  lay_two_gpus_over_the_machine();
  only_verbs_["RAILYARD_NET_GDR_LEVEL"] = "SYS";
  for (const int pe : {0, 1}) {
    const int planned = 1 - pe;
    const Outcome plan = run({tool(), "plan", "--pe", std::to_string(pe), "--format", "json"}, only_verbs_);
    ASSERT_THAT(plan.out, ContainsRegex("\"nic\": *\"rxe" + std::to_string(planned) + "\"")) << plan;

    const std::array before = {sent_by(0), sent_by(1)};
    const Outcome job = run(under_run(2, {build_path("tests/runtime_placement_pe"), std::to_string(pe)}), only_verbs_);
    ASSERT_EQ(job.status, 0) << job;
    EXPECT_GE(sent_by(planned) - before[planned], 4 << 20);
    EXPECT_LT(sent_by(1 - planned) - before[1 - planned], 1 << 20);
    EXPECT_THAT(job.out, HasSubstr("PE 0: heap {1} ring {1} bounce {1} kernel_status {1}"));
    EXPECT_THAT(job.out, HasSubstr("PE 1: heap {0} ring {0} bounce {0} kernel_status {0}"));
  }
}

TEST_F(Verbs, DeadPeerIsNamed) {
  const Outcome outcome = run(under_run(2, scenario("dies-during-gets")), only_verbs_);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("caught: PE 0: [^\n]*PE 1"));
}

TEST_F(Verbs, LowLimitOnLockedMemoryIsNamed) {
  Command command = {"setpriv", "--bounding-set=-ipc_lock", "prlimit", "--memlock=65536"};
  for (const std::string& word : under_run(2, scenario("nothing"))) command.push_back(word);
  EXPECT_THAT(run(command, only_verbs_).err,
              ContainsRegex("init: no route to PE . on [a-z]* works: rxe.: cannot register [^\n]* 64 KiB: raise it"));
}

}  // namespace
}  // namespace railyard::test
