#include <filesystem>

#include "tools/cli/plan_command.hpp"

namespace railyard::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class ExportCommand : public PlanCommand {
 protected:
  /// For two machines like `input`.
  static Outcome export_of(const std::string& input, const std::string& library, const Variables& settings = {},
                           const Command& options = {}) {
    Command command{tool(), "plan", "-i", input, "--nodes", "2", "--export", library};
    command.insert(command.end(), options.begin(), options.end());
    Outcome outcome = run(command, settings);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome;
  }

  Outcome sourced(const std::string& script, const std::string& name, const Variables& variables = {}) {
    return run({"sh", "-euc", R"(. "$0"; printenv "$1")", folder.write("export.sh", script), name}, variables);
  }

  /// The value that a variable has once a shell has read the script.
  std::string exported(const std::string& script, const std::string& name, const Variables& variables = {}) {
    const Outcome outcome = sourced(script, name, variables);
    EXPECT_EQ(outcome.err, "");
    return outcome.out.substr(0, outcome.out.rfind('\n'));
  }

  /// NCCL's dump of one GPU, and a NIC of each name under its switch.
  std::string dump_with(const std::vector<std::string>& names) {
    std::string nics;
    int bus = 3;
    for (const std::string& name : names) {
      nics += "<pci busid='0000:0" + std::to_string(bus++) + ":00.0' class='0x020700'><nic><net name='" + name +
              "' port='1' speed='400000'/></nic></pci>";
    }
    return folder.write("dump.xml",
                        "<system version='1'><cpu numaid='0'><pci busid='0000:01:00.0' class='0x060400'>"
                        "<pci busid='0000:02:00.0' class='0x030200'/>" +
                            nics + "</pci></cpu></system>");
  }

  const Variables rank0{{"LOCAL_RANK", "0"}};
  const Variables rank1{{"LOCAL_RANK", "1"}};
};

TEST_F(ExportCommand, GivesEveryRankOfNcclTheMachinesRails) {
  for (const Outcome& made : {export_of(alpha, "NCCL"), export_of(alpha, "rccl", {}, {"--pe", "1"})}) {
    for (const Variables& rank : {Variables{}, rank0, rank1}) {
      EXPECT_EQ(exported(made.out, "NCCL_IB_HCA", rank), "=rail1:1,rail2:1");
      EXPECT_EQ(exported(made.out, "NCCL_IB_GID_INDEX", rank), "3");
    }
    EXPECT_THAT(made.err, Not(HasSubstr("[export-")));
  }
}

TEST_F(ExportCommand, GivesEachRankOfNvshmemAListOfOne) {
  const std::string script = export_of(alpha, "nvshmem").out;
  EXPECT_EQ(exported(script, "NVSHMEM_HCA_LIST", rank0), "rail1:1");
  EXPECT_EQ(exported(script, "NVSHMEM_HCA_LIST", rank1), "rail2:1");
  EXPECT_EQ(exported(script, "NVSHMEM_ENABLE_NIC_PE_MAPPING", rank1), "1");
  EXPECT_THAT(script, Not(HasSubstr("HCA_PE_MAPPING")));
  EXPECT_EQ(exported(script, "NVSHMEM_HCA_LIST"), "rail1:1,rail2:1");
  EXPECT_EQ(exported(script, "NVSHMEM_ENABLE_NIC_PE_MAPPING"), "0");
  EXPECT_EQ(exported(export_of(alpha, "nvshmem", {}, {"--pe", "3"}).out, "NVSHMEM_HCA_LIST"), "rail2:1");
}

TEST_F(ExportCommand, KeepsNvshmemOffOtherPortsWhereTheRankIsUnknown) {
  json box = two_rails("alpha", 3);
  box["nics"].push_back({{"name", "storage"}, {"bus", "0000:30:00.0"}});
  const std::string script = export_of(file(box), "nvshmem", {{"RAILYARD_NICS", "^storage"}}).out;
  EXPECT_EQ(exported(script, "NVSHMEM_HCA_LIST"), "rail1:1,rail2:1");
  EXPECT_EQ(exported(script, "NVSHMEM_ENABLE_NIC_PE_MAPPING"), "1");
}

TEST_F(ExportCommand, LooksUpTheIndexOfAPkeyForNvshmem) {
  const Outcome made = export_of(dump_with({"ib0"}), "nvshmem", {{"RAILYARD_PKEY", "0x8012"}});
  EXPECT_THAT(made.err, Not(HasSubstr("[export-setting]")));
  std::string script = made.out;
  const std::string devices = "/sys/class/infiniband";
  script.replace(script.find(devices), devices.size(), folder.path());
  std::filesystem::create_directories(folder.path() + "/ib0/ports/1/pkeys");
  folder.write("ib0/ports/1/pkeys/3", "0x8012\n");
  EXPECT_EQ(exported(script, "NVSHMEM_IB_PKEY_INDEX"), "3");
}

TEST_F(ExportCommand, ReadsTheLocalRankOfTheInnermostLauncher) {
  const std::string script = export_of(alpha, "rocshmem").out;
  for (const char* name :
       {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID",
        "PMI_LOCAL_RANK", "JSM_NAMESPACE_LOCAL_RANK", "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID"}) {
    Variables variables{{"SLURM_LOCALID", "0"}};
    variables[name] = "1";
    EXPECT_EQ(exported(script, "ROCSHMEM_USE_IB_HCA", variables), "rail2") << name;
  }
  EXPECT_EQ(exported(script, "ROCSHMEM_USE_IB_HCA"), "");
  EXPECT_EQ(exported(script, "ROCSHMEM_HCA_LIST"), "rail1,rail2");
}

TEST_F(ExportCommand, SelectsByHostAndKeepsNamesAsText) {
  std::string here = run({"uname", "-n"}).out;
  here.pop_back();
  json box = two_rails(here, 5);
  box["nics"][0]["name"] = "it's$(false)`false`";
  const std::string script =
      run({tool(), "plan", "-i", file(two_rails("*", 3)), "-i", file(box), "--export", "nvshmem"}).out;
  EXPECT_EQ(exported(script, "NVSHMEM_IB_GID_INDEX", rank0), "5");
  EXPECT_EQ(exported(script, "NVSHMEM_HCA_LIST", rank0), "it's$(false)`false`:1");
}

TEST_F(ExportCommand, TakesTheGidOfTheExportedPortNotOfABorrowedOne) {
  json box = two_rails("swapped", 5);
  std::swap(box["nics"][0]["ports"], box["nics"][1]["ports"]);
  box["nics"][1]["ports"][0]["gids"][0]["index"] = 7;
  const Outcome outcome = run({tool(), "plan", "-i", alpha, "-i", file(box), "--export", "nvshmem", "--pe", "2"},
                              {{"RAILYARD_CROSS_RAIL", "0"}});
  EXPECT_EQ(exported(outcome.out, "NVSHMEM_HCA_LIST"), "rail1:1");
  EXPECT_EQ(exported(outcome.out, "NVSHMEM_IB_GID_INDEX"), "5");
}

TEST_F(ExportCommand, GivesNcclNoGidWhereAMachinesRailsDisagree) {
  json box = two_rails("alpha", 3);
  box["nics"][1]["ports"][0]["gids"][0]["index"] = 7;
  for (const Outcome& nccl : {export_of(file(box), "nccl"), export_of(file(box), "nccl", {}, {"--pe", "0"})}) {
    EXPECT_EQ(exported(nccl.out, "NCCL_IB_GID_INDEX", rank0), "");
    EXPECT_THAT(nccl.err, AllOf(HasSubstr("rail1 needs row 3 and rail2 row 7"), HasSubstr("[export-gid]")));
  }
  const std::string nvshmem = export_of(file(box), "nvshmem").out;
  EXPECT_EQ(exported(nvshmem, "NVSHMEM_IB_GID_INDEX", rank1), "7");
  EXPECT_EQ(exported(nvshmem, "NVSHMEM_IB_GID_INDEX"), "");
}

TEST_F(ExportCommand, KeepsNcclToLikeRailsWhereThePlanDoes) {
  EXPECT_EQ(exported(export_of(alpha, "nccl").out, "NCCL_CROSS_NIC"), exported("", "NCCL_CROSS_NIC"));
  for (const Variables& setting :
       {Variables{{"RAILYARD_CROSS_RAIL", "0"}}, Variables{{"RAILYARD_ISOLATED_RAILS", "1"}}}) {
    EXPECT_EQ(exported(export_of(alpha, "nccl", setting).out, "NCCL_CROSS_NIC"), "0");
  }
}

TEST_F(ExportCommand, WarnsThatALibraryCannotBorrowNics) {
  for (const char* library : {"rocshmem", "nvshmem"}) {
    const Outcome confined = export_of(alpha, library, {{"RAILYARD_CROSS_RAIL", "0"}});
    EXPECT_THAT(confined.err, AllOf(HasSubstr("PEs 0 and 3"), HasSubstr("[export-rail]")));
    EXPECT_THAT(confined.out, HasSubstr("# Warning: "));
    EXPECT_THAT(export_of(alpha, library).err, Not(HasSubstr("[export-rail]")));
  }
}

TEST_F(ExportCommand, NamesTheDevicesBehindNcclsNames) {
  const std::string dump = dump_with({"cx0_dma", "cx0", "cx1_dma+cx2_dma"});
  EXPECT_EQ(exported(export_of(dump, "nccl").out, "NCCL_IB_HCA"), "=cx0:1,cx1:1,cx2:1");
  EXPECT_EQ(exported(export_of(dump, "nvshmem").out, "NVSHMEM_HCA_LIST"), "cx0:1");
  EXPECT_EQ(exported(export_of(dump, "rocshmem").out, "ROCSHMEM_USE_IB_HCA"), "cx0");
  json live = two_rails("live", 3);
  live["nics"][0]["name"] = "real_dma";
  EXPECT_EQ(exported(export_of(file(live), "nccl").out, "NCCL_IB_HCA"), "=real_dma:1,rail2:1");
}

TEST_F(ExportCommand, WarnsOfNamesThatMatchNoDevice) {
  for (const std::string name : {"", "a,b", "^a"}) {
    EXPECT_THAT(export_of(dump_with({name}), "nccl").err,
                AllOf(HasSubstr(name.empty() ? "nic0" : name), HasSubstr("[export-name]")));
  }
}

TEST_F(ExportCommand, WarnsOfMoreRailsThanNcclTakes) {
  json box = two_rails("wide", 3);
  for (json& nic : box["nics"]) nic["ports"] = std::vector(16, json{{"gbps", 100}});
  EXPECT_EQ(export_of(file(box), "nccl").err, "");
  box["nics"][0]["ports"].push_back(json{{"gbps", 100}});
  EXPECT_THAT(export_of(file(box), "nccl").err, AllOf(HasSubstr("33 rails"), HasSubstr("[export-limit]")));
}

TEST_F(ExportCommand, PassesOnTrafficClassAndServiceLevel) {
  const Variables settings{{"RAILYARD_TRAFFIC_CLASS", "104"}, {"RAILYARD_SERVICE_LEVEL", "5"}};
  const Outcome nccl = export_of(alpha, "nccl", settings);
  EXPECT_EQ(exported(nccl.out, "NCCL_IB_TC"), "104");
  EXPECT_EQ(exported(nccl.out, "NCCL_IB_SL"), "5");
  const Outcome nvshmem = export_of(alpha, "nvshmem", settings);
  EXPECT_EQ(exported(nvshmem.out, "NVSHMEM_IB_TRAFFIC_CLASS"), "104");
  EXPECT_EQ(exported(nvshmem.out, "NVSHMEM_IB_SL"), "5");
  EXPECT_THAT(nccl.err + nvshmem.err, Not(HasSubstr("[export-setting]")));
  EXPECT_EQ(exported(export_of(alpha, "rocshmem", settings).out, "ROCSHMEM_GDA_TRAFFIC_CLASS"), "104");
  EXPECT_EQ(exported(export_of(alpha, "nccl").out, "NCCL_IB_TC", {{"NCCL_IB_TC", "41"}}), "41");
}

TEST_F(ExportCommand, WarnsOfSettingsThatALibraryLacks) {
  const std::string infiniband = dump_with({"ib0"});
  const auto warns = [&](const std::string& input, const char* library, const char* name, const char* value) {
    EXPECT_THAT(export_of(input, library, {{name, value}}).err, AllOf(HasSubstr(name), HasSubstr("[export-setting]")))
        << library;
  };
  warns(infiniband, "rocshmem", "RAILYARD_SERVICE_LEVEL", "5");
  warns(infiniband, "rocshmem", "RAILYARD_PKEY", "0x8012");
  warns(alpha, "nvshmem", "RAILYARD_PKEY", "0x8012");
  warns(alpha, "nccl", "RAILYARD_PKEY", "0x8012");
  warns(alpha, "nvshmem", "RAILYARD_HOP_LIMIT", "4");
  warns(alpha, "nccl", "RAILYARD_NIC_MAP", "0=rail2");
}

TEST_F(ExportCommand, LooksUpTheIndexOfAPkeyForNccl) {
  std::string script = export_of(dump_with({"ib0", "ib$(false)"}), "nccl", {{"RAILYARD_PKEY", "0x8012"}}).out;
  const std::string devices = "/sys/class/infiniband";
  script.replace(script.find(devices), devices.size(), folder.path());
  const auto put = [&](const std::string& device, const std::vector<std::string>& table) {
    std::filesystem::create_directories(folder.path() + "/" + device + "/ports/1/pkeys");
    for (std::size_t i = 0; i < table.size(); ++i)
      folder.write(device + "/ports/1/pkeys/" + std::to_string(i), table[i] + "\n");
  };
  const auto expect_unset = [&] {
    const Outcome outcome = sourced(script, "NCCL_IB_PKEY");
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr("P_Key 0x8012"));
  };
  put("ib0", {"0xffff", "0x0012", "0x8012"});
  expect_unset();
  put("ib$(false)", {"0xffff", "0x8012", "0x0000"});
  expect_unset();
  put("ib$(false)", {"0xffff", "0x8001", "0x0012"});
  EXPECT_EQ(exported(script, "NCCL_IB_PKEY"), "2");
}

}  // namespace
}  // namespace railyard::test
