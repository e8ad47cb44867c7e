// Each finding, provoked by one change to a healthy machine or to an imitation of its /sys and /proc.

#include <gmock/gmock.h>

#include <fstream>

#include "support/process.hpp"
#include "tools/doctor/connectivity.hpp"
#include "tools/doctor/healthy.hpp"
#include "topology/discover/inspect.hpp"
#include "topology/discover/live_nics.hpp"
#include "topology/model/placement.hpp"

namespace railyard::test {
namespace {

namespace fs = std::filesystem;
using doctor::Status;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

auto finding(const std::string& code, const std::string& part = "", const std::string& remedy = "") {
  return AllOf(StartsWith(code + ": "), HasSubstr(part), HasSubstr(remedy));
}

std::vector<std::string> lines_of(const std::vector<doctor::Check>& checks) {
  std::vector<std::string> lines;
  for (const doctor::Check& check : checks) {
    EXPECT_EQ(check.status == Status::problem, !check.findings.empty()) << check.name;
    for (const auto& [code, message, remedy] : check.findings) {
      EXPECT_EQ(std::ranges::count(doctor::finding_codes(), code), 1) << code;
      EXPECT_THAT(remedy, Not(IsEmpty())) << code;
      lines.push_back(fmt::format("{}: {} / {}", code, message, remedy));
    }
  }
  return lines;
}

class Doctor : public testing::Test {
 protected:
  std::vector<doctor::Check> checks() const {
    return doctor::diagnose(std::vector{Snapshot{machine, condition}}, parse_settings(settings)).at(0).checks;
  }
  std::vector<std::string> findings() const { return lines_of(checks()); }

  std::vector<std::string> checks_that_are(Status status) const {
    std::vector<std::string> names;
    for (const doctor::Check& check : checks()) {
      if (check.status == status) names.push_back(check.name);
    }
    return names;
  }

  Port& port(int nic) { return machine.nics[nic].ports[0]; }

  Machine machine = healthy_machine().machine;
  Condition condition = healthy_machine().condition;
  Environment settings;
};

TEST_F(Doctor, FindsNothingOnAHealthyMachine) { EXPECT_EQ(checks_that_are(Status::ok).size(), checks().size()); }

TEST_F(Doctor, SaysWhoRingsAndFindsARingerThatCannotBeForced) {
  for (int nic = 0; nic < 4; ++nic) machine.nics[nic].name = condition.nics[nic].name = fmt::format("mlx5_{}", nic);
  const std::vector<doctor::Check> all = checks();
  EXPECT_THAT(std::ranges::find(all, "doorbell", &doctor::Check::name)->summary, "gpu for 4 GPUs");
  settings = {{"RAILYARD_DOORBELL", "gpu"}, {"RAILYARD_FAILOVER", "1"}};
  EXPECT_THAT(findings(), ElementsAre(finding("setting-unmet", "RAILYARD_DOORBELL is gpu", "RAILYARD_FAILOVER=0")));
}

TEST_F(Doctor, CallsUnknownWhatAFileDoesNotTell) {
  condition = {};
  EXPECT_THAT(checks_that_are(Status::ok),
              ElementsAre("devices", "ports", "rails", "gpu-links", "gids", "mtu", "doorbell"));
  for (Nic& nic : machine.nics) nic.ports = {Port{}};
  machine.nics.resize(4);
  EXPECT_THAT(checks_that_are(Status::unknown), AllOf(Contains("ports"), Contains("gids"), Contains("mtu")));
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Doctor, NoRdma) {
  machine.nics.clear();
  EXPECT_THAT(findings(), ElementsAre(finding("no-rdma")));
  settings["RAILYARD_TRANSPORTS"] = "p2p,fabric";
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Doctor, APortIsDown) {
  port(1).active = false;
  EXPECT_THAT(findings(), ElementsAre(finding("port-down", "rail1", "ip link set eth1 up"),
                                      finding("nic-shared", "rail0"), finding("gdr-off", "0000:23:00.0 and rail0")));
  port(1).gids[1].netdev = "a'; reboot";
  EXPECT_THAT(findings(), Contains(HasSubstr(R"(set 'a'\''; reboot' up)")));
  settings["RAILYARD_NICS"] = "^rail1";
  EXPECT_THAT(findings(), ElementsAre(finding("nic-shared"), finding("gdr-off")));
}

TEST_F(Doctor, TheSpareIsNotBlamedForARailThatIsDownBesideIt) {
  port(2).active = false;
  EXPECT_THAT(findings(),
              ElementsAre(finding("port-down", "rail2"), finding("nic-shared", "rail3"), finding("gdr-off")));
}

TEST_F(Doctor, UnusedPortsAreNoFindingButALostPlaneIs) {
  for (int i = 0; i < 4; ++i) {
    Port plane = port(i);
    plane.gbps = 100;
    machine.nics[i].ports.clear();
    for (plane.number = 1; plane.number <= 8; ++plane.number)
      machine.nics[i].ports.push_back(plane.number % 2 == 0 ? plane : Port{plane.number, false, LinkLayer::ethernet});
  }
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_THAT(checks().at(1).summary, HasSubstr("down but not needed: 17 ports"));
  machine.nics[2].ports[3].active = false;
  EXPECT_THAT(findings(), ElementsAre(finding("port-down", "rail2:4 is down")));
}

TEST_F(Doctor, OtherPodsFunctionsAreNoFindingButItsOwnIs) {
  std::vector<Nic> functions;
  for (int i = 0; i < 4; ++i) {
    for (int function = 0; function < 4; ++function) {
      Nic& nic = functions.emplace_back(machine.nics[i]);
      nic.bus->function = function;
      if (function == i) continue;
      nic.name = fmt::format("other{}_{}", i, function);
      nic.usable = function % 2 == 0;
      nic.ports[0].gids.clear();
    }
  }
  machine.nics = functions;
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_EQ(checks().at(0).summary, "10 of 10 RDMA NICs can be opened");
  port(5).active = false;
  EXPECT_THAT(findings(), ElementsAre(finding("port-down", "rail1"), finding("nic-shared"), finding("gdr-off")));
  for (Nic& nic : machine.nics) nic.usable = false;
  EXPECT_THAT(findings(), Contains(finding("cannot-open", "rail2")));
}

TEST_F(Doctor, OtherPodsGpusNeedNoRailsLinksOrCpus) {
  machine.gpus[0].uuid = "GPU-0";
  condition.cpus = machine.numa[0].cpus;
  for (int i = 1; i < 4; ++i) {
    machine.gpus[i].links.clear();
    machine.nics[i].virtual_function = true;
    port(i).gids.clear();
  }
  machine.nics.resize(4);
  EXPECT_THAT(findings(), IsEmpty());
  machine.gpus[1].uuid = "GPU-1";
  EXPECT_THAT(findings(), AllOf(Contains(finding("gid-missing", "rail1")), Contains(finding("gpu-links-lost"))));
}

TEST_F(Doctor, AGpuHasLostLinks) {
  machine.gpus[2].links[0].count = 17;
  EXPECT_THAT(findings(), ElementsAre(finding("gpu-links-lost", "0000:33:00.0 has 17 NVLinks", "nvidia-smi nvlink")));
  for (Gpu& gpu : machine.gpus) gpu.links.clear();
  EXPECT_THAT(checks_that_are(Status::skipped), ElementsAre("gpu-links"));
}

TEST_F(Doctor, AGpuThatTheDriverDoesNotShowIsUnknownUnlessItIsLost) {
  for (int i = 0; i < 3; ++i) machine.gpus[i].uuid = fmt::format("GPU-{}", i);
  machine.gpus[3].links.clear();
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_THAT(checks_that_are(Status::unknown), ElementsAre("gpu-links"));
  EXPECT_THAT(checks().at(4).summary, HasSubstr("does not show GPU 0000:43:00.0"));
  machine.gpus[3].lost = true;
  EXPECT_THAT(findings(), ElementsAre(finding("gpu-lost", "0000:43:00.0", "Xid 79")));
}

TEST_F(Doctor, AGpuHasNotJoinedItsLinkDomain) {
  for (Gpu& gpu : machine.gpus) gpu.link_domain = "rack";
  EXPECT_THAT(findings(), IsEmpty());
  machine.gpus[1].link_domain.clear();
  EXPECT_THAT(findings(), ElementsAre(finding("link-domain-missing", "GPU 0000:23:00.0 has", "fabric manager")));
}

TEST_F(Doctor, ThePlanHasNoGdr) {
  settings["RAILYARD_NET_GDR_LEVEL"] = "LOC";
  EXPECT_THAT(findings(), ElementsAre(finding("gdr-off", "4 of 4 GPUs", "RAILYARD_NET_GDR_LEVEL=PIX")));
  settings.clear();
  for_each_device(machine, [](auto& device) { device.bridges.clear(); });
  machine.nics.resize(4);
  EXPECT_THAT(findings(), ElementsAre(finding("gdr-off", "PHB is beyond", "RAILYARD_NET_GDR_LEVEL=PHB")));
  settings["RAILYARD_NET_GDR_LEVEL"] = "PHB";
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Doctor, EveryPortIsDown) {
  machine.nics.resize(1);
  port(0) = {1, false, LinkLayer::infiniband};
  EXPECT_THAT(findings(), ElementsAre(finding("port-down", "rail0", "ibstat rail0")));
}

TEST_F(Doctor, APortIsSlow) {
  for (const double gbps : {100, 200, 300}) {
    port(2).gbps = gbps;
    EXPECT_THAT(findings(), Contains(finding("port-slow", "rail2 runs at", "ethtool eth2"))) << gbps;
    EXPECT_THAT(findings(), Not(Contains(HasSubstr("manage")))) << gbps;
  }
}

TEST_F(Doctor, APortIsSlowOnAMachineWithNoSwitches) {
  for_each_device(machine, [](auto& device) { device.bridges.clear(); });
  port(2).gbps = 100;
  EXPECT_THAT(findings(), Contains(finding("port-slow", "rail2")));
}

TEST_F(Doctor, APortIsOnAnotherSubnetOfInfiniband) {
  for (int i = 0; i < 4; ++i)
    port(i) = {1,   true, LinkLayer::infiniband, 400, {{0, GidType::ib, *parse_gid(i == 3 ? "fec0::1" : "fe80::1")}},
               4096};
  EXPECT_THAT(findings(), Contains(finding("port-unusable", "rail3")));
}

TEST_F(Doctor, ASettingCannotBeMet) {
  port(1).active = false;
  settings["RAILYARD_NIC_MAP"] = "1=rail1";
  EXPECT_THAT(findings(),
              AllOf(Contains(finding("setting-unmet", "RAILYARD_NIC_MAP")), Contains(finding("port-down"))));
}

TEST_F(Doctor, NicsLieAcrossSockets) {
  machine.nics.resize(2);
  EXPECT_THAT(findings(), Contains(finding("nic-across-sockets", "rail0")));
}

TEST_F(Doctor, ASlotIsNarrow) {
  machine.gpus[1].pcie->width = machine.nics[2].pcie->width = 8;
  EXPECT_THAT(findings(), AllOf(Contains(finding("gpu-pcie-narrow", "GPU 0000:23:00.0 has a PCIe link of 32 GT/s x8")),
                                Contains(finding("nic-pcie-narrow", "rail2", "lspci -vv -s 0000:34:00.0"))));
}

TEST_F(Doctor, AGidIsMissing) {
  port(1).gids.pop_back();
  EXPECT_THAT(findings(), Contains(finding("gid-missing", "rail1 has only link-local", "dev eth1")));
  port(1).gids.clear();
  EXPECT_THAT(findings(), Contains(finding("gid-missing", "rail1 has no usable GID")));
}

TEST_F(Doctor, GidsDoNotMatch) {
  port(0).gids[1].address = *parse_gid("2001:db8::1");
  EXPECT_THAT(findings(), ElementsAre(finding("gid-mismatch", "rail0 has a RoCEv2 IPv6 GID")));
}

TEST_F(Doctor, MtusDifferOrAreSmall) {
  port(3).mtu = 1024;
  EXPECT_THAT(findings(), ElementsAre(finding("mtu-mismatch", "rail3", "ip link set eth3 mtu 4200")));
  for (int i = 0; i < 3; ++i) port(i).mtu = 1024;
  EXPECT_THAT(findings(), AllOf(testing::SizeIs(4), testing::Each(finding("mtu-small"))));
}

TEST_F(Doctor, ANicLacksDmaBuf) {
  condition.nics[2].dma_buf = false;
  EXPECT_THAT(findings(), ElementsAre(finding("no-gpudirect", "a NIC lacks")));
}

/// The healthy machine's /sys and /proc, for the hardware and the privileges that this machine lacks.
class Inspected : public Doctor {
 protected:
  Inspected() {
    for (int i = 1; i <= 4; ++i) {
      const std::string top = fmt::format("0000:{0}0:00.0/0000:{0}1:00.0", i);
      for (const std::string& path :
           {top.substr(0, 12), top, fmt::format("{0}/0000:{1}2:00.0", top, i),
            fmt::format("{0}/0000:{1}2:01.0", top, i), fmt::format("{0}/0000:{1}2:00.0/0000:{1}3:00.0", top, i),
            fmt::format("{0}/0000:{1}2:01.0/0000:{1}4:00.0", top, i)}) {
        add_device(path);
      }
    }
    put("proc/self/limits", "Max locked memory         unlimited            unlimited            bytes");
    put_status("0", "0-3");
    put("proc/sys/kernel/numa_balancing", "0");
    put("sys/module/nvidia_peermem/version", "1");
  }

  void put(const fs::path& file, const std::string& text) const {
    fs::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  }

  void put_pci(const std::string& bus, const std::string& file, const std::string& text) const {
    put("sys/bus/pci/devices/0000:" + bus + '/' + file, text);
  }

  void put_status(const std::string& capabilities, const std::string& cpus) const {
    put("proc/self/status", "CapPrm:\tffff\nCapEff:\t" + capabilities + "\nCpus_allowed_list:\t" + cpus + '\n');
  }

  /// Error reporting at 0x100 leads to ACS at 0x150.
  static std::string config_space(char acs_control) {
    std::string space(4096, '\0');
    space.replace(0x100, 4, "\x01\x00\x01\x15", 4);
    space.replace(0x150, 8, {0x0d, 0, 1, 0, 0x1f, 0, acs_control, 0});
    return space;
  }

  std::vector<std::string> inspected() {
    // Through a snapshot, so that whatever is found here is found in a file too.
    condition = read_whole_snapshot(write_snapshot(machine, inspect(machine, root)), "copy").condition;
    EXPECT_EQ(condition, inspect(machine, root));
    return findings();
  }

  ScratchFolder folder;
  fs::path root = folder.path();

 private:
  void add_device(const fs::path& path) const {
    const fs::path real = root / "sys/devices" / path;
    for (const std::string kind : {"max", "current"}) {
      put(real / (kind + "_link_speed"), "32.0 GT/s PCIe\n");
      put(real / (kind + "_link_width"), "16\n");
    }
    put(real / "config", config_space(1));
    fs::create_directories(root / "sys/bus/pci/devices");
    fs::create_directory_symlink(real, root / "sys/bus/pci/devices" / path.filename());
  }
};

TEST_F(Inspected, AHealthyTreePassesEveryCheck) {
  EXPECT_THAT(inspected(), IsEmpty());
  EXPECT_EQ(checks_that_are(Status::ok).size(), checks().size());
}

TEST_F(Inspected, AnEmptyTreeTellsNothing) { EXPECT_EQ(inspect(machine, root / "nothing"), Condition{}); }

TEST_F(Inspected, AVirtualFunctionLinksToItsPhysicalOne) {
  const fs::path devices = root / "sys/bus/pci/devices";
  put_pci("14:00.2", "numa_node", "0");
  fs::create_directory_symlink(devices / "0000:14:00.0", devices / "0000:14:00.2/physfn");
  for (const auto& [name, bus] : {std::pair{"physical", "0000:14:00.0"}, {"virtual", "0000:14:00.2"}}) {
    fs::create_directories(root / "sys/class/infiniband" / name);
    fs::create_directory_symlink(devices / bus, root / "sys/class/infiniband" / name / "device");
  }
  const std::vector<ListedNic> listed = list_rdma_devices(Sysfs(root / "sys"));
  EXPECT_FALSE(listed.at(0).nic.virtual_function);
  EXPECT_TRUE(listed.at(1).nic.virtual_function);
}

TEST_F(Inspected, ALinkTrainedLow) {
  put_pci("13:00.0", "current_link_speed", "2.5 GT/s PCIe");
  EXPECT_THAT(inspected(), IsEmpty()) << "an idle GPU";
  put_pci("13:00.0", "current_link_width", "8");
  put_pci("21:00.0", "current_link_width", "4");
  put_pci("34:00.0", "current_link_speed", "16.0 GT/s PCIe");
  EXPECT_THAT(inspected(),
              ElementsAre(finding("pcie-degraded", "GPU 0000:13:00.0"), finding("pcie-degraded", "switch 0000:21:00.0"),
                          finding("pcie-degraded", "rail2 trained to 16 GT/s x16, below its 32 GT/s x16")));
}

TEST_F(Inspected, AcsRedirects) {
  put_pci("20:00.0", "config", config_space(0x1d));
  EXPECT_THAT(inspected(), IsEmpty()) << "a root port";
  put_pci("22:01.0", "config", config_space(0x1d));
  EXPECT_THAT(inspected(), ElementsAre(finding("acs-on", "for port in 0000:22:01.0; do")));
}

TEST_F(Inspected, AcsIsUnknownWithoutRoot) {
  put_pci("22:01.0", "config", std::string(64, '\0'));
  EXPECT_THAT(inspected(), IsEmpty());
  EXPECT_THAT(checks_that_are(Status::unknown), ElementsAre("acs"));
}

TEST_F(Inspected, TheIommuTranslates) {
  put_pci("14:00.0", "iommu_group/type", "identity");
  EXPECT_THAT(inspected(), IsEmpty());
  put_pci("14:00.0", "iommu_group/type", "");
  EXPECT_THAT(inspected(), IsEmpty());
  EXPECT_THAT(checks_that_are(Status::unknown), ElementsAre("iommu"));
  put_pci("14:00.0", "iommu_group/type", "DMA-FQ");
  EXPECT_THAT(inspected(), ElementsAre(finding("iommu-on", "iommu=pt")));
}

TEST_F(Inspected, NvidiasClosedDriverNeedsPeerMemory) {
  fs::remove_all(root / "sys/module/nvidia_peermem");
  put("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.1");
  EXPECT_THAT(inspected(), ElementsAre(finding("no-gpudirect", "modprobe nvidia_peermem")));
  put("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  535.1");
  EXPECT_THAT(inspected(), IsEmpty());
}

TEST_F(Inspected, AmdsDriverNeedsAKernelThatHelps) {
  fs::remove_all(root / "sys/module");
  for (Gpu& gpu : machine.gpus) gpu.vendor = GpuVendor::amd;
  put("proc/kallsyms", "0 T ib_register_client\n");
  put("proc/sys/kernel/osrelease", "6.1.0\n");
  put("boot/config-6.1.0", "# CONFIG_PCI_P2PDMA is not set\nCONFIG_DMABUF_MOVE_NOTIFY=y\n");
  EXPECT_THAT(inspected(), ElementsAre(finding("no-gpudirect", "CONFIG_PCI_P2PDMA")));
  put("proc/kallsyms", "0 T ib_register_peer_memory_client\n");
  EXPECT_THAT(inspected(), IsEmpty());
}

TEST_F(Inspected, LittleMemoryMayBeLocked) {
  put("proc/self/limits", "Max locked memory         8388608              8388608              bytes");
  EXPECT_THAT(inspected(), ElementsAre(finding("locked-memory", "8 MiB", "ulimit -l unlimited")));
  put_status("4000", "0-3");
  EXPECT_THAT(inspected(), IsEmpty()) << "CAP_IPC_LOCK";
  put("proc/self/uid_map", "         0       1000          1");
  EXPECT_THAT(inspected(), ElementsAre(finding("locked-memory"))) << "a rootless container";
}

TEST_F(Inspected, TheKernelBalancesNuma) {
  put("proc/sys/kernel/numa_balancing", "1");
  EXPECT_THAT(inspected(), ElementsAre(finding("numa-balancing", "sysctl kernel.numa_balancing=0")));
}

TEST_F(Inspected, TheBindingIsFarFromGpus) {
  put_status("0", "0-1");
  EXPECT_THAT(inspected(), ElementsAre(finding("cpu-binding", "NUMA node 1", "--cpunodebind=1")));
  put("proc/self/environ", "CUDA_VISIBLE_DEVICES=0");
  EXPECT_THAT(inspected(), IsEmpty());
  EXPECT_THAT(checks_that_are(Status::unknown), ElementsAre("cpu-binding"));
}

TEST_F(Inspected, EachStepOfOpeningANicHasItsRemedy) {
  machine.nics[5].usable = false;
  EXPECT_THAT(findings(), ElementsAre(finding("cannot-open", "spare", "/dev/infiniband")));
  put("sys/class/infiniband/spare/node_type", "1: CA");
  if (!has_verbs()) {
    EXPECT_THAT(inspected(), ElementsAre(finding("cannot-open", "libibverbs-dev")));
    return;
  }
  EXPECT_THAT(inspected(), ElementsAre(finding("cannot-open", "modprobe ib_uverbs")));
  put("sys/class/infiniband_verbs/uverbs5/ibdev", "spare");
  EXPECT_THAT(inspected(), ElementsAre(finding("cannot-open", "is missing", "--device /dev/infiniband")));
  put("dev/infiniband/uverbs5", "");
  EXPECT_THAT(inspected(), ElementsAre(finding("no-provider", "ibverbs-providers")));
}

class Connectivity : public testing::Test {
 protected:
  /// What is found if the network carries just those writes for which `carries` holds.
  std::vector<std::string> judged(bool (*carries)(const doctor::Probe&)) const {
    doctor::MachinePair machine_pair{"a", "b",
                                     doctor::probes_between(doctor::only_rails(healthy_machine().machine, settings),
                                                            doctor::only_rails(other, settings), settings)};
    EXPECT_EQ(machine_pair.probes.size(), 16U);
    for (doctor::Probe& probe : machine_pair.probes) {
      if (probe.outcome == doctor::Outcome::untried)
        probe.outcome = carries(probe) ? doctor::Outcome::reached : doctor::Outcome::failed;
    }
    return lines_of({doctor::check_connectivity({machine_pair}, settings)});
  }

  Machine other = healthy_machine(2).machine;
  Settings settings;
};

TEST_F(Connectivity, ANetworkThatDoesNotRouteNeedsTheSetting) {
  EXPECT_THAT(judged([](const doctor::Probe&) { return true; }), IsEmpty());
  const auto within_rails = [](const doctor::Probe& probe) { return probe.from.nic == probe.to.nic; };
  EXPECT_THAT(judged(within_rails), ElementsAre(finding("cross-rail", "RAILYARD_CROSS_RAIL=0")));
  settings.cross_rail = false;
  EXPECT_THAT(judged(within_rails), IsEmpty());
}

TEST_F(Connectivity, RailsThatAreRoutedOnlyWithinThemselvesNeedTheOtherSetting) {
  for (int rail = 0; rail < 4; ++rail) {
    other.nics[rail].ports[0].gids = {{3, GidType::roce_v2, *parse_gid("203.0.113." + std::to_string(2 * rail)), 31}};
  }
  const auto within_rails = [](const doctor::Probe& probe) { return probe.from.nic == probe.to.nic; };
  EXPECT_THAT(judged(within_rails), ElementsAre(finding("cross-rail", "RAILYARD_ISOLATED_RAILS=1")));
  settings.isolated_rails = true;
  EXPECT_THAT(judged(within_rails), IsEmpty());
  EXPECT_THAT(judged([](const doctor::Probe& probe) { return probe.from.nic != "rail2" || probe.to.nic != "rail2"; }),
              ElementsAre(finding("rail-unreachable", "on its own rail")));
}

TEST_F(Connectivity, ADeadRailIsNamedOnce) {
  EXPECT_THAT(judged([](const doctor::Probe& probe) { return probe.to.nic != "rail2"; }),
              ElementsAre(finding("rail-unreachable", "rail2 on b reaches no rail of a")));
  EXPECT_THAT(judged([](const doctor::Probe& probe) { return probe.from.nic != "rail2" || probe.to.nic != "rail2"; }),
              ElementsAre(finding("rail-unreachable", "in its own subnet")));
}

TEST_F(Connectivity, MachinesDifferInMtuAndGids) {
  other.nics[1].ports[0].mtu = 1024;
  other.nics[3].ports[0].gids = {{1, GidType::roce_v2, *parse_gid("2001:db8::1")}};
  EXPECT_THAT(judged([](const doctor::Probe&) { return true; }),
              ElementsAre(finding("rail-unreachable", "rail3 on b"), finding("mtu-mismatch", "rail1 on b")));
}

TEST(Neighbours, AreAllOthersInASmallJobAndMutualInALargeOne) {
  for (const int machines : {2, 17, 18, 100}) {
    for (int machine = 0; machine < machines; ++machine) {
      const std::vector<int> others = doctor::neighbours_of(machine, machines);
      EXPECT_EQ(std::ssize(others), std::min(machines - 1, 2 * doctor::kNeighbours));
      for (const int other : others) EXPECT_THAT(doctor::neighbours_of(other, machines), Contains(machine));
    }
  }
}

}  // namespace
}  // namespace railyard::test
