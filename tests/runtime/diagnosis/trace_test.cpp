// RAILYARD_TRACE, as `railyard trace` reads it back.

#include <filesystem>

#include "runtime/diagnosis/clock_map.hpp"
#include "runtime/diagnosis/jobs.hpp"

namespace railyard::test {
namespace {

class Traced : public testing::Test {
 protected:
  Outcome job(const Command& command, Variables variables = {}) const {
    variables.insert({"RAILYARD_TRACE", file_});
    return run(command, variables, kJobLimit);
  }

  Outcome summary() const { return run({tool(), "trace", file_, "--format", "csv"}); }

  /// All that the scenario "exchange" does.
  static auto has_exchange(const std::string& route) {
    return AllOf(HasSubstr("\n1,2," + route + ",2,0,0,48\n"), HasSubstr("\n1,0," + route + ",0,1,0,8\n"),
                 ContainsRegex("\n2,0," + route + ",[12],0,[01],40\n"), HasSubstr("\n2,1,wait_until,1,"),
                 HasSubstr("\n0,2,wait,1,"), ContainsRegex("\n[0-2],[0-2],barrier,"));
  }

  ScratchFolder folder_;
  std::string file_ = folder_.path() + "/a \"job\".json";
};

TEST_F(Traced, HostsAndKernelsShareOneFile) {
  const Outcome outcome = job(under_run(3, diagnosed("exchange")));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err + summary().err, "");
  EXPECT_THAT(summary().out, AllOf(has_exchange("direct"), Not(HasSubstr("never ended"))));
  EXPECT_THAT(contents_of(file_),
              AllOf(HasSubstr("block 0 thread 0"), HasSubstr("3 PEs from 0 by 1, slot 0 of kernels")));
}

TEST_F(Traced, AStridedPutIsBlamedOnlyForItsOwnElements) {
  EXPECT_EQ(job(under_run(3, diagnosed("strided-put"))).status, 0);
  EXPECT_THAT(summary().out, AllOf(HasSubstr("\n0,2,wait_until,1,"), HasSubstr("\n0,1,wait_all,1,")));
}

TEST_F(Traced, TheProxyNamesItsRail) {
  if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  EXPECT_EQ(job(under_run(3, diagnosed("exchange")), {{"RAILYARD_TRANSPORTS", "fabric"}}).status, 0);
  EXPECT_THAT(summary().out,
              AllOf(has_exchange("tcp"), ContainsRegex("Failovers\n(.*\n)?1,0,tcp,[0-9]+,1,0,[0-9]+,0\n")));
}

TEST_F(Traced, PesWithoutTheFileOrTheClockOfPe0AreInItToo) {
  if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  const Command later_boot{"unshare", "--map-root-user", "--time", "--monotonic", "86400"};
  Command trial = later_boot;
  trial.emplace_back("true");
  if (run(trial).status != 0) GTEST_SKIP() << "this machine has no time namespaces";
  const std::string script = R"(mkdir -p "$0/$RAILYARD_RUN_RANK" && cd "$0/$RAILYARD_RUN_RANK" || exit
                                ((RAILYARD_RUN_RANK == 1)) || shift 5; exec "$@")";
  Command pe{"bash", "-c", script, folder_.path()};
  for (const Command& part : {later_boot, diagnosed("exchange")}) pe.insert(pe.end(), part.begin(), part.end());
  const Outcome outcome = job(under_run(3, pe), {{"RAILYARD_TRACE", "t.json"}, {"RAILYARD_TRANSPORTS", "fabric"}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  file_ = folder_.path() + "/0/t.json";
  // A day late, PE 1's put would not be what ended the wait of PE 2.
  EXPECT_THAT(summary().out, has_exchange("tcp"));
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path() + "/1"));
}

TEST_F(Traced, ItIsWrittenWhenAPeIsKilled) {
  EXPECT_EQ(job(under_run(3, diagnosed("exchange-and-die"))).status, 1);
  EXPECT_THAT(summary().err, HasSubstr("the trace has nothing of PE 1"));
  EXPECT_THAT(summary().out, HasSubstr("\n2,0,direct,"));
}

TEST_F(Traced, ItIsWrittenBeforeMpiAborts) {
  if (!RAILYARD_TESTS_MPI) GTEST_SKIP() << "this build has no MPI";
  EXPECT_THAT(job(under_mpirun(3, diagnosed("exchange-and-fault"))).err,
              HasSubstr("must make the same collective calls"));
  EXPECT_THAT(summary().out, HasSubstr("\n1,2,direct,2,0,0,48\n"));
  EXPECT_EQ(summary().err, "");
}

TEST_F(Traced, ItSaysWhatItDropped) {
  const Outcome outcome = job(under_run(3, diagnosed("exchange")), {{"RAILYARD_TRACE_EVENTS", "1"}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("PE 1: warning: the trace lacks this PE's last [0-9]+ events"));
  EXPECT_THAT(summary().err, ContainsRegex("PEs 0-2 dropped [0-9]+ events"));
  EXPECT_THAT(contents_of(file_), HasSubstr(R"("of_kernels":3)"));
}

TEST_F(Traced, AFileThatCannotBeMadeStopsInit) {
  for (const std::string& file : {folder_.path() + "/no/folder", folder_.path(), std::string("/dev/null")}) {
    const Outcome outcome = job(under_run(2, diagnosed("exchange")), {{"RAILYARD_TRACE", file}});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("cannot write the trace to " + file));
  }
}

TEST(ClockMapOfAGpu, TakesTheNominalRateUntilItKnowsBetter) {
  ClockMap map;
  EXPECT_EQ(map(12345), 12345);
  map.add({5'000, 1'000'000'000});
  map.add({5'000 + 2'000'000, 1'020'004'000});  // 100 MHz, read 4 us late
  EXPECT_EQ(map(5'000 + 100'000'000), 2'000'000'000);
  EXPECT_EQ(map(4'000), 999'990'000);
  map.add({5'000 + 1'000'000'000, 11'000'300'000});  // 30 ppm slow
  EXPECT_EQ(map(5'000 + 100'000'000), 2'000'030'000);
}

}  // namespace
}  // namespace railyard::test
