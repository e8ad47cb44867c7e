#include "plan/paths/paths.hpp"

#include "plan/builder.hpp"
#include "plan/paths/access.hpp"
#include "plan/paths/link_speeds.hpp"

namespace railyard::test {
namespace {

using enum PathType;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

Path between_gpus(const Machine& box, int a, int b) { return Paths(box).between(a, b); }

Path to_nic(const Machine& box, int gpu, int nic, std::size_t job_size = 1) {
  const Paths paths(box, job_size);
  EXPECT_EQ(paths.between(gpu, paths.port(nic, 0)), paths.between(paths.port(nic, 0), gpu));
  return paths.between(gpu, paths.port(nic, 0));
}

TEST(LinkSpeeds, Pcie) {
  const std::map<double, double> per_lane{{2.5, 0.1875}, {5, 0.375}, {8, 0.75}, {16, 1.5}, {32, 3}, {64, 6}};
  for (const auto& [gts, gbs] : per_lane) EXPECT_EQ(pcie_gbs(PcieLink{gts, 4}), 4 * gbs);
  EXPECT_EQ(pcie_gbs(PcieLink{0, 8}), 6);
  EXPECT_EQ(pcie_gbs(PcieLink{32, 0}), 48);
  EXPECT_EQ(pcie_gbs(std::nullopt), 12);
}

TEST(LinkSpeeds, APortIsTheLesserOfItsWireAndItsLink) {
  const Nic gen4{.pcie = PcieLink{16, 16}};
  EXPECT_EQ(port_gbs(gen4, {.gbps = 400}), 24);
  EXPECT_EQ(port_gbs(gen4, {.gbps = 100}), 12.5);
  EXPECT_EQ(port_gbs(gen4, {}), 24);
  EXPECT_EQ(port_gbs({}, {.gbps = 400}), 50);
  EXPECT_EQ(port_gbs({}, {}), 1.25);
}

TEST(LinkSpeeds, GpuLinks) {
  const std::map<std::string, double> nvlink{{"sm_60", 18}, {"sm_70", 20},   {"sm_80", 20},
                                             {"sm_86", 12}, {"sm_90", 20.6}, {"sm_100", 40.1}};
  for (const auto& [arch, gbs] : nvlink) EXPECT_EQ(gpu_link_gbs({.arch = arch}, GpuLinkType::nvlink), gbs) << arch;
  const std::map<std::string, double> xgmi{{"gfx90a", 36}, {"gfx940", 48}, {"gfx942", 48}, {"gfx908", 24}, {"", 24}};
  for (const auto& [arch, gbs] : xgmi) EXPECT_EQ(gpu_link_gbs({.arch = arch}, GpuLinkType::xgmi), gbs) << arch;
}

TEST(LinkSpeeds, CpuLinks) {
  const std::map<int, double> intel{{79, 6}, {85, 10}, {106, 10}, {143, 22}, {207, 40}};
  for (const auto& [model, gbs] : intel) EXPECT_EQ(cpu_link_gbs({"x86_64", "intel", 6, model}), gbs) << model;
  EXPECT_EQ(cpu_link_gbs({"x86_64", "amd"}), 16);
  EXPECT_EQ(cpu_link_gbs({"x86_64", "zhaoxin", 7, 0x3b}), 6);
  EXPECT_EQ(cpu_link_gbs({"x86_64", "zhaoxin", 7, 0x5b}), 9);
  EXPECT_EQ(cpu_link_gbs({"ppc64"}), 32);
  EXPECT_EQ(cpu_link_gbs({"aarch64"}), 6);
}

TEST(Paths, TakeTheirWorstHopAndNarrowestLink) {
  Machine box = machine();
  add_gpu(box, 0x12, 0, {0x10});
  add_gpu(box, 0x13, 0, {0x10});
  add_gpu(box, 0x16, 0, {0x10, 0x14});
  add_gpu(box, 0x20, 0);
  add_gpu(box, 0x80, 1);
  for (Gpu& gpu : box.gpus) gpu.pcie = PcieLink{32, 16};
  box.switch_links[at(0x14)] = {16, 16};
  add_nic(box, "a", 0x17, 0, {0x10}, 100);
  EXPECT_EQ(between_gpus(box, 0, 0), (Path{LOC, 0, 5000}));
  EXPECT_EQ(between_gpus(box, 0, 1), (Path{PIX, 2, 48}));
  EXPECT_EQ(between_gpus(box, 0, 2), (Path{PXB, 3, 24}));
  EXPECT_EQ(between_gpus(box, 0, 3), (Path{PHB, 3, 48}));
  EXPECT_EQ(between_gpus(box, 3, 4), (Path{SYS, 3, 16}));
  EXPECT_EQ(to_nic(box, 0, 0), (Path{PIX, 3, 12.5}));
  const Paths paths(box);
  EXPECT_EQ(paths.between(paths.nic(0), paths.port(0, 0)), (Path{LOC, 1, 12.5}));
  EXPECT_EQ(paths.cpu_above(4), paths.cpu(1));
  EXPECT_EQ(Path().type, DIS);
}

TEST(Paths, FewestHopsBeatWidthAndWidthBreaksTies) {
  Machine box = machine();
  for (int bus = 1; bus <= 4; ++bus) add_gpu(box, bus).pcie = PcieLink{32, 16};
  link(box, 0, 1);
  link(box, 1, 2);
  link(box, 0, 3, 3);
  EXPECT_EQ(between_gpus(box, 0, 1), (Path{NVL, 1, 24}));
  EXPECT_EQ(between_gpus(box, 0, 2), (Path{PHB, 2, 48}));
  link(box, 3, 2, 4);
  EXPECT_EQ(between_gpus(box, 0, 2), (Path{NVB, 2, 72, 3}));
}

TEST(Paths, OneGpuAtMostRelaysAndOnlyToAnotherGpu) {
  Machine box = machine();
  add_gpu(box, 1, 0);
  add_gpu(box, 0x82, 1, {0x80});
  add_gpu(box, 0x90, 1);
  add_gpu(box, 0xa0, 1);
  add_nic(box, "a", 0x83, 1, {0x80});
  for (int i = 0; i < 3; ++i) link(box, i, i + 1);
  EXPECT_EQ(between_gpus(box, 0, 2), (Path{NVB, 2, 24, 1}));
  EXPECT_EQ(between_gpus(box, 0, 3), (Path{SYS, 3, 12}));
  EXPECT_EQ(to_nic(box, 0, 0).type, SYS);
  EXPECT_TRUE(Paths(box).are_linked(0, 3));

  box.gpus[0].links.push_back({.to = box.gpus[3].bus, .hops = 3});
  EXPECT_EQ(between_gpus(box, 3, 0), (Path{NVB, 3, 24}));
}

TEST(Paths, ALinkSwitchKeepsTheTypeNvl) {
  Machine box = machine();
  for (int i = 0; i < 2; ++i) {
    Gpu& gpu = add_gpu(box, 0x12 + i, 0, {0x10});
    gpu.arch = "sm_80";
    gpu.links = {{.type = GpuLinkType::nvlink, .count = 8}, {.type = GpuLinkType::nvlink, .count = 4}};
  }
  EXPECT_EQ(between_gpus(box, 0, 1), (Path{NVL, 2, 240}));
}

TEST(Paths, NvlinkBesidePcieToACpuKeepsItsOwnWidth) {
  Machine box = machine();
  box.cpu = {.arch = "ppc64"};
  for (const int numa : {0, 0, 1}) {
    Gpu& gpu = add_gpu(box, static_cast<int>(box.gpus.size()) + 1, numa);
    gpu.arch = "sm_70";
    gpu.links = {{.type = GpuLinkType::nvlink, .count = 3, .to_cpu = true}};
  }
  EXPECT_EQ(between_gpus(box, 0, 1), (Path{NVL, 2, 60}));
  EXPECT_EQ(between_gpus(box, 0, 2), (Path{SYS, 3, 32}));
}

TEST(Paths, ALinkIsTheSameBothWays) {
  Machine box = machine();
  add_gpu(box, 1).links = {{.to = at(2), .count = 4}, {.to = at(0x77)}};
  add_gpu(box, 2);
  EXPECT_EQ(Paths(box).from(1)[0], (Path{NVL, 1, 96}));
  box.gpus[1].links = {{.to = at(1), .count = 2}};
  EXPECT_EQ(Paths(box).from(0)[1], (Path{NVL, 1, 48}));
}

TEST(Paths, AnUnknownNumaNodeIsNotTakenForNodeZero) {
  for (const auto& [nodes, type] : {std::pair(1, PHB), std::pair(2, SYS)}) {
    Machine box = machine(nodes);
    add_gpu(box, 1, 0);
    add_nic(box, "a", 2, std::nullopt);
    EXPECT_EQ(to_nic(box, 0, 0).type, type);
  }
}

TEST(Paths, Splice) {
  EXPECT_EQ(splice({PHB, 2, 24}, {SYS, 3, 16}), (Path{SYS, 5, 16}));
  EXPECT_EQ(splice({NVL, 1, 48}, {PIX, 3, 25}, 4), (Path{PXN, 4, 25, 4}));
}

// Eight GPUs, each with a NIC `step` buses after it, all straight under one CPU.
Machine hyper_v_guest(int step = 1) {
  Machine box = machine(1, "intel");
  box.hypervisor = "hyper-v";
  for (int i = 1; i <= 8; ++i) {
    add_gpu(box, 2 * i).arch = "gfx942";
    add_nic(box, "n" + std::to_string(i), 2 * i + step);
  }
  return box;
}

TEST(HyperV, TakesTheNeighbourOnOneSideOnly) {
  EXPECT_EQ(to_nic(hyper_v_guest(), 3, 3, 8), (Path{PXB, 3, 12}));
  EXPECT_EQ(to_nic(hyper_v_guest(), 3, 2, 8).type, PHB);
  EXPECT_EQ(to_nic(hyper_v_guest(-1), 3, 3, 16).type, PXB);
  EXPECT_EQ(to_nic(hyper_v_guest(-1), 3, 4, 16).type, PHB);
}

TEST(HyperV, TriesTheNextDomainFirstAndSteersTheRails) {
  Machine box = hyper_v_guest();
  for (std::uint32_t i = 0; i < 8; ++i) {
    box.gpus[i].bus = {.domain = 2 * i + 1};
    box.nics[i].bus = BusId{.domain = 2 * i + 1, .bus = 1};
  }
  for (std::uint32_t i = 0; i < 8; ++i) add_nic(box, "d" + std::to_string(i), 0).bus = BusId{.domain = 2 * i + 2};
  const Plan plan = plan_of({box, box});
  EXPECT_EQ(rails_of(plan)[5], "d5");
  EXPECT_TRUE(plan.pe(5).rails[0].gdr);
  EXPECT_THAT(plan.pe(5).rails[0].why, HasSubstr("Hyper-V"));
}

TEST(HyperV, NeedsEveryCondition) {
  const auto type_after = [](auto change, std::size_t job_size = 8) {
    Machine box = hyper_v_guest();
    change(box);
    return to_nic(box, 0, 0, job_size).type;
  };
  EXPECT_EQ(type_after([](Machine& box) { box.hypervisor = "kvm"; }), PHB);
  EXPECT_EQ(type_after([](Machine& box) { box.cpu.vendor = "amd"; }), PHB);
  EXPECT_EQ(type_after([](Machine& box) { box.gpus[0].arch = "gfx90a"; }), PHB);
  EXPECT_EQ(type_after([](Machine& box) { box.nics[7].bus = at(0x70); }), PHB);
  EXPECT_EQ(type_after([](Machine& box) { box.gpus.pop_back(); }, 7), PHB);
  EXPECT_EQ(type_after([](Machine& box) { box.gpus.pop_back(); }, 14), PXB);
  EXPECT_EQ(type_after([](Machine& box) { box.gpus[0].bridges = box.nics[0].bridges = {at(1)}; }), PIX);
}

TEST(P2p, LevelFollowsTheCpuUnlessSet) {
  EXPECT_EQ(p2p_level({"x86_64", "intel"}, {}), PXB);
  EXPECT_EQ(p2p_level({"x86_64", "zhaoxin"}, {}), PXB);
  EXPECT_EQ(p2p_level({"aarch64"}, {}), PXB);
  EXPECT_EQ(p2p_level({"x86_64", "amd"}, {}), SYS);
  EXPECT_EQ(p2p_level({"ppc64"}, {}), SYS);
  EXPECT_EQ(p2p_level({"x86_64", "intel"}, settings_of({{"P2P_LEVEL", "phb"}})), PHB);
  EXPECT_EQ(p2p_level({}, settings_of({{"P2P_LEVEL", "SYS"}, {"P2P_DISABLE", "1"}})), LOC);
}

Rail first_rail(const Machine& box, const Environment& settings = {}) {
  return plan_of({box}, settings).pe(0).rails[0];
}

TEST(Gdr, NeedsBothDevicesAndANearPath) {
  Machine box = railed_machine(1);
  EXPECT_TRUE(first_rail(box).gdr);
  EXPECT_FALSE(first_rail(box, {{"NET_GDR_LEVEL", "LOC"}}).gdr);
  box.gpus[0].gdr = false;
  EXPECT_FALSE(first_rail(box).gdr);
  box.gpus[0].gdr = true;
  box.nics[0].gdr = false;
  EXPECT_FALSE(first_rail(box).gdr);
  box.nics[0].gdr = true;
  box.nics[0].bridges.push_back(at(0x11));
  EXPECT_TRUE(first_rail(box).gdr);
  box.nics[0].bridges.clear();
  EXPECT_THAT(first_rail(box).why, HasSubstr("PHB is beyond the GDR level PXB"));
  EXPECT_TRUE(first_rail(box, {{"NET_GDR_LEVEL", "PHB"}}).gdr);
}

TEST(Gdr, CrossesARomeCpuBetweenNeighbouringBuses) {
  Machine box = machine();
  box.cpu = {"x86_64", "amd", 23, 49};
  add_gpu(box, 0x43, 0, {0x41});
  add_nic(box, "a", 0x48);
  EXPECT_TRUE(first_rail(box).gdr);
  EXPECT_FALSE(first_rail(box, {{"NET_GDR_LEVEL", "PXB"}}).gdr);
  for (const auto change : std::initializer_list<void (*)(Machine&)>{
           [](Machine& m) { m.nics[0].bus = at(0x51); }, [](Machine& m) { m.gpus[0].bridges.clear(); },
           [](Machine& m) { m.nics[0].bridges = {at(0x46)}; }, [](Machine& m) { m.nics[0].numa = 1; },
           [](Machine& m) { m.cpu.family = 25; }}) {
    Machine other = box;
    change(other);
    EXPECT_FALSE(first_rail(other).gdr);
  }
}

TEST(Gdr, ReadsNeedALoneGpuOrAnNvlPath) {
  const auto reads = [](const Machine& box, const Environment& settings = {}) {
    return favours_gdr_reads(box, Paths(box), 0, settings_of(settings));
  };
  Machine box = railed_machine(2);
  EXPECT_TRUE(reads(railed_machine(1)));
  EXPECT_FALSE(reads(box));
  EXPECT_TRUE(reads(box, {{"NET_GDR_READ", "1"}}));
  link(box, 0, 1);
  EXPECT_TRUE(reads(box));
  EXPECT_FALSE(reads(box, {{"NET_GDR_READ", "0"}}));
}

TEST(Gdr, TheArchitectureTellsWhetherToFlushUnlessTheUserDoes) {
  const auto flushes = [](const Environment& settings) {
    std::vector<bool> found;
    for (const char* arch : {"sm_80", "sm_90", "gfx942", "gfx908"}) {
      Machine box = railed_machine(1);
      box.gpus[0].arch = arch;
      found.push_back(first_rail(box, settings).flush_writes);
    }
    return found;
  };
  EXPECT_THAT(flushes({}), ElementsAre(true, false, false, true));
  EXPECT_THAT(flushes({{"NET_FORCE_FLUSH", "1"}}), Each(true));
  EXPECT_THAT(flushes({{"NET_FORCE_FLUSH", "0"}}), ElementsAre(true, false, true, true));
  EXPECT_THAT(flushes({{"NET_GDR_LEVEL", "LOC"}}), Each(false));
}

}  // namespace
}  // namespace railyard::test
