// Real queue pairs on wires that fail. Each job checks its data and its counters, and says WRONG RESULT otherwise.

#include "runtime/four_nics.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr std::size_t kStriped = 192 << 10;

std::string lose(int percent, const std::string& nics) {
  return "for n in " + nics + "; do tc qdisc add dev nic$n root netem loss " + std::to_string(percent) + "%; done";
}

constexpr const char* kMend = "for n in 0 1 2 3; do tc qdisc del dev nic$n root; done 2>&-; true";

class RailFaults : public FourNics {
 protected:
  RailFaults() { variables_["RAILYARD_TIMEOUT"] = "16"; }

  void SetUp() override {
    FourNics::SetUp();
    if (!IsSkipped()) arrange("true", kMend);
  }

  /// By turns the main rail and the other, in each direction.
  Outcome job_with_cut(int seed) const {
    const Outcome outcome = job(traffic(3, kStriped, {std::to_string(seed), lose(100, std::to_string(seed % 4))}));
    run({"sh", "-c", kMend});
    return outcome;
  }

  void expect_failovers(int first_seed, int end_seed) {
    variables_["RAILYARD_FAILOVER"] = "1";
    for (int seed = first_seed; seed < end_seed && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      const Outcome outcome = job_with_cut(seed);
      expect_right(outcome);
      EXPECT_THAT(outcome.out, HasSubstr("PE 0 is right after 1 failovers"));
      EXPECT_THAT(outcome.err,
                  ContainsRegex("warning: a route to PE 1 on [^\n]* has failed: rxe" + std::to_string(seed % 2)));
    }
  }

  static void expect_named_failure(const Outcome& outcome, const std::string& cause) {
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, AllOf(ContainsRegex("caught: PE 0: [^\n]*" + cause),
                                   ContainsRegex("caught: PE 1: [^\n]*" + cause), Not(HasSubstr("WRONG RESULT"))));
  }
};

TEST_F(RailFaults, WithFailoverEachCutFinishesRight) { expect_failovers(0, 4); }

using SoakRailFaults = RailFaults;

TEST_F(SoakRailFaults, WithFailoverManyMoreCutsFinishRight) { expect_failovers(4, 20); }

TEST_F(RailFaults, ByDefaultACutFinishesRightOrIsNamed) {
  for (int seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    const Outcome outcome = job_with_cut(seed);
    // Only stripes take the second rail, and those are never in doubt.
    if (seed % 2 == 1 || outcome.status == 0) {
      expect_right(outcome);
    } else {
      expect_named_failure(outcome, "rxe.:1, GID 1 .*RAILYARD_FAILOVER=1");
    }
  }
}

TEST_F(RailFaults, ARailThatStallsAndReportsNothingIsLeftOrNamed) {
  variables_["LD_PRELOAD"] = build_path("tests/libruntime_mute_nic.so");
  for (const int rail : {0, 1}) {
    SCOPED_TRACE(rail);
    variables_["RAILYARD_FAILOVER"] = rail == 0 ? "1" : "0";
    const Outcome outcome = job_with_cut(rail);
    expect_right(outcome);
    EXPECT_THAT(outcome.err,
                ContainsRegex("has failed: rxe" + std::to_string(rail) + "[^\n]*nothing has finished in 8 s"));
  }
  expect_named_failure(job_with_cut(0),
                       "no answer in 16 s from PE . on localhost over rxe[02][^x]* to rxe[02][^x]*; check");
}

TEST_F(RailFaults, APeWithOneRailBorrowsAnotherNic) {
  variables_.erase("RAILYARD_NIC_MAP");
  variables_.insert({{"RAILYARD_NICS", "rxe0,rxe1"}, {"RAILYARD_FAILOVER", "1"}});
  const Outcome outcome = job_with_cut(0);
  expect_right(outcome);
  EXPECT_THAT(outcome.out, HasSubstr("PE 0 is right after 1 failovers"));
}

TEST_F(RailFaults, LostPacketsOnlyCostTime) { expect_right(job(traffic(3, 32 << 10, {"0", lose(5, "0 1 2 3")}))); }

TEST_F(RailFaults, AFirstGidThatGoesNowhereGivesWayToTheNext) {
  variables_["RAILYARD_NIC_MAP"] = "0=rxe0,1=rxe2";
  arrange(
      "ip address add 198.51.100.1/24 dev nic0; ip address add 198.51.100.3/24 dev nic2;"
      "ip neighbour replace 192.0.2.3 lladdr 52:54:00:00:00:99 dev nic0",
      "ip address del 198.51.100.1/24 dev nic0; ip address del 198.51.100.3/24 dev nic2;"
      "ip neighbour del 192.0.2.3 dev nic0");
  const Outcome outcome = job(traffic(2, kStriped));
  expect_right(outcome);
  EXPECT_THAT(outcome.err,
              ContainsRegex("has failed: rxe0:1, GID 1 [^\n]*Going on with rxe0:1, GID 2 .::ffff:198.51.100.1"));

  Variables many = variables_;
  many["RAILYARD_QPS_PER_RAIL"] = "8";
  many["RAILYARD_STATS"] = "1";
  EXPECT_THAT(run(under_run(2, traffic(1, 1000)), many).err, ContainsRegex("PE 0: to PE 1: [^\n]*connections 8"));

  variables_["RAILYARD_GID_INDEX"] = "1";
  expect_named_failure(job(traffic(2, kStriped)), "no route to PE . on [^\n]*192.0.2.3");
}

TEST_F(RailFaults, RailsWithNoRouteBetweenThemGiveWayToOneRail) {
  variables_.erase("RAILYARD_NIC_MAP");
  variables_["RAILYARD_NICS"] = "rxe0,rxe1";
  arrange("ip address del 192.0.2.2/24 dev nic1; ip address add 203.0.113.2/24 dev nic1;" + lose(100, "0 1"),
          "ip address del 203.0.113.2/24 dev nic1; ip address add 192.0.2.2/24 dev nic1");
  const Outcome outcome = job(traffic(2, kStriped));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("Going on with (rxe0[^\n]* to rxe0|rxe1[^\n]* to rxe1)"));
}

TEST_F(RailFaults, WhereNoRailCanBeOpenedTcpIsTheLastResort) {
  Command command = {"setpriv", "--bounding-set=-ipc_lock", "prlimit", "--memlock=65536"};
  for (const std::string& word : under_run(2, traffic(2, kStriped))) command.push_back(word);
  const Outcome outcome = run(command, {{"RAILYARD_TRANSPORTS", "verbs,fabric"}});
  expect_right(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("warning: [^\n]*ulimit -l[^\n]*Going on with (net|tcp)"));
}

TEST_F(RailFaults, WithAllRailsCutTheJobSaysSo) {
  variables_["RAILYARD_FAILOVER"] = "1";
  expect_named_failure(job(traffic(3, kStriped, {"0", lose(100, "0 1 2 3")})),
                       "no route to PE . on localhost works: rxe.:1, GID 1 [^\n]*retry");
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

// Last, since the port comes back with other GIDs.
TEST_F(RailFaults, APortThatGoesDownIsLeft) {
  variables_["RAILYARD_FAILOVER"] = "1";
  arrange("true", "ip link set nic0 up");
  const Outcome outcome = job(traffic(3, kStriped, {"0", "ip link set nic0 down"}));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, HasSubstr("warning: rxe0:1 is down"));
}

}  // namespace
}  // namespace railyard::test
