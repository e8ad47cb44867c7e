#include "topology/formats/nccl_xml.hpp"

#include <fmt/core.h>

#include "topology/machines.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const char* const kTwoSockets = R"(<system version="2">
<cpu numaid="1" affinity="00000003,80000000" arch="x86_64" vendor="AuthenticAMD" familyid="143" modelid="49">
 <pci busid="0000:81:00.0" class="0x060400" link_speed="16 GT/s" link_width="8">
  <pci busid="0000:83:00.0" class="0x038000" link_speed="16.0 GT/s PCIe" link_width="16">
   <gpu dev="0" sm="104" gcn="910" gdr="1"><xgmi target="0000:03:00.0" count="4" tclass="0x038000"/></gpu>
  </pci>
  <pci busid="0000:84:00.0" class="0x020700" link_speed="32 GT/s PCIe/s" link_width="16">
   <nic><net name="mlx5_0" speed="200000" port="1" guid="0x20cd6000"/><net name="mlx5_1" speed="100000" port="2"/></nic>
  </pci>
 </pci>
</cpu>
<cpu numaid="0">
 <pci busid="0000:03:00.0" class="0x120000" link_speed="Unknown" link_width="0">
  <gpu gcn="gfx942:sramecc+" gdr="0"/>
 </pci>
 <nic><net name="eth0" speed="1000" port="0" guid="0x1"/></nic>
</cpu>
</system>
)";

std::string in_a_cpu(const std::string& devices) {
  return "<system>\n<cpu numaid='0'>\n" + devices + "</cpu></system>";
}
Machine machine_with(const std::string& devices) { return read_machine(in_a_cpu(devices), "m.xml"); }

TEST(NcclXml, GivesCpusGpusAndLinks) {
  const Machine machine = read_machine(kTwoSockets, "m.xml");
  EXPECT_EQ(machine.cpu, (Cpu{"x86_64", "amd", 23, 49}));
  EXPECT_THAT(machine.numa, ElementsAre(NumaNode{0}, NumaNode{1, {31, 32, 33}}));
  EXPECT_EQ(machine.switch_links.at(at("81:00.0")), (PcieLink{16, 8}));
  const Gpu first{.bus = at("03:00.0"),
                  .numa = 0,
                  .arch = "gfx942",
                  .links = {{GpuLinkType::xgmi, at("83:00.0"), 4}},
                  .vendor = GpuVendor::amd,
                  .gdr = false};
  const Gpu second{.bus = at("83:00.0"),
                   .numa = 1,
                   .bridges = {at("81:00.0")},
                   .arch = "gfx90a",
                   .pcie = PcieLink{16, 16},
                   .links = {{GpuLinkType::xgmi, at("03:00.0"), 4}},
                   .vendor = GpuVendor::amd};
  EXPECT_THAT(machine.gpus, ElementsAre(first, second));
}

TEST(NcclXml, KeepsTheFunctionsOfACardApartAndMarksSocketInterfaces) {
  const std::vector<Nic> nics = read_machine(kTwoSockets, "m.xml").nics;
  ASSERT_EQ(nics.size(), 3U);
  EXPECT_THAT(nics[0].ports, ElementsAre(Port{.number = 1, .gbps = 200}));
  EXPECT_EQ(nics[0].guid, "0000000020cd6000");
  EXPECT_EQ(nics[1].name, "mlx5_1");
  EXPECT_EQ(nics[1].bus, at("84:00.0"));
  EXPECT_THAT(nics[1].ports, ElementsAre(Port{.number = 1, .gbps = 100}));
  EXPECT_EQ(nics[2], (Nic{.name = "eth0", .numa = 0, .ports = {{.gbps = 1}}, .api = NicApi::sockets}));
}

TEST(NcclXml, ReadsNvlinksToSwitchesAndCpus) {
  const Machine machine = machine_with(R"(<pci busid="0000:03:00.0"><gpu sm="90">
    <nvlink target="0000:1c:00.0" count="5" tclass="0x068000"/><nvlink target="fffffff:ffff:ff" count="4" tclass="0x068000"/>
    <c2c bw="44712" count="10"/></gpu></pci>)");
  constexpr auto kNvlink = GpuLinkType::nvlink;
  EXPECT_EQ(machine.gpus[0].arch, "sm_90");
  EXPECT_THAT(
      machine.gpus[0].links,
      ElementsAre(GpuLink{.type = kNvlink, .count = 4},
                  GpuLink{.type = kNvlink, .count = 5, .switch_bus = at("1c:00.0")},
                  GpuLink{.type = GpuLinkType::c2c, .count = 10, .megabytes_per_second = 447120, .to_cpu = true}));
}

/// One NUMA node of a host, with a GPU on the rack's switch and one that is not.
std::string tray_node(const std::string& hash, int node) {
  return fmt::format(R"(<cpu host_hash="{0}" numaid="{1}">
    <pci busid="000{1}:01:00.0"><gpu sm="100"><nvlink target="fffffff:ff:ff.0" count="18" tclass="0x068000"/></gpu></pci>
    <pci busid="000{1}:02:00.0"><gpu sm="100"><c2c bw="40000" count="5"/></gpu></pci>
    <pci busid="000{1}:03:00.0"><nic><net name="ib{1}_dma"/></nic></pci></cpu>)",
                     hash, node);
}

std::vector<Machine> hosts_in(const std::string& cpus) {
  return read_every_machine("<system>" + cpus + "</system>", "rack.xml");
}

TEST(NcclXml, GivesEachHostOfADumpInItsOrder) {
  const auto hosts = hosts_in(tray_node("0xb", 0) + tray_node("0xa", 0) + tray_node("0x0B", 1));
  ASSERT_EQ(hosts.size(), 2U);
  EXPECT_EQ(hosts[0].host + " " + hosts[1].host, "rack-0xb rack-0xa");
  EXPECT_EQ(hosts[0].gpus.size(), 4U);
  EXPECT_EQ(hosts[1].gpus.size(), 2U);
  EXPECT_EQ(hosts[1].nics.at(0).name, "ib0_dma");
  EXPECT_THAT(hosts[1].warnings, testing::IsEmpty());
  EXPECT_EQ(hosts_in(tray_node("redacted", 0) + tray_node("", 1)).at(0).gpus.size(), 4U);
  EXPECT_THAT(refusal_of("<system>" + tray_node("1", 0) + tray_node("2", 0) + tray_node("", 1) + "</system>"),
              HasSubstr("line 7: <cpu>: host_hash is missing"));
}

TEST(NcclXml, TheHostsOfADumpAreOneLinkDomain) {
  const auto domain_of = [](const std::string& cpus) { return hosts_in(cpus).back().gpus.at(0).link_domain; };
  const auto hosts = hosts_in(tray_node("1", 0) + tray_node("2", 0));
  const std::string domain = hosts[0].gpus[0].link_domain;
  EXPECT_NE(domain, "");
  EXPECT_EQ(hosts[1].gpus[0].link_domain, domain);
  EXPECT_EQ(hosts[1].gpus[1].link_domain, domain);
  EXPECT_FALSE(share_link_domain(hosts[0].gpus[0], hosts[1].gpus[1])) << "it has lost its links";
  EXPECT_EQ(domain_of(tray_node("2", 0) + tray_node("1", 0)), domain);
  EXPECT_NE(domain_of(tray_node("1", 0) + tray_node("3", 0)), domain);
  EXPECT_EQ(domain_of(tray_node("1", 0) + tray_node("1", 1)), "");
}

TEST(NcclXml, WhereOneMachineIsWantedTheFirstHostStandsIn) {
  const std::string dump = "<system>" + tray_node("7", 0) + tray_node("8", 0) + tray_node("9", 0) + "</system>";
  const auto names_the_others = ElementsAre(AllOf(HasSubstr("the first, m-0x7"), HasSubstr("m-0x8, m-0x9")));
  EXPECT_THAT(read_machine(dump, "m.xml").warnings, names_the_others);
  const Machine overlay = read_overlay(dump, "m.xml").machine;
  EXPECT_THAT(overlay.warnings, names_the_others);
  EXPECT_EQ(overlay.gpus.at(0).link_domain, "");
}

TEST(NcclXml, SeveralGpusInOnePciArePartitions) {
  const auto gpu_with = [](std::initializer_list<std::string> attributes) {
    std::string text = "<pci busid='01:00.0'>";
    for (const std::string& each : attributes) text += "<gpu " + each + "><nvlink count='18' tclass='0x068000'/></gpu>";
    return machine_with(text + "</pci>").gpus.at(0);
  };
  const Gpu halved = gpu_with({"dev='0' mlopart='0'", "dev='0' mlopart='1'"});
  EXPECT_EQ(halved.partitions, 2);
  EXPECT_THAT(halved.links, ElementsAre(GpuLink{.type = GpuLinkType::nvlink, .count = 18}));
  EXPECT_EQ(gpu_with({"dev='0'", "dev='1'", "dev='2'"}).partitions, 3);
  EXPECT_EQ(gpu_with({"dev='0' mlopart='1'"}).partitions, 2);
  EXPECT_EQ(gpu_with({"dev='0' mlopart='-1' rank='0'", "dev='0' mlopart='-1' rank='1'"}).partitions, 1);
}

TEST(NcclXml, AmdPartitionsAtFurtherFunctionsAreOneGpu) {
  std::string text;
  for (const char* bus : {"21:00.1", "21:00.0", "21:00.2", "41:00.2", "41:00.3"}) {
    text += fmt::format("<pci busid='{}'><gpu gcn='gfx942'>", bus);
    for (const char* target : {"21:00.0", "21:00.1", "41:00.2", "41:00.3", "41:00.7"}) {
      text += fmt::format("<xgmi target='{}' count='1'/>", target);
    }
    text += "</gpu></pci>";
  }
  const Machine machine = machine_with(text);
  ASSERT_EQ(machine.gpus.size(), 2U);
  EXPECT_EQ(machine.gpus[0].partitions, 3);
  EXPECT_THAT(machine.gpus[0].links, ElementsAre(GpuLink{GpuLinkType::xgmi, at("41:00.0")}));
  EXPECT_THAT(machine.gpus[1].links, ElementsAre(GpuLink{GpuLinkType::xgmi, at("21:00.0")}));
  EXPECT_THAT(machine.warnings, testing::IsEmpty());
  EXPECT_EQ(machine_with(replaced(text, "gfx942", "gfx1100")).gpus.size(), 5U);
}

TEST(NcclXml, ALonePartitionStandsAtItsDevicesAddress) {
  const Machine machine = machine_with(R"(
    <pci busid="21:00.0"><gpu gcn="gfx942"><xgmi target="41:00.5" count="1"/></gpu></pci>
    <pci busid="41:00.5"><gpu gcn="gfx942"><xgmi target="21:00.0" count="1"/></gpu></pci>)");
  ASSERT_EQ(machine.gpus.size(), 2U);
  EXPECT_EQ(machine.gpus[0].partitions, 1);
  EXPECT_EQ(machine.gpus[1].bus, at("41:00.0"));
  EXPECT_EQ(machine.gpus[1].partitions, 6);
  EXPECT_THAT(machine.gpus[0].links, ElementsAre(GpuLink{GpuLinkType::xgmi, at("41:00.0")}));
}

TEST(NcclXml, KnowsCoherentGpusAndWritesThemBack) {
  const Machine machine = machine_with(R"(
    <pci busid="01:00.0" vendor="0x1002" device="0x74a0"><gpu gcn="gfx942"/></pci>
    <pci busid="02:00.0" vendor="0x1002" device="0x74a1"><gpu gcn="gfx942"/></pci>
    <pci busid="03:00.0" vendor="0x10de" device="0x2342"><gpu sm="90"/></pci>
    <pci busid="04:00.0" vendor="0x10de" device="0x2941"><gpu sm="100"><c2c bw="40000" count="4"/></gpu></pci>)");
  const std::string xml = write_nccl_xml(machine, {});
  EXPECT_THAT(xml, AllOf(HasSubstr(R"(<c2c bw="40000" count="4" />)"), Not(HasSubstr("nvlink"))));
  for (const Machine& each : {machine, read_machine(xml, "m.xml")}) {
    EXPECT_TRUE(each.gpus.at(0).integrated);
    EXPECT_FALSE(each.gpus.at(1).integrated);
    EXPECT_TRUE(has_c2c(each.gpus.at(2)));
    EXPECT_THAT(
        each.gpus.at(3).links,
        ElementsAre(GpuLink{.type = GpuLinkType::c2c, .count = 4, .megabytes_per_second = 160000, .to_cpu = true}));
  }
}

TEST(NcclXml, KnowsDevicesByClassAndIdAlone) {
  const Machine machine = machine_with(R"(
    <pci busid="0000:30:00.0" class="0x020000" vendor="0x17db" device="0x0501"><nic><net name="cxi0" speed="200000000"/></nic></pci>
    <pci busid="0000:20:1b.0" class="0x020700"/><pci busid="0000:10:1b.0" class="0x020000" vendor="0x1d0f" device="0xefa0"/>
    <pci busid="0000:10:1c.0" class="0x030200" vendor="0x10de" device="0x20b0"/><pci busid="0000:11:00.0" class="0x010802"/>)");
  EXPECT_EQ(machine.gpus.at(0).arch, "sm_80");
  ASSERT_EQ(machine.nics.size(), 3U);
  EXPECT_EQ(machine.nics[0].name + machine.nics[0].provider, "nic0efa");
  EXPECT_EQ(machine.nics[1].name + machine.nics[1].provider, "nic1");
  EXPECT_EQ(machine.nics[2].provider, "cxi");
  EXPECT_EQ(machine.nics[2].ports[0].gbps, 200);
}

TEST(NcclXml, KeepsApartTwoSwitchesWithOneAddress) {
  const Machine machine = machine_with(R"(
    <pci busid="ffff:ff:01.0"><pci busid="0000:01:00.0" class="0x030200"/></pci>
    <pci busid="ffff:ff:01.0"><pci busid="0000:02:00.0" class="0x030200"/></pci>)");
  EXPECT_NE(machine.gpus[0].bridges, machine.gpus[1].bridges);
  EXPECT_THAT(machine.warnings, ElementsAre(HasSubstr("several switches have the address ffff:ff:01.0")));
}

TEST(NcclXml, ReadsTheSameHoweverItIsSaved) {
  const Machine clean = read_machine(kTwoSockets, "m.xml");
  EXPECT_EQ(read_machine("\xef\xbb\xbf<?xml version='1.0'?><!-- a -->" + replaced(kTwoSockets, "\n", "\r\n"), "m.xml"),
            clean);
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string_view(kTwoSockets)) utf16 += {c, '\0'};
  EXPECT_EQ(read_machine(utf16, "m.xml"), clean);
}

TEST(NcclXml, NamesThatAreNotUtf8SurviveASnapshot) {
  const Machine machine = machine_with("<nic><net name='n\xf3'/></nic><nic><net name='n\xf4'/><net name='nxy'/></nic>");
  ASSERT_EQ(machine.nics.size(), 3U);
  EXPECT_EQ(read_snapshot(write_snapshot(machine), "saved").nics, machine.nics);
}

TEST(NcclXml, RefusalsNameTheLine) {
  const std::string gpu = "<pci busid='0000:01:00.0' class='0x030200'/>\n";
  EXPECT_EQ(refusal_of(in_a_cpu(gpu + gpu)),
            "file: line 4: <pci>: the address 0000:01:00.0 is already that of the device on line 3");
  EXPECT_THAT(refusal_of(in_a_cpu("<pci busid='one'/>")),
              HasSubstr("line 3: <pci>: busid=\"one\" is not a PCI address"));
  EXPECT_THAT(refusal_of(in_a_cpu("<pci busid='01:00.0' busid='02:00.0'/>")),
              HasSubstr("line 3: <pci>: busid is given twice"));
  EXPECT_THAT(refusal_of(in_a_cpu("<nic><net name='a' speed='100G'/></nic>")), HasSubstr("line 3: <net>: speed="));
  EXPECT_THAT(refusal_of(in_a_cpu(gpu) + in_a_cpu(gpu)), HasSubstr("line 4: <system>: a second root"));
  EXPECT_THAT(refusal_of("<system/>"), HasSubstr("holds no <cpu>"));
  EXPECT_THAT(refusal_of("<graphs version='1'/>"), HasSubstr("an NCCL graph file"));
  EXPECT_THAT(refusal_of(in_a_cpu("<pci busid='0000:00:16.0'/>")),
              AllOf(HasSubstr("lists no GPU"), HasSubstr("RAILYARD_TOPO_FILE")));
  const std::string text = kTwoSockets;
  for (std::size_t length = 1; length + 2 < text.size(); length += 5) {
    EXPECT_THAT(refusal_of(text.substr(0, length)), HasSubstr("file: line ")) << length;
  }
  std::string many;
  for (int i = 0; i < 257; ++i) many += fmt::format("<pci busid='{:x}:00:00.0' class='0x030200'/>\n", i);
  EXPECT_EQ(refusal_of(in_a_cpu(many)), "file: line 259: <pci>: more GPUs than the limit of 256");
}

/// The XML for one GPU with a group of `size` NICs of 100 Gb/s.
std::string group_of(int size, PcieLink nic_link, PcieLink gpu_link) {
  Machine machine{.numa = {{.id = 0}}, .gpus = {{.bus = at("10:00.0"), .numa = 0, .pcie = gpu_link}}};
  RailGroup group{at("10:00.0")};
  for (int i = 1; i <= size; ++i) {
    const std::string name = fmt::format("n{}", i);
    machine.nics.push_back({name, BusId{0, static_cast<std::uint8_t>(i)}, 0, {}, nic_link, true, {{.gbps = 100}}});
    group.members.push_back({name});
  }
  return write_nccl_xml(machine, {group});
}

TEST(NcclXmlWriter, ShowsAGroupAsOneFasterNic) {
  EXPECT_EQ(group_of(4, {16, 8}, {32, 16}), R"(<system version="1">
  <cpu numaid="0">
    <pci busid="0000:01:00.0" class="0x020000" link_speed="32.0 GT/s PCIe" link_width="16">
      <nic>
        <net name="n1" speed="400000" port="1" />
      </nic>
    </pci>
    <pci busid="0000:10:00.0" class="0x030200" link_speed="32.0 GT/s PCIe" link_width="16" />
  </cpu>
</system>
)");
}

TEST(NcclXmlWriter, RaisesTheGenerationThenTheWidthUpToTheGpusLink) {
  const auto link_of = [](int size, PcieLink nic, PcieLink gpu) {
    return read_machine(group_of(size, nic, gpu), "m").nics.at(0).pcie.value();
  };
  EXPECT_EQ(link_of(1, {16, 8}, {32, 16}), (PcieLink{16, 8}));
  EXPECT_EQ(link_of(2, {16, 8}, {32, 16}), (PcieLink{32, 8}));
  EXPECT_EQ(link_of(3, {16, 8}, {32, 16}), (PcieLink{32, 12}));
  EXPECT_EQ(link_of(8, {16, 8}, {32, 16}), (PcieLink{32, 16}));
  EXPECT_EQ(link_of(2, {16, 8}, {16, 16}), (PcieLink{16, 16}));
  EXPECT_EQ(link_of(2, {5, 8}, {16, 16}), (PcieLink{8, 8}));
  EXPECT_EQ(link_of(3, {16, 16}, {64, 16}), (PcieLink{64, 12}));
  EXPECT_THAT(group_of(2, {32, 16}, {64, 16}), HasSubstr(R"(class="0x020000" link_speed="64.0 GT/s PCIe")"));
}

TEST(NcclXmlWriter, DoesNotWidenTheOneLinkOfACard) {
  const Machine machine = read_machine(kTwoSockets, "m.xml");
  const std::string xml =
      write_nccl_xml(machine, {{at("83:00.0"), {{"mlx5_0"}, {"mlx5_1"}}}, {at("03:00.0"), {{"mlx5_0"}}}});
  EXPECT_THAT(xml, Not(HasSubstr("mlx5_1")));
  const Nic nic = read_machine(xml, "m.xml").nics.at(0);
  EXPECT_EQ(nic.pcie, (PcieLink{32, 16}));
  EXPECT_EQ(nic.ports.at(0).gbps, 300);
}

TEST(NcclXmlWriter, WritesWhatTheReaderReads) {
  Machine machine = read_machine(kTwoSockets, "m.xml");
  machine.nics[0].guid.clear();
  machine.nics[2].name = "eth\"<&>";
  const std::string xml = write_nccl_xml(machine, {});
  EXPECT_THAT(xml, HasSubstr(R"(affinity="00000003,80000000" arch="x86_64" vendor="AuthenticAMD" familyid="143")"));
  EXPECT_EQ(read_machine(xml, "m.xml"), machine);
}

}  // namespace
}  // namespace railyard::test
