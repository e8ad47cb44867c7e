// Simulated NICs whose ports fail. Each job checks its data and its counters, and says WRONG RESULT otherwise.

#include "runtime/simulated_nics.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr std::size_t kStriped = 192 << 10;

class RailFaults : public FourNics {
 protected:
  RailFaults() { variables_["RAILYARD_TIMEOUT"] = "6"; }

  Outcome job_with(const std::string& fault, int seed = 0) const {
    return job(traffic(3, kStriped, {std::to_string(seed), fault}));
  }

  /// By turns the main rail and the other, at either end.
  Outcome job_with_cut(int seed) const { return job_with(set_ports(std::to_string(seed % 4), "cut"), seed); }

  static std::string flap(const std::string& nic, const std::string& state) {
    return set_ports(nic, state) + "; sleep 1; " + set_ports(nic, "up");
  }

  void expect_failovers(int first_seed, int end_seed) {
    variables_["RAILYARD_FAILOVER"] = "1";
    for (int seed = first_seed; seed < end_seed && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      const Outcome outcome = job_with_cut(seed);
      expect_right(outcome);
      EXPECT_THAT(outcome.out, HasSubstr("PE 0 is right after 1 failovers"));
      EXPECT_THAT(outcome.err,
                  ContainsRegex("warning: a route to PE 1 on [^\n]* has failed: mlx5_" + std::to_string(seed % 2)));
    }
  }

  void expect_to_survive_flaps(const std::string& state, int seconds_between) {
    variables_.insert({{"RAILYARD_FAILOVER", "1"}, {"RAILYARD_STATS", "1"}});
    const std::string pause = "; sleep " + std::to_string(seconds_between) + "; ";
    const Outcome outcome = job_with(flap("0", state) + pause + flap("1", state) + "; sleep 2");
    expect_right(outcome);
    EXPECT_THAT(outcome.err, ContainsRegex("PE 0: to PE 1: [^\n]*connections 2, failovers 2"));
    for (const std::string nic : {"mlx5_0", "mlx5_1"}) {
      EXPECT_THAT(outcome.err, ContainsRegex("a route to PE 1 on [^\n]* works again: " + nic));
      EXPECT_THAT(outcome.err, ContainsRegex("PE 0: rail " + nic + ":1: [^\n]*connections 1, failovers 1"));
    }
  }
};

TEST_F(RailFaults, WithFailoverEachCutFinishesRight) { expect_failovers(0, 8); }

TEST_F(RailFaults, TheTraceShowsEachRailAndTheFailover) {
  const ScratchFolder folder;
  variables_.insert({{"RAILYARD_FAILOVER", "1"}, {"RAILYARD_TRACE", folder.path() + "/trace.json"}});
  expect_right(job_with_cut(0));
  const std::string summary = run({tool(), "trace", variables_["RAILYARD_TRACE"], "--format", "csv"}).out;
  EXPECT_THAT(summary, ContainsRegex("\n0,1,mlx5_0:1,[0-9]+,[0-9]+,[0-9]+,[0-9]+,1\n"));
  EXPECT_THAT(summary, ContainsRegex("\n0,1,mlx5_1:1,[0-9]+,[0-9]+,[0-9]+,[0-9]+,0\n"));
}

TEST_F(RailFaults, RailsWhosePortsFlapAreTakenBack) { expect_to_survive_flaps("down", 1); }
TEST_F(RailFaults, RailsThatAreCutForASecondAreTakenBack) { expect_to_survive_flaps("cut", 2); }

using SoakRailFaults = RailFaults;

TEST_F(SoakRailFaults, WithFailoverManyMoreCutsFinishRight) { expect_failovers(8, 100); }
TEST_F(SoakRailFaults, FlapsFarApartAreSurvived) { expect_to_survive_flaps("down", 12); }

TEST_F(RailFaults, EveryFamilyLeavesAPortThatFlapsAndComesBack) {
  variables_ = {{"RAILYARD_TRANSPORTS", "verbs"}, {"RAILYARD_FAILOVER", "1"}, {"RAILYARD_TIMEOUT", "6"}};
  for (const Command& family : {Command{"mlx5"}, Command{"bnxt"}, Command{"ionic"}}) {
    if (const std::string why = why_not_simulated(family); !why.empty()) GTEST_SKIP() << why;
    options_ = family;
    const Outcome outcome = job_with(flap("0", "down") + "; sleep 1");
    expect_right(outcome);
    EXPECT_THAT(outcome.out, HasSubstr("PE 0 is right after 1 failovers"));
    EXPECT_THAT(outcome.err, ContainsRegex("0:1 is down.*works again")) << family[0];
  }
}

TEST_F(RailFaults, WithFailoverPortsThatAreDownTogetherForAMomentOnlyCostTime) {
  variables_["RAILYARD_FAILOVER"] = "1";
  variables_["RAILYARD_TIMEOUT"] = "60";
  const std::string together = set_ports("0 1", "down") + "; sleep 0.3; " + set_ports("0 1", "up");
  const std::string overlapping =
      set_ports("0", "down") + "; sleep 0.5; " + set_ports("1", "down") + "; sleep 0.1; " + set_ports("0", "up");
  for (const std::string& fault : {together, overlapping}) expect_right(job_with(fault));
  options_ = {"mlx5"};
  variables_.erase("RAILYARD_NIC_MAP");
  expect_right(job_with(together));
}

TEST_F(RailFaults, AJobThatHasFallenBackToTcpReturnsToItsRail) {
  if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  options_ = {"mlx5", "--nics", "1"};
  variables_ = {{"RAILYARD_TRANSPORTS", "verbs,fabric"}, {"RAILYARD_FAILOVER", "1"}, {"RAILYARD_TIMEOUT", "6"}};
  const Outcome outcome = job_with(flap("0", "down") + "; sleep 2");
  expect_right(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("Going on with (net|tcp).*works again: mlx5_0"));
}

TEST_F(RailFaults, ByDefaultAShortFlapOnlyCostsTime) {
  variables_["RAILYARD_TIMEOUT"] = "60";
  const Outcome outcome = job_with(flap("0 1", "down"));
  expect_right(outcome);
  EXPECT_THAT(outcome.out, HasSubstr("PE 0 is right after 0 failovers"));
}

TEST_F(RailFaults, ByDefaultACutFinishesRightOrIsNamed) {
  for (int seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    const Outcome outcome = job_with_cut(seed);
    // Only stripes take the second rail, and those are never in doubt.
    if (seed % 2 == 1 || outcome.status == 0) {
      expect_right(outcome);
    } else {
      expect_named_failure(outcome, "mlx5_.:1, GID 3 .*RAILYARD_FAILOVER=1");
    }
  }
}

TEST_F(RailFaults, ARailThatStallsAndReportsNothingIsLeftOrNamed) {
  variables_["LD_PRELOAD"] = build_path("tests/libruntime_mute_nic.so");
  variables_["RAILYARD_TIMEOUT"] = "4";
  for (const int rail : {0, 1}) {
    SCOPED_TRACE(rail);
    variables_["RAILYARD_FAILOVER"] = rail == 0 ? "1" : "0";
    const Outcome outcome = job_with_cut(rail);
    expect_right(outcome);
    EXPECT_THAT(outcome.err,
                ContainsRegex("has failed: mlx5_" + std::to_string(rail) + "[^\n]*nothing has finished in 2 s"));
  }
  expect_named_failure(job_with_cut(0),
                       "no answer in 4 s from PE . on [^ ]* over mlx5_[02][^m]* to mlx5_[02][^m]*; check");
}

TEST_F(RailFaults, WithAllRailsCutTheJobSaysSo) {
  variables_["RAILYARD_FAILOVER"] = "1";
  expect_named_failure(job_with(set_ports("0 1 2 3", "cut")),
                       "no route to PE . on [^ ]* works: mlx5_.:1, GID 3 [^\n]*retry");
}

TEST_F(RailFaults, AKilledPeIsNamed) {
  const ScratchFolder folder;
  Command during_init = scenario("dies-during-init");
  during_init.push_back(folder.path() + "/chosen");
  for (const Command& program :
       {during_init, scenario("dies-during-barrier"), traffic(3, kStriped, {"0", "kill -9 $PPID"})}) {
    const Outcome outcome = job(program);
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, ContainsRegex("caught: PE (0: [^\n]*PE 1|1: [^\n]*PE 0)")) << program[1];
  }
}

}  // namespace
}  // namespace railyard::test
