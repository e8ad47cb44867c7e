// What needs a kernel's own verbs and wires. CTest runs this program inside scripts/rdma-vm, where NIC i is nic<i>,
// rxe<i> and 192.0.2.<i+1>. Traffic within one NIC never reaches the wire.

#include <filesystem>

#include "runtime/jobs.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr std::size_t kStriped = 192 << 10;
constexpr const char* kMend = "for n in 0 1 2 3; do tc qdisc del dev nic$n root; done 2>&-; true";

std::string lose(int percent, const std::string& nics) {
  return "for n in " + nics + "; do tc qdisc add dev nic$n root netem loss " + std::to_string(percent) + "%; done";
}

double left_by(int nic) {
  return std::stod(contents_of("/sys/class/net/nic" + std::to_string(nic) + "/statistics/tx_bytes"));
}

class SoftRoceRails : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists("/sys/class/infiniband/rxe3")) {
      GTEST_SKIP() << "run it under scripts/rdma-vm --numa 2 --nics 4";
    }
    arrange("true", kMend);
  }

  ~SoftRoceRails() override {
    for (const std::string& command : undo_) run({"sh", "-c", command});
  }

  /// Runs one shell command now, and the other after the test.
  void arrange(const std::string& command, const std::string& undo) {
    undo_.push_back(undo);
    const Outcome outcome = run({"sh", "-ec", command});
    ASSERT_EQ(outcome.status, 0) << outcome;
  }

  Outcome job(const Command& program) const { return run(under_run(2, program), variables_); }

  /// Two rails, which cross the wire.
  Variables variables_ = {
      {"RAILYARD_TRANSPORTS", "verbs"}, {"RAILYARD_NIC_MAP", "0=rxe0+rxe1,1=rxe2+rxe3"}, {"RAILYARD_TIMEOUT", "16"}};

 private:
  std::vector<std::string> undo_;
};

TEST_F(SoftRoceRails, BothWiresCarryALargeTransfer) {
  variables_.erase("RAILYARD_TIMEOUT");
  const std::array before = {left_by(0), left_by(1)};
  expect_right(job(traffic(2, 2 << 20)));
  for (const int nic : {0, 1}) EXPECT_GT(left_by(nic) - before.at(nic), 2 << 20);
}

TEST_F(SoftRoceRails, WithFailoverACutOfEitherRailFinishesRight) {
  variables_["RAILYARD_FAILOVER"] = "1";
  for (const std::string nic : {"0", "3"}) {
    const Outcome outcome = job(traffic(3, kStriped, {nic, lose(100, nic)}));
    run({"sh", "-c", kMend});
    expect_right(outcome);
    EXPECT_THAT(outcome.out, HasSubstr("PE 0 is right after 1 failovers"));
  }
}

TEST_F(SoftRoceRails, ARailThatWasCutIsTakenBack) {
  variables_["RAILYARD_FAILOVER"] = "1";
  const Outcome outcome = job(traffic(3, kStriped, {"0", lose(100, "0") + "; sleep 3; " + kMend + "; sleep 8"}));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("has failed: rxe0.*works again: rxe0"));
}

TEST_F(SoftRoceRails, PortsOfUnlikeMtusAgree) {
  variables_.erase("RAILYARD_TIMEOUT");  // so that no slow answer counts as a failure
  arrange("ip link set nic2 mtu 1500", "ip link set nic2 mtu 4200");
  const Outcome outcome = job(traffic(2, 256 << 10));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("has failed")));
}

TEST_F(SoftRoceRails, LostPacketsOnlyCostTime) { expect_right(job(traffic(3, 32 << 10, {"0", lose(5, "0 1 2 3")}))); }

TEST_F(SoftRoceRails, AFirstGidThatGoesNowhereGivesWayToTheNext) {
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

TEST_F(SoftRoceRails, RailsWithNoRouteBetweenThemGiveWayToOneRail) {
  variables_.erase("RAILYARD_NIC_MAP");
  variables_["RAILYARD_NICS"] = "rxe0,rxe1";
  arrange("ip address del 192.0.2.2/24 dev nic1; ip address add 203.0.113.2/24 dev nic1;" + lose(100, "0 1"),
          "ip address del 203.0.113.2/24 dev nic1; ip address add 192.0.2.2/24 dev nic1");
  const Outcome outcome = job(traffic(2, kStriped));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("Going on with (rxe0[^\n]* to rxe0|rxe1[^\n]* to rxe1)"));
}

TEST_F(SoftRoceRails, WhereNoRailCanBeOpenedTcpIsTheLastResort) {
  Command command = {"setpriv", "--bounding-set=-ipc_lock", "prlimit", "--memlock=65536"};
  for (const std::string& word : under_run(2, traffic(2, kStriped))) command.push_back(word);
  const Outcome outcome = run(command, {{"RAILYARD_TRANSPORTS", "verbs,fabric"}});
  expect_right(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("warning: [^\n]*ulimit -l[^\n]*Going on with (net|tcp)"));
}

// It needs keys for local memory, takes virtual addresses, chooses the keys and pins the pages, as EFA's does.
TEST_F(SoftRoceRails, LibfabricsVerbsProviderIsDriven) {
  variables_ = {{"RAILYARD_TRANSPORTS", "fabric"}, {"RAILYARD_PROVIDER", "verbs;ofi_rxm"}, {"RAILYARD_STATS", "1"}};
  variables_["FI_UNIVERSE_SIZE"] = "8";  // by default it wants a longer completion queue than Soft-RoCE has
  const Outcome outcome = job(traffic(4, 256 << 10));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("PE 0: rail [^\n]*read 5[0-9]{5} B"));
}

// Last, since the port comes back with other GIDs.
TEST_F(SoftRoceRails, APortThatGoesDownIsLeft) {
  variables_["RAILYARD_FAILOVER"] = "1";
  arrange("true", "ip link set nic0 up");
  const Outcome outcome = job(traffic(3, kStriped, {"0", "ip link set nic0 down"}));
  expect_right(outcome);
  EXPECT_THAT(outcome.err, HasSubstr("warning: rxe0:1 is down"));
}

}  // namespace
}  // namespace railyard::test
