#include <fmt/core.h>

#include <random>

#include "topology/formats/nccl_xml.hpp"
#include "topology/machines.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::ThrowsMessage;

const std::string kSmiRows =
    "\tGPU0\tGPU1\tGPU2\tNIC0\tNIC1\tNIC2\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\n"
    "GPU0\t X \tNV4\tSYS\tPIX\tPXB\tSYS\t0-7,16-23\t3\t\tN/A\n"
    "GPU1\tNV4\t X \tSYS\tNODE\tNODE\tSYS\t0-7,16-23\t3\t\tN/A\n"
    "GPU2\tSYS\tSYS\t X \tSYS\tSYS\tPHB\t8-15\t1\t\tN/A\n"
    "NIC0\tPIX\tNODE\tSYS\t X \tPXB\tSYS\t\t\t\n"
    "NIC1\tPXB\tNODE\tSYS\tPXB\t X \tSYS\t\t\t\n"
    "NIC2\tSYS\tSYS\tPHB\tSYS\tSYS\t X \t\t\t\n";
const std::string kSmiOutput = kSmiRows +
                               "\nLegend:\n\n  X    = Self\n  NV#  = NVLinks\n\n"
                               "NIC Legend:\n\n  NIC0: mlx5_4\n  NIC1: mlx5_bond_0\n  NIC2: mlx5_1\n";

Machine pasted(const std::string& text) { return read_machine(text, "m.txt"); }

/// What nvidia-smi would print between two devices.
template <class A, class B>
std::string smi_cell(const A& a, const B& b) {
  if (!a.bridges.empty() && !b.bridges.empty() && a.bridges[0] == b.bridges[0]) {
    return a.bridges == b.bridges ? "PIX" : "PXB";
  }
  return a.numa != b.numa ? "SYS" : a.host_bridge == b.host_bridge ? "PHB" : "NODE";
}

std::string cells_to_nics(const Machine& machine) {
  std::string cells;
  for (const Gpu& gpu : machine.gpus) {
    for (const Nic& nic : machine.nics) cells += smi_cell(gpu, nic) + " ";
  }
  return cells;
}

/// GPUs with this cell between each two, and no other column.
std::string uniform_gpus(int count, const std::string& cell) {
  std::string text;
  for (int a = -1; a < count; ++a) {
    text += a < 0 ? "" : fmt::format("GPU{}", a);
    for (int b = 0; b < count; ++b) text += " " + (a < 0 ? fmt::format("GPU{}", b) : a == b ? "X" : cell);
    text += "\n";
  }
  return text;
}

TEST(NvidiaSmi, GivesDevicesNodesAndLinks) {
  const Machine machine = pasted(kSmiOutput);
  EXPECT_EQ(cells_to_nics(machine), "PIX PXB SYS NODE NODE SYS SYS SYS PHB ");
  ASSERT_THAT(machine.nics, SizeIs(3));
  EXPECT_EQ(machine.nics[0].name + machine.nics[1].name + machine.nics[2].name, "mlx5_4mlx5_bond_0mlx5_1");
  EXPECT_THAT(machine.numa,
              ElementsAre(NumaNode{1, *parse_cpu_list("8-15")}, NumaNode{3, *parse_cpu_list("0-7,16-23")}));
  EXPECT_EQ(machine.gpus[1].numa, 3);
  EXPECT_THAT(machine.gpus[0].links, ElementsAre(GpuLink{GpuLinkType::nvlink, machine.gpus[1].bus, 4}));
  EXPECT_THAT(machine.gpus[2].links, IsEmpty());
  EXPECT_THAT(machine.warnings, ElementsAre(AllOf(HasSubstr("port speeds"), HasSubstr("GIDs"), HasSubstr("made up"))));
}

TEST(NvidiaSmi, ReadsTheSameHoweverItIsPasted) {
  const std::string underlined = replaced(replaced(kSmiOutput, "\tGPU0", "\t\x1b[4mGPU0"), "ID\n", "ID\x1b[0m\n");
  std::string utf16 = "\xff\xfe";
  for (const char c : kSmiOutput) utf16 += {c, '\0'};
  const std::vector<std::string> forms{
      underlined,
      replaced(underlined, "\x1b", ""),
      replaced(underlined, "\x1b", "^["),
      replaced(kSmiOutput, "\t", "    "),
      replaced(kSmiOutput, "\t", ";"),
      replaced(kSmiOutput, "\t", "\xc2\xa0"),
      replaced(kSmiOutput, "-", "\xe2\x80\x93"),
      replaced(kSmiOutput, "\n", "\n\n"),
      replaced(kSmiOutput, "\n", "\n> "),
      replaced(kSmiOutput, "\n", "\nnode7: "),
      replaced(replaced(replaced(kSmiOutput, "\t", " | "), "ID\n", "ID\n|---|:-:|\n"), "_", "\\_"),
      "\xef\xbb\xbf" + replaced(kSmiOutput, "\n", "\r\n"),
      utf16,
      "[me@node7 ~]$ nvidia-smi topo -m\n" + kSmiOutput + "[me@node7 ~]$ ",
      "<details>\n\nWhy is GPU2 SYS from GPU0?\n```console\nTopology:" + kSmiOutput + "```\n</details>",
      kSmiOutput + "\tGPU0\tGPU1\nGPU0\tX\tOK\nGPU1\tOK\tX\n",
      replaced(kSmiOutput, "\t\tN/A", ""),
      replaced(kSmiOutput, "SYS", "SOC"),
      replaced(replaced(replaced(kSmiRows, "NIC0", "mlx5_4"), "NIC1", "mlx5_bond_0"), "NIC2", "mlx5_1")};
  for (const std::string& form : forms) EXPECT_EQ(pasted(form), pasted(kSmiOutput)) << form;
}

TEST(NvidiaSmi, KeepsTheCellsOfAnyTree) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<Nic> devices(2 + random() % 12);
    const std::size_t gpus = 1 + random() % (devices.size() - 1);
    for (Nic& device : devices) {
      device.numa = random() % 3;
      device.host_bridge = BusId{static_cast<std::uint32_t>(std::size_t(*device.numa) * 2 + random() % 2)};
      for (std::size_t depth = random() % 3; depth > 0; --depth) {
        device.bridges.push_back({device.host_bridge->domain, static_cast<std::uint8_t>(random() % 2)});
      }
    }
    const bool has_nvlink = round % 2 == 0;
    const bool has_nodes = round % 3 == 0;
    const auto label = [&](std::size_t i) { return i < gpus ? fmt::format("GPU{}", i) : fmt::format("mlx5_{}", i); };
    std::string header, rows, expected;
    for (std::size_t a = 0; a < devices.size(); ++a) {
      header += " " + label(a);
      rows += label(a);
      for (std::size_t b = 0; b < devices.size(); ++b) {
        const std::string cell = smi_cell(devices[a], devices[b]);
        rows += " " + (a == b ? "X" : has_nvlink && a < gpus && b < gpus ? "NV12" : cell);
        if (a < gpus && b >= gpus) expected += cell + " ";
      }
      rows += a < gpus && has_nodes ? fmt::format(" N/A {}\n", *devices[a].numa) : "\n";
    }
    const std::string text = fmt::format("{} CPU Affinity NUMA Affinity\n{}", header, rows);
    const Machine machine = pasted(text);
    ASSERT_EQ(cells_to_nics(machine), expected) << text;
    ASSERT_THAT(machine.warnings, SizeIs(1)) << text;
  }
}

TEST(NvidiaSmi, TellsASwitchFromDirectLinks) {
  EXPECT_THAT(pasted(uniform_gpus(8, "NV18")).gpus[7].links,
              ElementsAre(GpuLink{.type = GpuLinkType::nvlink, .count = 18}));
  EXPECT_THAT(pasted(uniform_gpus(4, "NV6")).gpus[0].links, SizeIs(3));
  const Machine one_lost = pasted(
      "GPU0 GPU1 GPU2 GPU3\nGPU0 X NV18 NV17 SYS\nGPU1 NV18 X NV17 SYS\nGPU2 NV17 NV17 X SYS\nGPU3 SYS SYS SYS X");
  EXPECT_THAT(one_lost.gpus[2].links, ElementsAre(GpuLink{.type = GpuLinkType::nvlink, .count = 17}));
  EXPECT_THAT(one_lost.gpus[3].links, IsEmpty());
}

TEST(NvidiaSmi, KnowsGraceByItsGpusOwnNodeOrByACell) {
  const std::string header = "GPU0 ib0 CPU Affinity NUMA Affinity GPU NUMA ID\n";
  const Machine grace = pasted(header + "GPU0 X NODE 0-71 1,5-9 4\nib0 NODE X");
  EXPECT_TRUE(has_c2c(grace.gpus[0]));
  EXPECT_EQ(grace.nics[0].numa, 1);
  EXPECT_TRUE(has_c2c(pasted(header + "GPU0 X C2C\nib0 C2C X").gpus[0]));
  EXPECT_FALSE(has_c2c(pasted(header + "GPU0 X NODE 0-71 0 N/A\nib0 NODE X").gpus[0]));
}

TEST(NvidiaSmi, SysToEveryNicOfGraceDoesNotPlaceThem) {
  const std::string text =
      "GPU0 GPU1 ib0 ib1 CPU Affinity NUMA Affinity GPU NUMA ID\n"
      "GPU0 X NV18 SYS SYS 0-71 0 4\nGPU1 NV18 X SYS SYS 72-143 1 12\nib0 SYS SYS X SYS\nib1 SYS SYS SYS X";
  const auto says_unknown = Contains(HasSubstr("the NICs' places are unknown"));
  const Machine two_cpus = pasted(text);
  EXPECT_THAT(two_cpus.numa, SizeIs(2));
  EXPECT_EQ(two_cpus.nics[1].numa, std::nullopt);
  EXPECT_THAT(two_cpus.warnings, says_unknown);
  const std::string on_one_cpu = replaced(text, "72-143 1", "0-71 0");
  const Machine one_cpu = pasted(on_one_cpu);
  EXPECT_THAT(one_cpu.numa, SizeIs(1));
  EXPECT_EQ(one_cpu.nics[1].numa, 0);
  EXPECT_THAT(one_cpu.warnings, AllOf(says_unknown, testing::Not(Contains(HasSubstr("contradict")))));
  const Machine no_grace = pasted(replaced(replaced(on_one_cpu, " 4\n", " N/A\n"), " 12\n", " N/A\n"));
  EXPECT_EQ(no_grace.nics[1].numa, 1);
}

TEST(Matrices, ThatShowNoNicDoNotSayThatThereIsNone) {
  EXPECT_TRUE(pasted(kSmiOutput).lists_nics);
  EXPECT_FALSE(pasted(uniform_gpus(2, "NV4")).lists_nics);
  EXPECT_FALSE(pasted("GPU0 GPU1\nGPU0 0 XGMI\nGPU1 XGMI 0").lists_nics);
}

TEST(NvidiaSmi, ReadsAffinitiesThatAreBlankOrSayNothing) {
  const Machine in_a_cpuset = pasted(replaced(kSmiOutput, "8-15", ""));
  EXPECT_EQ(in_a_cpuset.gpus[2].numa, 1);
  EXPECT_THAT(in_a_cpuset.numa[0].cpus, IsEmpty());
  const Machine vm = pasted(replaced(replaced(kSmiOutput, "\t3\t", "\t0-1\t"), "\t1\t", "\t0-1\t"));
  EXPECT_EQ(cells_to_nics(vm), cells_to_nics(pasted(kSmiOutput)));
  const Machine old = pasted("GPU0 GPU1 GPU2 CPU Affinity\nGPU0 X NV1 NV1 0-3\nGPU1 NV1 X NV1 4-7\nGPU2 NV1 NV1 X 0-3");
  EXPECT_NE(old.gpus[0].numa, old.gpus[1].numa);
  EXPECT_EQ(old.gpus[0].numa, old.gpus[2].numa);
}

TEST(NvidiaSmi, WarnsOfWhatIsMissingOrContradictory) {
  const Machine cut = pasted(kSmiRows.substr(0, kSmiRows.find("\nNIC0")));
  EXPECT_EQ(cells_to_nics(cut), cells_to_nics(pasted(kSmiOutput)));
  EXPECT_EQ(cut.nics[2].name, "nic2");
  EXPECT_THAT(cut.warnings, AllOf(Contains(HasSubstr("line 4: the matrix ends here, with no row for NIC0")),
                                  Contains(HasSubstr("its name, nic0, is made up"))));
  EXPECT_THAT(pasted(replaced(kSmiOutput, "NIC0\tPIX", "NIC0\tSYS")).warnings,
              Contains(HasSubstr("line 5: the cell from NIC0 to GPU0 differs from its mirror image on line 2")));
  const Machine one_node = pasted(replaced(kSmiOutput, "\t1\t", "\t3\t"));
  EXPECT_EQ(one_node.gpus[2].numa, 3);
  EXPECT_THAT(one_node.warnings, Contains(HasSubstr("GPU0 to GPU2 is SYS, and is taken as NODE")));
}

TEST(NvidiaSmi, RefusalsNameTheLineAndTheCause) {
  const auto after = [](const std::string& from, const std::string& to) {
    return refusal_of(replaced(kSmiOutput, from, to));
  };
  EXPECT_THAT(after("GPU1\tNV4", "GPU1\tNVL"), HasSubstr("line 3: the cell from GPU1 to GPU0 is \"NVL\""));
  EXPECT_THAT(after("GPU0\t X ", "GPU0\t?"), HasSubstr("line 2: the cell from GPU0 to GPU0 is \"?\""));
  EXPECT_THAT(after("GPU2\tSYS\tSYS", "GPU2\tSYS"), HasSubstr("line 4: the cell from GPU2 to GPU1 is X, but"));
  EXPECT_THAT(after("\tPHB\t8", "\tNV2\t8"), HasSubstr("line 4: the cell from GPU2 to NIC2 is NV2, but a NIC"));
  EXPECT_THAT(after("\tPHB\t8", "\tPHB\tSYS\t8"), HasSubstr("line 4: the row of GPU2 has more cells"));
  EXPECT_THAT(after("8-15", "8-"), HasSubstr("line 4: \"8-\" is not N/A or a list of CPUs"));
  EXPECT_THAT(after("\tNIC2\tCPU", "\tNIC1\tCPU"), HasSubstr("line 1: two columns are named NIC1"));
  EXPECT_THAT(after("mlx5_1", "mlx5_4"), HasSubstr("line 18: a second NIC is named mlx5_4"));
  EXPECT_THAT(refusal_of(kSmiOutput + kSmiOutput), HasSubstr("line 20: a second matrix, after that on line 1"));
  EXPECT_THAT(refusal_of(kSmiRows.substr(kSmiRows.find('\n'))), HasSubstr("line 2: a matrix's row has no header"));
  EXPECT_THAT(refusal_of(uniform_gpus(257, "SYS")), HasSubstr("line 1: more devices than the limit of 256 GPUs"));
  for (std::size_t length = 2; length < kSmiRows.find("\t8-15"); ++length) {
    EXPECT_THAT(refusal_of(kSmiRows.substr(0, length)), HasSubstr("file: line ")) << length;
  }
}

TEST(NvidiaSmi, MadeUpAddressesReachNoOverlayAndNoNcclFile) {
  const auto refuses = ThrowsMessage<Error>(HasSubstr("PCI addresses are made up"));
  const std::string saved = write_snapshot(pasted(kSmiOutput));
  EXPECT_THAT([&] { read_overlay(kSmiOutput, "m.txt"); }, refuses);
  EXPECT_THAT([&] { read_overlay(saved, "m.json"); }, refuses);
  EXPECT_THAT([&] { write_nccl_xml(pasted(saved), {}); }, refuses);
}

const std::string kRocmSmiOutput = R"($ rocm-smi --showtopo
====== ROCm System Management Interface ======
====== Weight between two GPUs ======
       GPU0   GPU1   GPU2   GPU3
GPU0   0      15     30     72
GPU1   15     0      15     72
GPU2   30     15     0      40
GPU3   72     72     40     0

====== Link Type between two GPUs ======
       GPU0   GPU1   GPU2   GPU3
GPU0   0      XGMI   XGMI   PCIE
GPU1   XGMI   0      XGMI   PCIE
GPU2   XGMI   XGMI   0      PCIE
GPU3   PCIE   PCIE   PCIE   0

====== Numa Nodes ======
GPU[0]    : (Topology) Numa Node: 0
GPU[0]    : (Topology) Numa Affinity: 2
GPU[1]    : (Topology) Numa Node: 0
GPU[1]    : (Topology) Numa Affinity: -1
GPU 2     : (Topology) Numa Node: 1
GPU[3]    : (Topology) Numa Node: 1
====== End of ROCm SMI Log ======
)";

TEST(AmdSmi, ReadsRocmSmi) {
  const Machine machine = pasted(kRocmSmiOutput);
  const std::vector<Gpu>& gpus = machine.gpus;
  ASSERT_THAT(gpus, SizeIs(4));
  EXPECT_THAT(gpus[0].links, ElementsAre(GpuLink{GpuLinkType::xgmi, gpus[1].bus},
                                         GpuLink{.type = GpuLinkType::xgmi, .to = gpus[2].bus, .hops = 2}));
  EXPECT_THAT(gpus[3].links, IsEmpty());
  EXPECT_THAT((std::vector{gpus[0].numa, gpus[1].numa, gpus[2].numa}), ElementsAre(2, 0, 1));
  EXPECT_THAT(machine.warnings, ElementsAre(AllOf(HasSubstr("lists no NICs"), HasSubstr("made up"))));
  EXPECT_THAT(pasted("GPU0 GPU1\nGPU0 0 XGMI\nGPU1 XGMI 0").gpus.at(1).links, SizeIs(1));
}

TEST(AmdSmi, ReadsAddressesPartitionsAndBandwidths) {
  const auto table = [](const std::string& title, const std::string& self, const std::string& near,
                        const std::string& far) {
    return fmt::format(
        "{0} TABLE:\n 0000:a5:00.0 0000:a5:00.1 0000:15:00.0 0000:35:00.0\n"
        "0000:a5:00.0 {1} {2} {2} {3}\n0000:a5:00.1 {2} {1} {2} {3}\n"
        "0000:15:00.0 {2} {2} {1} {3}\n0000:35:00.0 {3} {3} {3} {1}\n",
        title, self, near, far);
  };
  const Machine machine = pasted(table("ACCESS", "ENABLED", "ENABLED", "DISABLED") + table("WEIGHT", "0", "41", "72") +
                                 table("LINK TYPE", "SELF", "XGMI", "PCIE") +
                                 table("NUMA BW", "N/A", "50000-100000", "N/A") + table("DMA", "SELF", "T", "F"));
  ASSERT_THAT(machine.gpus, SizeIs(3));
  EXPECT_THAT(machine.gpus[0].links, ElementsAre(GpuLink{GpuLinkType::xgmi, at("a5:00.0"), 2, 100000}));
  EXPECT_THAT(machine.gpus[1].no_peer_access, ElementsAre(at("15:00.0"), at("a5:00.0")));
  EXPECT_EQ(machine.gpus[2].partitions, 2);
  EXPECT_THAT(machine.warnings, SizeIs(1));
}

TEST(AmdSmi, RefusalsNameTheLineAndTheCause) {
  const auto cut_at = [](const std::string& text) { return kRocmSmiOutput.substr(0, kRocmSmiOutput.find(text)); };
  EXPECT_THAT(refusal_of(cut_at("====== Link")), HasSubstr("line 8: the text ends with no table of link types"));
  EXPECT_THAT(refusal_of(cut_at("GPU3   PCIE")), HasSubstr("line 14: the row of GPU3 is missing"));
  EXPECT_THAT(refusal_of(cut_at("PCIE   0")), HasSubstr("line 15: the row of GPU3 has 2 cells, not 4"));
  EXPECT_THAT(refusal_of(replaced(kRocmSmiOutput, "GPU1   XGMI", "GPU1   XG")),
              HasSubstr("line 13: the cell from GPU1 to GPU0 is \"xg\", not XGMI or PCIE"));
  EXPECT_THAT(refusal_of(kRocmSmiOutput + kRocmSmiOutput), HasSubstr("line 28: this table repeats"));
  EXPECT_THAT(pasted(cut_at("GPU[3]")).warnings,
              Contains(HasSubstr("line 22: the list of NUMA nodes ends with none for GPU3")));
}

TEST(UnknownFiles, GetTheCommandsThatMakeAUsableOne) {
  for (const char* text : {"hca_id: mlx5_3\n\tfw_ver: 28.1\n", "[me@node7 ~]$ lspci\n01:00.0 3D controller",
                           "\x7f\x01\xfe", "<nvidia_smi_log/>", "<p>unclosed", R"([{"gpu": 0}])", R"({"card0": {}})"}) {
    EXPECT_THAT(refusal_of(text), AllOf(HasSubstr("railyard topo --format json"), HasSubstr("nvidia-smi topo -m")))
        << text;
  }
}

}  // namespace
}  // namespace railyard::test
