// The tool, on input just past each limit that the manual states and on the costliest within them, under a cap on
// memory and on processor time.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "topology/hwloc_text.hpp"

namespace railyard::test {
namespace {

constexpr std::size_t kFileBytes = 16 << 20;

/// `count` copies, in which {0} is the copy's number.
std::string numbered(const std::string& form, std::size_t count, const std::string& between = "") {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += (i > 0 ? between : "") + fmt::format(fmt::runtime(form), i);
  return text;
}

/// As many copies as a file may hold.
std::string filling(const std::string& piece) {
  std::string text = piece;
  while (text.size() < kFileBytes) text += text;
  text.resize((kFileBytes - 1000) / piece.size() * piece.size());
  return text;
}

std::string list_of(const std::string& form, std::size_t count) { return "[" + numbered(form, count, ",") + "]"; }
std::string snapshot(const std::string& members) { return R"({"railyard": 1, )" + members + "}"; }
std::string nic_with(const std::string& ports) {
  return snapshot(R"("nics": [{"name": "a", "ports": )" + ports + "}]");
}
std::string full_ports(std::size_t count) { return list_of(R"({{"gids": )" + list_of("{{{{}}}}", 4096) + "}}", count); }
std::string nccl(const std::string& devices) { return "<system><cpu>" + devices + "</cpu></system>"; }

std::string hwloc_devices(const std::string& type, std::size_t count) {
  std::string devices = pci_device("01:00.0", type, 0, os_device("mlx5_{0}", 3, 998));
  devices.replace(devices.find("0000:01"), 4, "{0:04x}");
  return HwlocText{.machine = host_bridge("00", numbered(devices, count))}.xml();
}

class Capped : public testing::Test {
 protected:
  static Outcome run_capped(const Command& arguments, const Variables& variables = {}) {
    Command command{"prlimit", "--as=1073741824", "--cpu=20", "--core=0", tool()};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run(command, variables);
  }

  static void expect_refusal(const Command& arguments, const std::string& reason, const Variables& variables = {}) {
    const Outcome outcome = run_capped(arguments, variables);
    EXPECT_EQ(outcome.status, 2) << reason;
    EXPECT_THAT(outcome.err.substr(0, 1000), testing::HasSubstr(reason));
  }

  Command reading(const std::string& text) const { return {"topo", "-f", "json", "-i", folder.write("file", text)}; }

  void expect_accepted(const std::string& text) const {
    const Outcome outcome = run_capped(reading(text));
    EXPECT_EQ(outcome.status, 0) << text.substr(0, 100) << "\n" << outcome.err.substr(0, 1000);
  }

  ScratchFolder folder;
};

TEST_F(Capped, AFileWithNoEnd) { expect_refusal({"topo", "-i", "/dev/zero"}, "limit of 16 MiB"); }

TEST_F(Capped, SnapshotsPastEachLimit) {
  expect_refusal(reading(std::string(kFileBytes + 1, '{')), "limit of 16 MiB");
  expect_refusal(reading(filling("[")), "limit of 64");
  expect_refusal(reading(snapshot(R"("gpus": )" + list_of(R"({{"bus": "{0:x}:00:00.0"}})", 257))), "limit of 256");
  expect_refusal(reading(snapshot(R"("nics": )" + list_of(R"({{"name": "n{0}"}})", 1025))), "limit of 1024");
  expect_refusal(reading(nic_with(list_of("{{}}", 256))), "limit of 255");
  expect_refusal(reading(nic_with(R"([{"gids": )" + list_of("{{}}", 4097) + "}]")), "limit of 4096");
  expect_refusal(reading(snapshot(R"("numa": [{"cpus": "0-16384"}])")), "below 16384");
  expect_refusal(reading(snapshot(R"("numa": )" + list_of("{{}}", 1025))), "limit of 1024");
  expect_refusal(reading(snapshot(R"("switches": )" + list_of(R"({{"bus": "{0:x}:00:00.0"}})", 16385))),
                 "limit of 16384");
  expect_refusal(reading(snapshot(R"("gpus": [)" + filling("{},") + "{}]")), "limit of 2097152");
  expect_refusal(reading(nic_with(full_ports(17))), "limit of 65536");
}

TEST_F(Capped, NcclFilesPastEachLimit) {
  expect_refusal(reading(numbered("<a>", 65) + numbered("</a>", 65)), "limit of 64");
  expect_refusal(reading("<system>" + filling("<a>")), "broken XML");
  expect_refusal(reading(nccl(numbered("<pci busid='{0:x}:00:00.0' class='0x030200'/>", 257))), "limit of 256");
  expect_refusal(reading(nccl(numbered("<nic><net name='n{0}'/></nic>", 1025))), "limit of 1024");
  expect_refusal(reading(nccl("<nic><net name='a' port='256'/></nic>")), "to 255");
  expect_refusal(reading(nccl(numbered("<pci busid='{0:x}:00:00.0'/>", 16385))), "limit of 16384");
  expect_refusal(reading("<system><cpu numaid='1024'/></system>"), "to 1023");
  expect_refusal(reading("<system><cpu numaid='0' affinity='" + numbered("1", 513, ",") + "'/></system>"),
                 "16384 CPUs");
  expect_refusal(reading("<system>" + numbered("<cpu host_hash='{0}'/>", 1025) + "</system>"), "limit of 1024");
  const std::string nics = numbered("<nic><net name='n{0}'/></nic>", 1024);
  expect_refusal(reading("<system>" + numbered("<cpu host_hash='{0}'>" + nics + "</cpu>", 17) + "</system>"),
                 "limit of 16384");
}

TEST_F(Capped, MatricesPastEachLimit) {
  expect_refusal(reading(filling("a\n")), "limit of 2097152");
  expect_refusal(reading(numbered("GPU{0} ", 257) + "\nGPU0 X"), "limit of 256");
  expect_refusal(reading("GPU0 " + numbered("NIC{0} ", 1025) + "\nGPU0 X"), "1024 NICs");
  expect_refusal(reading("LINK TYPE TABLE:\n" + numbered("GPU{0} ", 257)), "limit of 256");
}

TEST_F(Capped, HwlocFilesPastEachLimit) {
  const std::string misc = R"(<object type="Misc"/>)";
  expect_refusal(reading(HwlocText{.machine = numbered(misc, 4097)}.xml()), "limit of 4096");
  const std::string group = R"(<object type="Misc">)" + numbered(misc, 4096) + "</object>";
  expect_refusal(reading(HwlocText{.machine = numbered(group, 32)}.xml()), "limit of 131072");
  expect_refusal(reading(hwloc_devices("0302 [10de:2330]", 257)), "limit of 256 GPUs");
  expect_refusal(reading(hwloc_devices("0207 [15b3:1021]", 1025)), "1024 NICs");
}

TEST_F(Capped, TheCostliestFilesWithinTheLimits) {
  expect_accepted(snapshot(R"("numa": )" + list_of(R"({{"cpus": "0-16383"}})", 1024)));
  expect_accepted(snapshot(R"("numa": [{"cpus": ")" + filling("0-16383,") + R"("}])"));
  expect_accepted(snapshot(numbered(R"("k{0}": 0)", 200'000, ",")));
  expect_accepted(nccl(filling("<a/>")));
  expect_accepted(nccl("<pci busid='01:00.0'><gpu>" + filling("<c2c/>") + "</gpu></pci>"));
  expect_accepted(nic_with(full_ports(16)));
  std::string matrix = numbered("GPU{0} ", 256) + numbered("NIC{0} ", 1024);
  for (std::size_t row = 0; row < 1280; ++row) {
    matrix += row < 256 ? fmt::format("\nGPU{}", row) : fmt::format("\nNIC{}", row - 256);
    for (std::size_t column = 0; column < 1280; ++column) {
      matrix += row == column ? " X" : row * column % 7 == 1 ? " SYS" : " PIX";
    }
  }
  expect_accepted(matrix);
}

TEST_F(Capped, JobsPastEachLimit) {
  const std::string machine = source_path("examples/machines/eight-gpus.json");
  expect_refusal({"run", "-n", "1025", "true"}, "1024");
  expect_refusal({"bench", "-n", "1025"}, "1024");
  expect_refusal({"plan", "-i", machine, "--nodes", "16385", "--pe", "0"}, "16384");
  expect_refusal({"plan", "-i", machine, "--pes", "1025", "--pe", "0"}, "1024");
  expect_refusal({"plan", "-i", machine, "--nodes", "129"}, "--pe");
  expect_refusal({"plan", "-i", machine, "--nodes", "16384", "--pes", "17", "--pe", "0"}, "262144");
  EXPECT_EQ(run_capped({"plan", "-i", machine, "--nodes", "16384", "--pes", "16", "--pe", "0"}).status, 0);
}

TEST_F(Capped, SettingsPastEachLimit) {
  const Command plan{"plan", "-i", source_path("examples/machines/eight-gpus.json")};
  const Variables past{{"RAILYARD_HEAP_SIZE", "1e30"},
                       {"RAILYARD_TIMEOUT", "1e30"},
                       {"RAILYARD_QUEUE_DEPTH", "2M"},
                       {"RAILYARD_QPS_PER_RAIL", "17"},
                       {"RAILYARD_HOP_LIMIT", "256"},
                       {"RAILYARD_TRAFFIC_CLASS", "256"},
                       {"RAILYARD_GID_INDEX", "65536"},
                       {"RAILYARD_SERVICE_LEVEL", "16"},
                       {"RAILYARD_PKEY", "0x10001"},
                       {"RAILYARD_NCHANNELS_PER_PEER", "129"},
                       {"RAILYARD_NICS", numbered("*m", 60'000)}};
  for (const auto& [name, value] : past) expect_refusal(plan, name, {{name, value}});
  EXPECT_EQ(run_capped(plan, {{"RAILYARD_" + std::string(100'000, 'X'), "1"}}).status, 0);
}

}  // namespace
}  // namespace railyard::test
