#include "topology/hwloc_text.hpp"
#include "topology/machines.hpp"

namespace railyard::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kGpuDevice = 1;
constexpr int kInterface = 2;
constexpr int kVerbsDevice = 3;
constexpr int kBandwidth = 25;  // from the OS, a bandwidth, between objects of any type
constexpr int kLatency = 21;

const char* const kH100 = "0302 [10de:2330]";
const char* const kConnectX = "0207 [15b3:1021]";

Machine read(const HwlocText& text) { return read_machine(text.xml(), "m.xml"); }

std::string gpu(const std::string& bus, int id, const std::string& type = kH100, const std::string& infos = "") {
  return pci_device(bus, type, 63.015385, os_device(fmt::format("gpu{}", id), kGpuDevice, id, infos));
}

std::string nic(const std::string& bus, const std::string& name, const std::string& infos = "") {
  return pci_device(bus, kConnectX, 7.876923, os_device(name, kVerbsDevice, 50, infos));
}

HwlocText one_switch() {
  const std::string inner = pci_bridge(
      "14:00.0",
      pci_bridge("15:00.0", gpu("16:00.0", 20, kH100, info("GPUModel", "H100") + info("NVIDIAUUID", "GPU-1"))));
  const std::string ports = info("Port1State", "4") + info("Port1LID", "0x1f") + info("Port2State", "1") +
                            info("SysImageGUID", "506b:4b03:003c:eee8");
  const std::string outer = pci_bridge("12:00.0", nic("13:00.0", "mlx4_0", ports)) + pci_bridge("12:01.0", inner);
  return {.socket1 = host_bridge("10", pci_bridge("10:01.0", pci_bridge("11:00.0", outer, 31.507692)))};
}

TEST(HwlocXml, GivesTheHost) {
  const Machine machine = read({.infos = info("DMIBIOSVersion", "Hyper-V UEFI Release v4.1") + info("HostName", "n1")});
  EXPECT_EQ(machine.host, "n1");
  EXPECT_EQ(machine.hypervisor, "hyper-v");
  EXPECT_EQ(machine.cpu, (Cpu{"x86_64", "amd", 23, 49}));
  EXPECT_THAT(machine.numa,
              ElementsAre(NumaNode{0, {0, 2}, {{0, 2}}, {10, 32}, 0}, NumaNode{8, {1, 3}, {{1, 3}}, {31, 11}, 1}));
  EXPECT_THAT(machine.warnings, ElementsAre(HasSubstr("--whole-io")));
}

TEST(HwlocXml, KnowsCoherentGpusByIdOrModel) {
  const Machine machine =
      read({.socket0 =
                host_bridge("00", gpu("01:00.0", 20, "1200 [1002:74a0]") +
                                      gpu("02:00.0", 21, "1200 [1002:0001]", info("GPUModel", "AMD Instinct MI300A")) +
                                      gpu("03:00.0", 22, "1200 [1002:74a1]") + gpu("04:00.0", 23, "0302 [10de:2348]") +
                                      gpu("05:00.0", 24, "0302 [10de:0001]", info("GPUModel", "NVIDIA GB300")) +
                                      gpu("06:00.0", 25, "0302 [10de:2901]", info("GPUModel", "NVIDIA B200")))});
  std::string kinds;
  for (const Gpu& each : machine.gpus) kinds += each.integrated ? 'i' : has_c2c(each) ? 'c' : '-';
  EXPECT_EQ(kinds, "ii-cc-");
}

TEST(HwlocXml, CountsAGpusLogicalDevicesAsPartitions) {
  const auto device = [](const char* name, int id) {
    return os_device(name, kGpuDevice, id, info("XGMIPeers", "rsmi0 rsmi1 rsmi2 rsmi3"));
  };
  const std::string type = "1200 [1002:74a1]";
  const std::string inside = pci_device("01:00.0", type, 0, device("rsmi0", 20) + device("rsmi1", 21));
  const std::string beside =
      pci_device("02:00.0", type, 0, device("rsmi2", 22)) + device("rsmi3", 23) + device("rsmi4", 24);
  const std::string whole = pci_device("03:00.0", kH100, 0,
                                       os_device("nvml0", kGpuDevice, 25) + os_device("cuda0", 5, 26) +
                                           os_device("opencl0d0", 5, 27) + os_device("opencl1d0", 5, 28));
  const Machine machine =
      read({.socket0 = host_bridge(
                "00", pci_bridge("00:01.0", inside) + pci_bridge("00:02.0", beside) + pci_bridge("00:03.0", whole))});
  ASSERT_EQ(machine.gpus.size(), 3U);
  EXPECT_EQ(machine.gpus[0].partitions, 2);
  EXPECT_EQ(machine.gpus[1].partitions, 3);
  EXPECT_EQ(machine.gpus[2].partitions, 1);
  EXPECT_THAT(machine.gpus[1].links, ElementsAre(GpuLink{GpuLinkType::xgmi, at("01:00.0")}));
}

TEST(HwlocXml, GivesOneEntryForEachSwitch) {
  const Machine machine = read(one_switch());
  const Gpu gpu{.bus = at("16:00.0"),
                .numa = 8,
                .bridges = {at("11:00.0"), at("14:00.0")},
                .arch = "sm_90",
                .pcie = PcieLink{32, 16},
                .host_bridge = at("10:00.0"),
                .vendor = GpuVendor::nvidia,
                .model = "H100",
                .uuid = "GPU-1"};
  const Nic nic{.name = "mlx4_0",
                .bus = at("13:00.0"),
                .numa = 8,
                .bridges = {at("11:00.0")},
                .pcie = PcieLink{8, 8},
                .ports = {{.number = 1, .link = LinkLayer::infiniband, .lid = 31},
                          {.number = 2, .active = false, .link = LinkLayer::infiniband}},
                .host_bridge = at("10:00.0"),
                .guid = "506b4b03003ceee8"};
  EXPECT_THAT(machine.gpus, ElementsAre(gpu));
  EXPECT_THAT(machine.nics, ElementsAre(nic));
  EXPECT_EQ(machine.switch_links.at(at("11:00.0")), (PcieLink{16, 16}));
}

TEST(HwlocXml, FindsASwitchWithNoRootPortAndDevicesWithNoBridge) {
  const std::string ports = pci_bridge("11:00.0", gpu("12:00.0", 20)) + pci_bridge("11:01.0", gpu("13:00.0", 21));
  const Machine machine = read({.socket0 = host_bridge("10", pci_bridge("10:00.0", ports) + gpu("10:1c.0", 22)),
                                .machine = host_bridge("20", pci_bridge("20:01.0", gpu("21:00.0", 23)))});
  ASSERT_EQ(machine.gpus.size(), 4U);
  EXPECT_THAT(machine.gpus[0].bridges, IsEmpty());
  EXPECT_THAT(machine.gpus[1].bridges, ElementsAre(at("10:00.0")));
  EXPECT_THAT(machine.gpus[2].bridges, ElementsAre(at("10:00.0")));
  EXPECT_THAT(machine.gpus[3].bridges, IsEmpty());
  EXPECT_EQ(machine.gpus[0].numa, 0);
  EXPECT_EQ(machine.gpus[3].numa, std::nullopt);
}

TEST(HwlocXml, CountsOnlyComputeGpusAndRdmaNics) {
  const Machine machine =
      read({.socket0 = host_bridge(
                "00", pci_device("00:01.0", "0300 [1a03:2000]") + pci_device("00:02.0", "0300 [1002:515e]") +
                          pci_device("00:03.0", "1200 [1002:74a1]", 4) +
                          pci_device("00:04.0", "0200 [8086:1521]", 0, os_device("eno1", kInterface, 30)) +
                          pci_device("00:05.0", "0200 [1d0f:efa1]", 0, os_device("rdmap0s5", kVerbsDevice, 31)) +
                          pci_device("00:06.0", "0200 [17db:0501]", 0, os_device("hsn0", kInterface, 32)))});
  ASSERT_EQ(machine.gpus.size(), 1U);
  EXPECT_EQ(machine.gpus[0].arch, "gfx942");
  EXPECT_EQ(machine.gpus[0].pcie, std::nullopt) << "2.5 GT/s is an idle GPU's speed";
  ASSERT_EQ(machine.nics.size(), 2U);
  EXPECT_EQ(machine.nics[0].provider, "efa");
  EXPECT_EQ(machine.nics[1].name + ' ' + machine.nics[1].provider, "hsn0 cxi");
}

TEST(HwlocXml, PlacesDevicesOnANodeWhoseCpusACgroupHid) {
  std::string text = one_switch().xml();
  const std::size_t core = text.find("<object type=\"Core\" os_index=\"0\" gp_index=\"114\"");
  text.erase(core, text.find("<object type=\"Bridge\"") - core);
  text = replaced(replaced(text, " cpuset=\"0x0000000a\"", " cpuset=\"0x0\""), " cpuset=\"0x0000000f\"",
                  " cpuset=\"0x5\"");
  const Machine machine = read_machine(text, "m.xml");
  EXPECT_THAT(machine.numa.at(1).cpus, IsEmpty());
  EXPECT_EQ(machine.gpus.at(0).numa, 8);
}

TEST(HwlocXml, CountsNvlinksToGpusSwitchesAndCpus) {
  const std::string devices = gpu("00:01.0", 20, "0302 [10de:15f9]") + gpu("00:02.0", 21, "0302 [10de:15f9]") +
                              gpu("00:03.0", 22, "0302 [10de:2901]") +
                              pci_device("00:04.0", "0680 [10de:22a3]", 0, "", 23);
  const Machine machine = read(
      {.socket0 = host_bridge("00", devices),
       .matrices = matrix(
           "NVLinkBandwidth", kBandwidth, 5, "OSDev:20 OSDev:21 OSDev:22 PCIDev:23 Package:100",
           "1000000 40000 0 0 60000 40000 1000000 0 0 0 0 0 1000000 0 0 0 0 900000 1000000 0 60000 0 0 0 1000000")});
  constexpr auto kNvlink = GpuLinkType::nvlink;
  EXPECT_THAT(machine.gpus[0].links,
              ElementsAre(GpuLink{kNvlink, at("00:02.0"), 2, 40000},
                          GpuLink{.type = kNvlink, .count = 3, .megabytes_per_second = 60000, .to_cpu = true}));
  EXPECT_THAT(machine.gpus[2].links, ElementsAre(GpuLink{kNvlink, std::nullopt, 18, 900000, 1, at("00:04.0")}));
}

TEST(HwlocXml, ReadsXgmiFromMatricesOrFromLists) {
  const char* const mi250 = "0380 [1002:7408]";
  const std::string objects = "OSDev:20 OSDev:21 OSDev:22";
  HwlocText text{.socket0 = host_bridge("00", gpu("00:01.0", 20, mi250, info("XGMIPeers", "gpu22 ")) +
                                                  gpu("00:02.0", 21, mi250) + gpu("00:03.0", 22, mi250))};
  EXPECT_THAT(read(text).gpus[0].links, ElementsAre(GpuLink{GpuLinkType::xgmi, at("00:03.0")}));
  text.matrices = matrix("XGMIBandwidth", kBandwidth, 3, objects, "9 1 1 1 9 1 1 1 9") +
                  matrix("XGMIHops", kLatency, 3, objects, "0 1 2 1 0 1 2 1 0");
  EXPECT_THAT(read(text).gpus[0].links,
              ElementsAre(GpuLink{GpuLinkType::xgmi, at("00:02.0")},
                          GpuLink{.type = GpuLinkType::xgmi, .to = at("00:03.0"), .hops = 2}));
}

TEST(HwlocXml, ReadsFormat3AndNamesANewerOne) {
  const std::string text = one_switch().xml();
  std::string newer =
      replaced(replaced(text, "osdev_type=\"3\"", "osdev_type=\"48\""), "osdev_type=\"1\"", "osdev_type=\"12\"");
  newer = replaced(replaced(newer, info("Architecture", "x86_64"), ""), "</topology>",
                   info("Architecture", "x86_64") + "<pci_locality/></topology>");
  EXPECT_EQ(read_machine(replaced(newer, "\"2.0\"", "\"3.0\""), "m.xml"), read(one_switch()));
  EXPECT_THAT(refusal_of(replaced(text, "\"2.0\"", "\"4.0\"")),
              HasSubstr("format version 4.0 is newer than the installed hwloc"));
}

TEST(HwlocXml, RefusalsNameTheLine) {
  const std::string text = one_switch().xml();
  EXPECT_THAT(refusal_of(replaced(text, "13:00.0", "16:00.0")),
              testing::ContainsRegex("line [0-9]+: .*already that of the device on line"));
  EXPECT_THAT(refusal_of(replaced(text, " complete_cpuset=\"0x0000000f\"", "")),
              HasSubstr("line 2: <object>: complete_cpuset is missing"));
  EXPECT_THAT(refusal_of(replaced(text, "os_index=\"3\"", "os_index=\"4000000000\"")),
              HasSubstr("below the limit of 16384"));
  EXPECT_THAT(refusal_of(text.substr(0, text.size() / 2)), HasSubstr("may be truncated"));
  EXPECT_THAT(refusal_of(HwlocText{.machine = repeated(host_bridge("00", ""), 4095)}.xml()),
              HasSubstr("limit of 4096"));
  EXPECT_THAT(refusal_of("<topology version='2.0'/>"), HasSubstr("holds no <object>"));
}

}  // namespace
}  // namespace railyard::test
