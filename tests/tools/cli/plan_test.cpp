#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <railyard/planner.hpp>

#include "tools/cli/plan_command.hpp"

namespace railyard::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

TEST_F(PlanCommand, PrintsTheContractsJson) {
  const Outcome outcome = run({tool(), "plan", "--input", alpha, "--input", bravo, "--format", "JSON"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const json plan = json::parse(outcome.out);
  EXPECT_EQ(plan["railyard"], 1);
  ASSERT_EQ(plan["pes"].size(), 4);
  EXPECT_EQ(plan["pes"][3]["host"], "bravo");
  EXPECT_EQ(plan["pes"][3]["gpu"], "0000:22:00.0");
  EXPECT_EQ(plan["pes"][3]["rails"][0]["bus"], "0000:23:00.0");
  EXPECT_EQ(plan["pes"][3]["rails"][0]["path"], "PIX");
  ASSERT_EQ(plan["routes"].size(), 16);
  EXPECT_EQ(plan["routes"][0]["via"], "self");
  EXPECT_EQ(plan["routes"][1]["via"], "p2p");
  EXPECT_EQ(
      plan["routes"][3]["rails"],
      R"([{"nic": "rail1", "port": 1, "gid_index": 3, "peer_nic": "rail2", "peer_port": 1, "peer_gid_index": 5}])"_json);
  EXPECT_EQ(plan["routes"][3]["fallbacks"].size(), 2);
  EXPECT_EQ(plan["warnings"][0]["code"], "cross-subnet");
}

TEST_F(PlanCommand, RoutesThatDifferOnlyInTheirSubnetsShareARow) {
  EXPECT_THAT(run({tool(), "plan", "-i", alpha, "-i", bravo}).out,
              AllOf(testing::ContainsRegex("\n2 +verbs +NET +PEs 0 and 2[^\n]* in 198.18.1.0/24\n"),
                    testing::ContainsRegex("\n2 +verbs +NET +PEs 0 and 3[^\n]*routed between 198.18.1.0/24 and ")));
}

TEST_F(PlanCommand, KeepsOnePeOfALargeJob) {
  const json plan = json::parse(run({tool(), "plan", "-i", alpha, "--nodes", "600", "--pe", "7", "-f", "json"}).out);
  ASSERT_EQ(plan["pes"].size(), 1);
  EXPECT_EQ(plan["pes"][0]["pe"], 7);
  ASSERT_EQ(plan["routes"].size(), 1200);
  EXPECT_EQ(plan["routes"][1199]["from"], 7);
}

TEST_F(PlanCommand, ReadsANumberThatIsPaddedWithZerosAsDecimal) {
  const Outcome outcome = run({tool(), "plan", "-i", alpha, "--nodes", "010", "--pe", "019", "--format", "json"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(json::parse(outcome.out)["pes"][0]["pe"], 19);
}

TEST_F(PlanCommand, QuotesANameInASettingThatItSuggests) {
  json box = two_rails("alpha", 3);
  box["nics"][1]["name"] = "x;y";
  EXPECT_THAT(run({tool(), "explain", "0", "2", "-i", file(box), "--nodes", "2"}).out,
              HasSubstr("RAILYARD_NIC_MAP=0='x;y'"));
}

TEST_F(PlanCommand, SaysHowASnapshotsCommentsStart) {
  const std::string commented = folder.write("commented.json", "# a rack\n" + two_rails("alpha", 3).dump());
  EXPECT_THAT(run({tool(), "plan", "-i", commented}).err, HasSubstr("write // in its place"));
}

TEST_F(PlanCommand, PrintsReasonsAndSendsWarningsToStderr) {
  const Outcome outcome = run({tool(), "plan", "-i", alpha, "-i", bravo}, {{"RAILYARD_NIC", "rail1"}});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("4 PEs on 2 machines"), HasSubstr("shares a PCIe switch"),
                                 HasSubstr("rail1 GID 3 -> rail2 GID 5")));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("RAILYARD_CROSS_RAIL=0"), HasSubstr("RAILYARD_NIC is not a setting")));
  EXPECT_EQ(run({tool(), "plan", "-i", alpha, "-i", bravo}, {{"RAILYARD_LOG", "error"}}).err, "");
}

TEST_F(PlanCommand, PlansThisMachine) {
  const Outcome outcome = run({tool(), "plan", "--pes", "3", "-f", "json"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(json::parse(outcome.out)["routes"].size(), 9);
}

TEST_F(PlanCommand, DumpsEveryPath) {
  EXPECT_THAT(
      run({tool(), "plan", "-i", alpha, "-f", "paths"}).out,
      HasSubstr("\nGPU/0000:12:00.0 : GPU/0000:12:00.0 (0/5000/LOC) GPU/0000:22:00.0 (4/12/PHB) CPU/0 (2/12/PHB) "
                "NET/rail1 (3/12/PIX) NET/rail2 (5/12/PHB)\n"));
}

TEST_F(PlanCommand, FailsWithNoOutputWhereThereIsNoRoute) {
  json bare = two_rails("bare", 1);
  bare.erase("nics");
  const Variables no_tcp{{"RAILYARD_TRANSPORTS", "p2p,verbs"}};
  const Outcome outcome = run({tool(), "plan", "-i", alpha, "-i", file(bare), "-f", "json"}, no_tcp);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("alpha"), HasSubstr("bare has no usable RDMA port")));
  const Outcome explained = run({tool(), "explain", "0", "2", "-i", alpha, "-i", file(bare)}, no_tcp);
  EXPECT_EQ(explained.status, 1);
  EXPECT_THAT(explained.out, HasSubstr("to change it: add fabric to RAILYARD_TRANSPORTS"));
}

TEST_F(PlanCommand, RefusesBadUsage) {
  const std::map<std::string, Command> causes{
      {"no PE 2", {"plan", "-i", alpha, "--pe", "2"}},
      {"no PE -1", {"plan", "-i", alpha, "--pe", "-1", "-f", "json"}},
      {"no PE 9", {"explain", "0", "9", "-i", alpha}},
      {"nodes is 0", {"plan", "-i", alpha, "--nodes", "0"}},
      {"from 1 to 1024", {"plan", "--pes", "5000"}},
      {"the limit is 262144", {"plan", "-i", alpha, "--nodes", "1000", "--pes", "1000"}},
      {"name one PE with --pe", {"plan", "-i", alpha, "--nodes", "600"}},
      {"copies one machine", {"plan", "-i", alpha, "-i", bravo, "--nodes", "3"}},
      {"lists no GPU", {"plan", "-i", file({{"railyard", 1}})}},
      {"not for \"mpi\"", {"plan", "-i", alpha, "--export", "mpi"}},
      {"need different settings", {"plan", "-i", alpha, "-i", file(two_rails("alpha", 5)), "--export", "nccl"}}};
  for (auto [cause, command] : causes) {
    command.insert(command.begin(), tool());
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_EQ(outcome.out, "") << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST_F(PlanCommand, ExplainsWhatIsObeyedRejectedAndAdvised) {
  const Outcome outcome = run({tool(), "explain", "-i", alpha, "-i", bravo, "0", "3"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out,
              testing::ContainsRegex("runtime obeys.*rail1 GID 3 -> rail2 GID 5.*Fallbacks.*"
                                     "rail1 GID 3 -> rail1 GID 5.*Rejected.*RAILYARD_NIC_MAP=0=rail2.*Advice"));
}

TEST_F(PlanCommand, ExplainsTheCollectivesAndTheRelay) {
  const std::string machine = source_path("examples/machines/eight-gpus.json");
  EXPECT_THAT(run({tool(), "explain", "0", "1", "-i", machine}).out,
              HasSubstr("all_to_all: one step up to 8192 B, then each writes to all"));
  EXPECT_THAT(run({tool(), "explain", "5", "13", "-i", machine, "--nodes", "2"}).out,
              AllOf(HasSubstr("broadcast: a binomial tree up to 65536 B, then two levels"),
                    HasSubstr("transfers from 64 KiB pass through PE")));
}

TEST_F(PlanCommand, PassesOffNoMadeUpSpeed) {
  const std::string bare = folder.write("bare.xml", R"(<system version="1"><cpu numaid="0">
    <pci busid="0000:01:00.0" class="0x030200"/><pci busid="0000:02:00.0" class="0x020700"/></cpu></system>)");
  const auto first_pe = [](const std::string& input) {
    return json::parse(run({tool(), "plan", "-i", input, "--nodes", "2", "-f", "json"}).out).at("pes").at(0);
  };
  EXPECT_FALSE(first_pe(bare).at("rails").at(0).contains("gbps"));
  EXPECT_FALSE(first_pe(bare).at("advice").at("ports").at(0).contains("gbps"));
  EXPECT_EQ(first_pe(alpha).at("rails").at(0).at("gbps"), 400);
}

TEST_F(PlanCommand, AndTheLibraryAgree) {
  const Variables settings{{"RAILYARD_CROSS_RAIL", "0"}};
  const planner::Plan plan({.inputs = {alpha, bravo}, .settings = settings});
  const auto printed = [&](Command words) {
    words.insert(words.begin(), tool());
    words.insert(words.end(), {"-i", alpha, "-i", bravo});
    return run(words, settings).out;
  };
  EXPECT_EQ(plan.json(), printed({"plan", "-f", "json"}));
  EXPECT_EQ(plan.explain(0, 3), printed({"explain", "0", "3"}));
  EXPECT_EQ(plan.settings_for("nccl", 3), printed({"plan", "--export", "nccl", "--pe", "3"}));
  for (const char* format : {"text", "csv", "json", "nccl", "svg"}) {
    EXPECT_EQ(plan.topology(1, format), run({tool(), "topo", "-i", bravo, "-f", format}).out) << format;
  }
  EXPECT_EQ(plan.pe_count(), 4);
  EXPECT_EQ(plan.rails(3).at(0).nic, "rail2");
  EXPECT_EQ(plan.route(0, 3).rails.at(0).peer_nic, "rail1");
  EXPECT_THROW(plan.route(0, 4), Error);
  EXPECT_THROW(plan.topology(2, "text"), Error);
}

TEST_F(PlanCommand, SaysWhoRingsAndWhy) {
  nlohmann::json box = two_rails("alpha", 3);
  for (const int nic : {0, 1}) box["nics"][nic]["name"] = "mlx5_" + std::to_string(nic);
  const std::string input = file(box);
  const auto output_of = [&](Command command) {
    command.insert(command.begin(), tool());
    command.insert(command.end(), {"--input", input, "--nodes", "2"});
    return run(command).out;
  };
  EXPECT_THAT(output_of({"plan"}), testing::ContainsRegex("4 +gpu +PE 0 +kernels can write the send queues of mlx5_0"));
  EXPECT_THAT(output_of({"explain", "1", "3"}), testing::HasSubstr("doorbell gpu: kernels can write"));
  EXPECT_EQ(nlohmann::json::parse(output_of({"plan", "--format", "json"}))["pes"][3]["doorbell"]["ringer"], "gpu");
}

}  // namespace
}  // namespace railyard::test
