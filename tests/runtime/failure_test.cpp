// How a job starts and ends, and what its PEs say when it goes wrong.

#include "base/text.hpp"
#include "runtime/jobs.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr std::chrono::seconds kLimit(60);

Outcome run_scenario(int pes, const std::string& name, const Variables& variables = {}) {
  return run(under_run(pes, scenario(name)), variables, kLimit);
}

class OnEachRoute : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!RAILYARD_TESTS_FABRIC && GetParam() == std::string("fabric")) GTEST_SKIP() << "this build has no libfabric";
  }

  static Outcome job(int pes, const std::string& name) {
    return run_scenario(pes, name, {{"RAILYARD_TRANSPORTS", GetParam()}});
  }
};

INSTANTIATE_TEST_SUITE_P(, OnEachRoute, testing::Values("p2p", "fabric"));

TEST_P(OnEachRoute, EveryWaitEndsAndNamesThePeThatLeft) {
  for (const char* name : {"dies-during-barrier", "dies-during-allocate", "dies-during-host-wait",
                           "dies-during-kernel-wait", "dies-during-kernel-test", "dies-during-gets", "exits-early"}) {
    const Outcome outcome = job(3, name);
    EXPECT_EQ(outcome.status, 1) << name << outcome;
    EXPECT_THAT(outcome.err, ContainsRegex("caught: PE 0: [^\n]*PE 2")) << name;
    EXPECT_THAT(outcome.err, ContainsRegex("caught: PE 1: [^\n]*PE 2")) << name;
  }
}

TEST_P(OnEachRoute, DifferentCollectiveCallsAreNamed) {
  const Outcome outcome = job(2, "finalizes-early");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("PE 1 called finalize while PE 0 called barrier|"
                                         "PE 0 called barrier while PE 1 called finalize"));
}

TEST_P(OnEachRoute, KernelThatNamesNoPeEndsTheJob) {
  const Outcome outcome = job(2, "kernel-names-no-pe");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("caught: PE 0: synchronize: thread 0 of a kernel's block 0 named PE 99"));
  EXPECT_THAT(outcome.err, ContainsRegex("caught: PE 1: [^\n]*PE 0"));
}

TEST_P(OnEachRoute, JobCanStartAgain) {
  const Outcome outcome = job(2, "starts-again");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "555555");
}

TEST_P(OnEachRoute, FinalizeMayComeFromAnExitHandler) {
  const Outcome outcome = job(2, "finalizes-at-exit");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST(Start, LauncherThatCannotBeJoinedGetsAWarning) {
  EXPECT_THAT(run(scenario("nothing"), {{"WORLD_SIZE", "8"}}).err,
              HasSubstr("WORLD_SIZE is set but RANK is not, so this process runs alone"));
}

TEST(Failure, CollectivesThatDisagreeAreNamed) {
  EXPECT_THAT(run_scenario(2, "kernels-disagree").err, ContainsRegex("block 0 is in another collective than PE [01]"));
  EXPECT_THAT(run_scenario(2, "sizes-disagree").err,
              ContainsRegex("called reduce while PE [01] called it with another size"));
}

TEST(Failure, TheLimitOnTeamsIsAsStated) {
  const Outcome outcome = run(scenario("runs-out-of-teams"));
  EXPECT_EQ(outcome.out, "253 made\n");
  EXPECT_THAT(outcome.err, HasSubstr("none of the 253 slots for split teams is free"));
}

TEST(Failure, TeamOfAnEarlierJobIsRefused) {
  EXPECT_THAT(run(scenario("keeps-a-team")).err, HasSubstr("barrier: the team has been destroyed"));
}

TEST(Failure, CheckFindsAKernelsAddressOutsideTheHeapOnTheDirectRoute) {
  EXPECT_THAT(run_scenario(2, "kernel-leaves-the-heap", {{"RAILYARD_CHECK", "1"}}).err,
              HasSubstr("thread 0 of a kernel's block 0 reached outside the allocated part of the heap of PE 1"));
}

TEST(Failure, ProxyRefusesAnAddressOutsideTheHeap) {
  if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  const Outcome outcome = run_scenario(2, "kernel-leaves-the-heap", {{"RAILYARD_TRANSPORTS", "fabric"}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("8 bytes of PE 1 reaches outside the allocated part"));
}

TEST(Failure, StoppedPeerGetsOnlyAWarning) {
  if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  const Outcome outcome =
      run_scenario(2, "is-stopped-for-a-while", {{"RAILYARD_TRANSPORTS", "fabric"}, {"RAILYARD_TIMEOUT", "2"}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("warning: no answer in 2 s from PE 1 on [^\n]*stopped in a debugger"));
}

TEST(Failure, CallOutsideAJobSaysSo) {
  EXPECT_THAT(run(scenario("calls-before-init")).err, HasSubstr("barrier: called before init"));
  EXPECT_THAT(run(scenario("calls-after-finalize")).err, HasSubstr("put: called after finalize"));
}

TEST(Failure, SettingThatDoesNotParseIsNamed) {
  const Outcome outcome = run(scenario("nothing"), {{"RAILYARD_HEAP_SIZE", "lots"}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("RAILYARD_HEAP_SIZE.*lots"));
}

Outcome run_with_one_setting_each(const std::string& first, const std::string& second) {
  const ScratchFolder folder;
  const char* const script = R"(if mkdir "$1/taken" 2>&-; then set=$2; else set=$3; fi; exec env "$set" "$4" nothing)";
  return run(under_run(2, {"sh", "-c", script, "sh", folder.path(), first, second, scenario("").front()}));
}

TEST(Failure, SettingsThatDifferBetweenPesAreNamed) {
  EXPECT_THAT(run_with_one_setting_each("RAILYARD_HEAP_SIZE=1M", "RAILYARD_HEAP_SIZE=2M").err,
              ContainsRegex("PE 0 has RAILYARD_HEAP_SIZE=[0-9]+ but PE 1 has RAILYARD_HEAP_SIZE="));
  EXPECT_THAT(run_with_one_setting_each("RAILYARD_CROSS_RAIL=0", "RAILYARD_CROSS_RAIL=1").err,
              HasSubstr("but PE 1 has RAILYARD_CROSS_RAIL="));
  EXPECT_EQ(run_with_one_setting_each("RAILYARD_HEAP_SIZE=1024m", "RAILYARD_CROSS_RAIL= 1").status, 0);
}

TEST(Start, MistypedSettingGetsAWarning) {
  EXPECT_THAT(run(scenario("nothing"), {{"RAILYARD_HEAPSIZE", "1M"}}).err,
              HasSubstr("RAILYARD_HEAPSIZE is not a setting"));
}

TEST(Start, DirectJobSaysNothing) {
  const Outcome outcome = run_scenario(2, "nothing");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
}

TEST(Start, UntouchedHeapCostsNoMemory) {
  const Outcome outcome = run_scenario(2, "allocates-8-gib", {{"RAILYARD_HEAP_SIZE", "8GiB"}});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_LT(parse_number<long>(outcome.out).value(), 256 << 10) << "KiB resident";
}

}  // namespace
}  // namespace railyard::test
