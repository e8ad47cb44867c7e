#include "topology/discover/discover.hpp"

#include <numa.h>

#include <filesystem>
#include <fstream>

#include "support/process.hpp"
#include "topology/discover/live_nics.hpp"
#include "topology/hwloc/hwloc_topology.hpp"
#include "topology/hwloc_text.hpp"
#include "topology/machines.hpp"
#include "topology/model/overlay.hpp"

namespace railyard::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A folder in the shape of /sys, for hardware that this machine lacks.
class SysfsDiscovery : public testing::Test {
 protected:
  void put(const fs::path& file, const std::string& text) const {
    fs::create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file) << text << '\n';
  }

  void put_link(const std::string& bus, const std::string& speed, const std::string& width) const {
    put(Sysfs::folder_of(at(bus)) / "max_link_speed", speed);
    put(Sysfs::folder_of(at(bus)) / "max_link_width", width);
  }

  void attach(const fs::path& device, const fs::path& target) const {
    fs::create_directories(root_ / device);
    fs::create_directories(root_ / target);
    fs::create_directory_symlink(root_ / target, root_ / device / "device");
  }

  Machine surveyed(const std::string& gpu_id = "10de:2330") const {
    const std::string ports = pci_bridge("12:00.0", pci_device("13:00.0", "0207 [15b3:1021]")) +
                              pci_bridge("12:01.0", pci_device("14:00.0", "0302 [" + gpu_id + "]"));
    const HwlocText text{.socket0 = host_bridge("00", pci_device("00:05.0", "0200 [17db:0501]")),
                         .socket1 = host_bridge("10", pci_bridge("10:01.0", pci_bridge("11:00.0", ports)))};
    return discover_from_sysfs(HwlocTopology::from_xml("<?xml version=\"1.0\"?>\n" + text.xml()).value(), sysfs());
  }

  Sysfs sysfs() const { return Sysfs(root_); }

 private:
  ScratchFolder folder_;
  fs::path root_ = folder_.path();
};

TEST_F(SysfsDiscovery, ListsEveryPortOfANicThatCannotBeOpened) {
  attach("class/infiniband/absent0", Sysfs::folder_of(at("13:00.0")));
  put("class/infiniband/absent0/ports/1/state", "1: DOWN");
  put("class/infiniband/absent0/ports/1/link_layer", "Ethernet");
  put("class/infiniband/absent0/ports/2/state", "4: ACTIVE");
  put("class/infiniband/absent0/ports/2/link_layer", "InfiniBand");
  put("class/infiniband/absent0/ports/2/rate", "400 Gb/sec (4X NDR)");
  put("class/infiniband/absent0/ports/2/lid", "0x1a");
  const Machine machine = surveyed();
  const Nic expected{
      "absent0",
      at("13:00.0"),
      8,
      {at("11:00.0")},
      std::nullopt,
      false,
      {{1, false, LinkLayer::ethernet}, {.number = 2, .link = LinkLayer::infiniband, .gbps = 400, .lid = 26}},
      at("10:00.0")};
  EXPECT_THAT(machine.nics, Contains(expected));
  EXPECT_EQ(machine.warnings.size(), 1U);
}

TEST_F(SysfsDiscovery, KnowsCoherentGpusWithNoDriver) {
  EXPECT_TRUE(surveyed("1002:74a0").gpus.at(0).integrated);
  EXPECT_FALSE(surveyed("1002:74a1").gpus.at(0).integrated);
  EXPECT_TRUE(has_c2c(surveyed("10de:2342").gpus.at(0)));
  EXPECT_FALSE(has_c2c(surveyed().gpus.at(0)));
}

TEST_F(SysfsDiscovery, PlacesSoftRoceBesideItsInterface) {
  put("class/infiniband/soft0/parent", "nic0");
  attach("class/net/nic0", Sysfs::folder_of(at("13:00.0")) / "virtio3");
  put("class/infiniband/soft1/parent", "veth0");
  const Machine machine = surveyed();
  EXPECT_EQ(*find_nic(machine, "soft0"), (Nic{.name = "soft0",
                                              .numa = 8,
                                              .bridges = {at("11:00.0")},
                                              .usable = false,
                                              .host_bridge = at("10:00.0"),
                                              .gdr = false}));
  EXPECT_EQ(*find_nic(machine, "soft1"), (Nic{.name = "soft1", .usable = false, .gdr = false}));
}

TEST_F(SysfsDiscovery, FindsSlingshotWithNoVerbsDevice) {
  const fs::path device = Sysfs::folder_of(at("00:05.0"));
  EXPECT_FALSE(surveyed().nics.at(0).usable);
  put(device / "cxi/cxi2/uevent", "");
  put(device / "net/hsn2/operstate", "up");
  put(device / "net/hsn2/speed", "200000");
  const Nic nic = surveyed().nics.at(0);
  EXPECT_EQ(nic.name + ' ' + nic.provider, "cxi2 cxi");
  EXPECT_TRUE(nic.usable);
  EXPECT_THAT(nic.ports, ElementsAre(Port{.gbps = 200}));
}

TEST_F(SysfsDiscovery, TakesTheLesserOfADeviceAndItsPort) {
  put_link("14:00.0", "32.0 GT/s PCIe", "8");
  put_link("12:01.0", "16.0 GT/s PCIe", "16");
  put_link("11:00.0", "64.0 GT/s PCIe", "16");
  put(Sysfs::folder_of(at("14:00.0")) / "numa_node", "0");
  const Machine machine = surveyed();
  EXPECT_EQ(machine.gpus.at(0).pcie, (PcieLink{16, 8}));
  EXPECT_EQ(machine.gpus.at(0).numa, 0);
  EXPECT_EQ(machine.switch_links.at(at("11:00.0")), (PcieLink{64, 16}));
}

TEST_F(SysfsDiscovery, GuessesAnUnknownLinkOnlyForANic) {
  put_link("13:00.0", "Unknown", "255");
  EXPECT_EQ(sysfs().pcie_link(at("13:00.0"), std::nullopt, true), (PcieLink{16, 8}));
  EXPECT_EQ(sysfs().pcie_link(at("13:00.0"), std::nullopt, false), std::nullopt);
}

TEST_F(SysfsDiscovery, GivesABondUnderAVlanItsWholeSpeed) {
  put("class/net/bond0.7/lower_bond0/uevent", "");
  put("class/net/bond0/bonding/slaves", "eth0 eth1");
  put("class/net/bond0/speed", "400000");
  Nic nic{.ports = {{.gbps = 200, .gids = {{.netdev = "bond0.7"}}}, {.gbps = 200, .gids = {{.netdev = "eth2"}}}}};
  find_bonds(sysfs(), nic);
  EXPECT_THAT(nic.ports[0].bond, ElementsAre("eth0", "eth1"));
  EXPECT_EQ(nic.ports[0].gbps, 400);
  EXPECT_THAT(nic.ports[1].bond, IsEmpty());
  EXPECT_EQ(nic.ports[1].gbps, 200);
}

TEST(Discover, AgreesWithLibnumaAndSurvivesASnapshot) {
  Machine machine = discover({});
  ASSERT_FALSE(machine.numa.empty());
  for (const NumaNode& node : machine.numa) {
    for (const int cpu : node.cpus) EXPECT_EQ(numa_available() < 0 ? 0 : numa_node_of_cpu(cpu), node.id);
  }
  machine.warnings.clear();
  EXPECT_EQ(read_snapshot(write_snapshot(machine), "live"), machine);
}

Machine flat_vm() {
  return snapshot(
      R"("numa": [{"id": 0}, {"id": 1}], "gpus": [{"bus": "00:16.0", "arch": "sm_90"}, {"bus": "00:17.0"}], "nics": [
    {"name": "mlx5_0", "bus": "00:18.0", "ports": [{"gbps": 400, "gids": [{"index": 3, "address": "192.0.2.1"}]}]},
    {"name": "mlx5_1", "bus": "00:18.1"}, {"name": "rxe0", "numa": 0, "bridges": ["21:00.0"]}])");
}

Machine overlaid(Machine machine, const std::string& file) {
  apply_overlay(machine, read_overlay(file, "vendor"), "vendor");
  return machine;
}

TEST(Overlay, PlacesDevicesByAddressAndKeepsTheirState) {
  const Machine machine =
      overlaid(flat_vm(), R"(<system><cpu numaid="1"><pci busid="ffff:ff:01.0" link_speed="8 GT/s" link_width="16">
    <pci busid="0000:00:16.0" class="0x030200"><gpu sm="80"/></pci>
    <pci busid="0000:00:18.0" class="0x020700"><nic><net name="mlx5_1" speed="100000"/></nic></pci></pci></cpu></system>)");
  const std::vector<BusId> bridges{at("ffff:ff:01.0")};
  EXPECT_EQ(machine.gpus[0].bridges, bridges);
  EXPECT_EQ(machine.gpus[0].arch, "sm_90");
  EXPECT_EQ(machine.gpus[1], flat_vm().gpus[1]);
  EXPECT_EQ(machine.nics[0].numa, 1);
  EXPECT_EQ(machine.nics[0].ports, flat_vm().nics[0].ports);
  EXPECT_EQ(machine.nics[1].bridges, bridges) << "a card's functions move together";
  EXPECT_EQ(machine.switch_links.at(bridges[0]), (PcieLink{8, 16}));
  EXPECT_THAT(machine.warnings, IsEmpty());
}

TEST(Overlay, MayListAddressesAlone) {
  const Machine machine =
      overlaid(flat_vm(), R"(<system><cpu numaid="0"><pci busid="0000:00:16.0"/><pci busid="0000:00:1f.0"/></cpu>
    <cpu numaid="1"><pci busid="0000:00:17.0" link_speed="32 GT/s PCIe/s" link_width="16"/></cpu></system>)");
  ASSERT_EQ(machine.gpus.size(), 2U);
  EXPECT_EQ(machine.gpus[0].numa, 0);
  EXPECT_EQ(machine.gpus[1].numa, 1);
  EXPECT_EQ(machine.gpus[1].pcie, (PcieLink{32, 16}));
  EXPECT_THAT(machine.warnings, IsEmpty());
}

TEST(Overlay, PlacesANicByNameAndLendsGpusToAMachineWithNone) {
  Machine live = flat_vm();
  live.gpus.clear();
  const Machine machine =
      overlaid(live, R"({"railyard": 1, "gpus": [{"bus": "a0:00.0", "numa": 1}, {"bus": "b0:00.0", "numa": 5}],
    "nics": [{"name": "rxe0", "bus": "a1:00.0", "numa": 1}]})");
  EXPECT_THAT(machine.gpus, ElementsAre(Gpu{at("a0:00.0"), 1}, Gpu{at("b0:00.0")}));
  EXPECT_EQ(*find_nic(machine, "rxe0"), (Nic{.name = "rxe0", .bus = at("a1:00.0"), .numa = 1, .ports = {Port{}}}));
  EXPECT_THAT(machine.warnings, ElementsAre(HasSubstr("does not have NUMA node 5")));
}

TEST(Overlay, InventsNoDeviceOnASliceOfTheMachine) {
  const Machine machine = overlaid(
      flat_vm(), R"({"railyard": 1, "gpus": [{"bus": "00:16.0"}, {"bus": "00:1a.0"}], "nics": [{"name": "mlx5_7"}]})");
  EXPECT_EQ(machine.gpus, flat_vm().gpus);
  EXPECT_EQ(machine.nics, flat_vm().nics);
  EXPECT_THAT(machine.warnings, ElementsAre(HasSubstr("does not have GPU 0000:00:1a.0, NIC mlx5_7")));
}

}  // namespace
}  // namespace railyard::test
