// Real processes in two network namespaces that stand for machines. Nothing here can reach a port outside them.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "base/text.hpp"
#include "support/namespaces.hpp"

namespace railyard::test {
namespace {

using testing::HasSubstr;

// $1 is the PE program.
constexpr auto kShellHelpers = R"(
  pe=$1
  by_id() { on "$1" ID_FILE=/run/id ID_MAKER=1 PE_RANK="$2" PE_COUNT="$3" "${@:4}"; }
  id_job() { start by_id node1 0 3 "$@"; start by_id node2 1 3 "$@"; start by_id node1 2 3 "$@"; wait_all; }
  listening() { on "$1" ss -Hltn | tr -s ' ' | cut -d' ' -f4; }
  until_listening() { until [[ $(listening "$1" | wc -l) -ge $2 ]]; do sleep 0.02; done; }
  until_stalling() { until grep -qs stalling /run/out; do sleep 0.02; done; }
)";

class TwoMachines : public testing::Test {
 protected:
  void SetUp() override {
    if (!why_no_namespaces().empty()) GTEST_SKIP() << why_no_namespaces();
  }

  /// The limit is well below the default RAILYARD_TIMEOUT.
  static Outcome run_script(const std::string& script, const Variables& variables = {}) {
    return run(on_two_machines(kShellHelpers + script, {build_path("lib/bootstrap_pe")}), variables,
               std::chrono::seconds(60));
  }

  static int count(const std::string& text, const std::string& part) {
    int found = 0;
    for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++found;
    return found;
  }

  static Outcome expect_success(const std::string& script, int pes, const Variables& variables = {}) {
    Outcome outcome = run_script(script, variables);
    EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome;
    EXPECT_EQ(count(outcome.out, "round 1: PE"), pes) << script << "\n" << outcome;
    return outcome;
  }

  static void expect_error_on(const std::string& script, int pes, const std::string& cause,
                              const Variables& variables = {}) {
    const Outcome outcome = run_script(script, variables);
    EXPECT_EQ(outcome.status, 1) << script << "\n" << outcome;
    EXPECT_EQ(count(outcome.err, cause), pes) << script << "\n" << outcome;
  }
};

TEST_F(TwoMachines, JobsStartByIdAndFromEitherLauncher) {
  for (const char* const script : {"id_job $pe", "launch torchrun 3 $pe", "launch srun 3 $pe"}) {
    EXPECT_EQ(expect_success(script, 3).err, "");
  }
}

TEST_F(TwoMachines, JobsStartOverIpv6) {
  if (run_script("on node1 ip address | grep -q 2001:db8").status != 0) GTEST_SKIP() << "this kernel has no IPv6";
  expect_success(R"(for n in node1 node2; do on $n ip -4 address flush dev eth0; done
                    id_job $pe && launch torchrun 3 MASTER_ADDR=2001:db8::1 $pe)",
                 6);
}

TEST_F(TwoMachines, TheFirstMachineMayKnowItsNameAsLoopback) {
  expect_success(R"(for r in 0 1 2; do start as_pe torchrun $r 5 MASTER_ADDR=127.0.1.1 $pe; done
                    for r in 3 4; do start as_pe torchrun $r 5 $pe; done; wait_all)",
                 5);
}

TEST_F(TwoMachines, MasterAddrMayBeAnotherMachineThanPe0s) {
  EXPECT_EQ(expect_success("launch torchrun 5 MASTER_ADDR=node2 $pe", 5).err, "");
  expect_error_on("launch torchrun 4 MASTER_ADDR=node2 $pe die 2", 3, "caught: PE 2 on node2 has gone");
  EXPECT_EQ(run_script(R"(start launch torchrun 3 MASTER_ADDR=node2 $pe stall 0 >/run/out; until_stalling
                          while [[ $(listening node1; listening node2) ]]; do sleep 0.02; done)")
                .status,
            0);
  expect_error_on("launch torchrun 2 MASTER_ADDR=192.0.2.9 $pe", 2, "If it has none, set RAILYARD_ROOT",
                  {{"RAILYARD_TIMEOUT", "1"}});
}

TEST_F(TwoMachines, SeveralTorchrunsOnMasterAddrsMachineHaveOneRoot) {
  for (const char* const master : {"node1", "node2"}) {
    expect_success(fmt::format("launch torchrun 6 MASTER_ADDR={} LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 $pe", master), 6);
  }
}

TEST_F(TwoMachines, AJobOnSeveralMachinesSaysOnceThatItHasNoSecret) {
  const Variables none{{"RAILYARD_SECRET", ""}};
  for (const char* const script : {"launch torchrun 3 $pe", "launch srun 3 $pe"}) {
    EXPECT_EQ(count(expect_success(script, 3, none).err, "has no secret"), 1);
  }
  EXPECT_EQ(expect_success("id_job $pe", 3, none).err, "");
  const auto on_one =
      "for r in 0 1; do start on node1 RANK=$r WORLD_SIZE=2 MASTER_ADDR=node1 MASTER_PORT=1 $pe; done; wait_all";
  EXPECT_EQ(expect_success(on_one, 2, none).err, "");
}

TEST_F(TwoMachines, IfaceOverridesAnInterfaceThatLeadsNowhere) {
  const std::string decoy = R"(on node2 ip link add name x0 type veth peer name x1
    on node2 sh -c 'ip address add 198.51.100.2/24 dev x0; ip link set x0 up; ip link set x1 up
                    ip route add default dev x0; until ip link show x0 | grep -q "state UP"; do sleep 0.02; done'
  )";
  expect_error_on(decoy + "id_job $pe", 2, "set RAILYARD_IFACE on node2", {{"RAILYARD_TIMEOUT", "1"}});
  expect_success(decoy + "id_job RAILYARD_IFACE=eth0 $pe", 3);
  expect_error_on("id_job RAILYARD_IFACE=lo $pe", 2, "the id serves one machine only", {{"RAILYARD_TIMEOUT", "1"}});
}

TEST_F(TwoMachines, JobsAndStepsThatShareMachinesKeepApart) {
  expect_success(R"(for JOB in 1 2; do start launch srun $((JOB + 1)) $pe; start launch torchrun $((JOB + 1)) $pe; done
                    wait_all)",
                 10);
}

TEST_F(TwoMachines, APortThatAnotherJobHoldsIsPassedOver) {
  // The two jobs have the same ports, and differ only in their secrets.
  expect_success(R"(one=RAILYARD_SECRET=aaaaaaaaaaaaaaaa
                    start as_pe srun 0 2 $one $pe; until_listening node1 2
                    launch srun 3 $pe && as_pe srun 1 2 $one $pe && wait_all)",
                 5);
}

TEST_F(TwoMachines, AJobOnOneMachineListensOnLoopbackOnly) {
  for (const char* const launch : {"as_pe torchrun 0 2 LOCAL_WORLD_SIZE=2", "as_pe srun 0 2 SLURM_STEP_NUM_NODES=1",
                                   "by_id node1 1 2 RANK=1 WORLD_SIZE=2 LOCAL_WORLD_SIZE=2"}) {
    const Outcome outcome = run_script(fmt::format("start {} $pe; until_listening node1 2; listening node1", launch));
    EXPECT_THAT(outcome.out, testing::MatchesRegex("(127.0.0.1:[0-9]+\n){2}")) << launch << "\n" << outcome;
  }
}

TEST_F(TwoMachines, NoPortStaysOpenOnceAllHaveJoined) {
  EXPECT_EQ(run_script("start launch srun 3 $pe stall >/run/out; until_stalling; listening node1; listening node2").out,
            "");
}

TEST_F(TwoMachines, AllNameThePeThatEndsTheJob) {
  expect_error_on("launch srun 4 $pe die 3", 3, "caught: PE 3 on node2 left the job");
  expect_error_on("launch srun 4 $pe fork-and-die 3", 3, "caught: PE 3 on node2 left the job");
  expect_error_on("launch srun 4 $pe die 0", 3, "caught: PE 0 on node1 has gone");
  expect_error_on("id_job $pe die 1", 2, "caught: PE 1 on node2 has gone");
  expect_error_on("launch torchrun 4 $pe abort-and-exit 0", 3, "caught: PE 0 failed: the disk is full");
  for (const char* const rank : {"0", "2"}) {
    EXPECT_EQ(run_script(fmt::format("launch srun 3 sh -c \"$pe end-job {}; echo \\$?\"", rank)).out, "7\n7\n7\n");
  }
}

TEST_F(TwoMachines, APeThatDiesInInitIsNamed) {
  expect_error_on(R"(start as_pe srun 0 3 $pe; as_pe srun 2 3 sh -c "echo \$\$ >/run/pid; exec $pe" &
                 until_listening node2 1; sleep 0.2; kill -KILL $(cat /run/pid); wait $!
                 start as_pe srun 1 3 $pe; wait_all)",
                  2, "left the job without calling finalize");
}

TEST_F(TwoMachines, APeThatComesJustAfterAFailureLearnsOfIt) {
  expect_error_on("start as_pe srun 0 3 $pe; as_pe srun 2 3 RAILYARD_IFACE=ib7 $pe; start as_pe srun 1 3 $pe; wait_all",
                  3, "RAILYARD_IFACE is ib7");
}

TEST_F(TwoMachines, AMachineThatVanishesIsNoticedWithinTheTimeout) {
  const Outcome outcome = run_script(R"(start as_pe srun 0 3 $pe stall; start as_pe srun 2 3 $pe stall
                                  as_pe srun 1 3 $pe stall >/run/out & until_stalling
                                  on node2 ip address flush dev eth0; SECONDS=0; wait_all; echo $SECONDS)",
                                     {{"RAILYARD_TIMEOUT", "6"}});
  EXPECT_THAT(outcome.err, HasSubstr("caught: PE 2 on node2 is cut off"));
  EXPECT_THAT(outcome.err, HasSubstr("caught: PE 0 on node1 is cut off"));
  EXPECT_LE(parse_number<int>(outcome.out).value_or(99), 6) << outcome;
}

TEST_F(TwoMachines, ASlowPeIsNoError) {
  const Outcome outcome = expect_success("launch srun 3 $pe dawdle 2", 3, {{"RAILYARD_TIMEOUT", "1"}});
  EXPECT_THAT(outcome.err, HasSubstr("warning: still in a collective call after 1 s, waiting for PE 2\n"));
}

TEST_F(TwoMachines, MistakesInTheLaunchAreNamed) {
  const std::string first = "start as_pe srun 0 3 $pe; until_listening node1 2; ";
  const Variables short_timeout{{"RAILYARD_TIMEOUT", "1"}};
  expect_error_on(first + "start as_pe srun 2 3 $pe; as_pe srun 2 3 $pe; as_pe srun 1 3 $pe; wait_all", 4,
                  "another process is PE 2");
  expect_error_on(first + "as_pe srun 0 3 $pe", 1, "another process on node1 is PE 0 of this job already");
  expect_error_on(first + "as_pe srun 2 4 $pe; as_pe srun 1 3 $pe; wait_all", 3,
                  "PE 2 takes the job to have 4 PEs, but PE 0");
  expect_error_on(first + "as_pe srun 2 3 $pe; wait_all", 2, "in init for PE 1;", {{"RAILYARD_TIMEOUT", "2"}});
  expect_error_on("as_pe srun 1 2 $pe", 1, "PE 1 on node2 cannot reach PE 0 in 1 s (192.0.2.1:", short_timeout);
  expect_error_on(first + "as_pe srun 2 3 RAILYARD_TIMEOUT=1 RAILYARD_SECRET=aaaaaaaaaaaaaaaa $pe", 1,
                  "does not share this job's secret");
  expect_error_on("id_job $pe && by_id node1 0 3 $pe", 1, "an id is stale");
}

TEST_F(TwoMachines, ConnectionsAndMessagesGrowAsNLogN) {
  for (const auto& [pes, log_pes] : {std::pair{8, 3}, std::pair{64, 6}}) {
    const Outcome outcome = expect_success(
        fmt::format("on node1 {} run -n {} $pe && on node1 nstat -asz TcpActiveOpens TcpExtTCPOrigDataSent >&2", tool(),
                    pes),
        pes);
    const auto words = split(outcome.err, " \n");
    const auto per_pe_and_job = [&](std::string_view counter) {
      return parse_number<int>(words.at(std::ranges::find(words, counter) - words.begin() + 1)).value() / (2.0 * pes);
    };
    EXPECT_EQ(per_pe_and_job("TcpActiveOpens"), log_pes + 1);
    // On each connection: 3 segments to shake hands, 4 collective calls or 4 to 6 messages, and 2 to close.
    EXPECT_LE(per_pe_and_job("TcpExtTCPOrigDataSent"), 11 * (log_pes + 1));
    EXPECT_GE(per_pe_and_job("TcpExtTCPOrigDataSent"), 7 * log_pes);
  }
}

TEST_F(TwoMachines, AWholeJobStartsByAnIdFromAParentThatIsNoPe) {
  const Outcome outcome = run_script("on node1 " + build_path("tests/bootstrap/id_job"));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(split(outcome.out, "\n"),
              testing::UnorderedElementsAre("PE 0 heard from PE 2", "PE 1 heard from PE 0", "PE 2 heard from PE 1"));
}

TEST_F(TwoMachines, TheRingExampleRunsOverTcp) {
  if (!RAILYARD_TEST_RING) GTEST_SKIP() << "this build lacks libfabric or the examples";
  const std::string ring = build_path("examples/ring");
  for (const char* const launcher : {"torchrun", "srun"}) {
    const Outcome outcome =
        run(between_namespaces(3, {ring}, launcher), {{"RAILYARD_TRANSPORTS", "fabric"}, {"RAILYARD_LOG", "info"}});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("PE 0: to PE 2 by fabric"));
  }
  expect_error_on(fmt::format("start as_pe srun 0 2 {0}; as_pe srun 1 2 RAILYARD_HEAP_SIZE=1M {0}; wait_all", ring), 2,
                  "PE 1 has RAILYARD_HEAP_SIZE=1048576");
}

}  // namespace
}  // namespace railyard::test
