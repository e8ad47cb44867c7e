// GPUs that share memory with their CPU, and GPUs that share switches across machines.

#include "plan/advice/advice.hpp"
#include "plan/builder.hpp"
#include "topology/model/normalise.hpp"

namespace railyard::test {
namespace {

const GpuLink kC2c{.type = GpuLinkType::c2c, .count = 5, .to_cpu = true};
const GpuLink kToNvSwitches{.type = GpuLinkType::nvlink, .count = 18};

/// Two Grace CPUs, each with two GPUs and two NICs on its root ports.
Machine tray(const std::string& domain) {
  Machine result = machine(2, "");
  result.cpu.arch = "aarch64";
  for (int i = 0; i < 4; ++i) {
    Gpu& gpu = add_gpu(result, 0x10 + i, i / 2);
    gpu.arch = "sm_100";
    gpu.links = {kToNvSwitches, kC2c};
    gpu.link_domain = domain;
    add_nic(result, "n" + std::to_string(i), 0x20 + i, i / 2);
  }
  return result;
}

Rail main_rail_of(Machine machine, const Environment& settings = {}) {
  normalise(machine);
  return plan_of({machine, machine}, settings).pe(0).rails.at(0);
}

TEST(LinkDomain, ARackUsesP2pBetweenMachinesAndTheNetworkBetweenRacks) {
  const Plan plan = plan_of({tray("a"), tray("a"), tray("b"), tray("")});
  for (int from = 0; from < 16; ++from) {
    EXPECT_EQ(plan.maps_other_machines(from), from < 8);
    for (int to = 0; to < 16; ++to) {
      if (from == to) continue;
      const bool linked = from / 4 == to / 4 || (from < 8 && to < 8);
      EXPECT_EQ(plan.route(from, to).via, linked ? Via::p2p : Via::verbs) << from << " to " << to;
      EXPECT_EQ(plan.route(from, to).path, linked ? PathType::NVL : PathType::NET);
      EXPECT_EQ(plan.has_p2p_atomics(from, to), linked);
    }
  }
  EXPECT_EQ(plan.network_route(0, 4).via, Via::verbs);
  EXPECT_EQ(advise(plan, 0, 4)->channels, advise(plan, 0, 1)->channels);
  EXPECT_THAT(warning_codes(plan), testing::IsEmpty());
}

TEST(LinkDomain, SettingsThatForbidP2pForbidItThereToo) {
  for (const Environment& settings :
       {Environment{{"P2P_DISABLE", "1"}}, Environment{{"P2P_LEVEL", "loc"}}, Environment{{"TRANSPORTS", "verbs"}}}) {
    const Plan plan = plan_of({tray("a"), tray("a")}, settings);
    EXPECT_EQ(plan.route(0, 4).via, Via::verbs);
    EXPECT_THAT(plan.route(0, 4).why, testing::HasSubstr("RAILYARD_" + settings.begin()->first));
    EXPECT_FALSE(plan.maps_other_machines(0));
  }
}

TEST(LinkDomain, AGpuWithNoLinkToTheSwitchesIsNotReachedThroughThem) {
  Machine damaged = tray("a");
  damaged.gpus[1].links = {kC2c};
  normalise(damaged);
  const Plan plan = plan_of({tray("a"), damaged});
  EXPECT_EQ(plan.route(0, 3).path, PathType::NVL);
  EXPECT_EQ(plan.route(0, 4).path, PathType::NVL);
  EXPECT_EQ(plan.route(0, 5).via, Via::verbs);
  EXPECT_EQ(plan.route(4, 5).via, Via::verbs) << "C2C is no NVLink between the GPUs of one CPU";
}

TEST(LinkDomain, ATrayThatLostLinksOnAllItsGpusIsComparedWithTheOthers) {
  Machine whole = tray("a");
  whole.host = "whole";
  Machine weak = tray("a");
  for (Gpu& gpu : weak.gpus) gpu.links[0].count = 12;
  const Plan plan = plan_of({weak, whole});
  EXPECT_THAT(warning_codes(plan), testing::AllOf(testing::SizeIs(4), testing::Each("gpu-links-lost")));
  EXPECT_THAT(plan.warnings(0).at(0).message,
              testing::HasSubstr("12 NVLinks, where the like GPU 0000:10:00.0 on whole has 18"));
  EXPECT_THAT(plan.warnings(4), testing::IsEmpty());
  for (Gpu& gpu : weak.gpus) gpu.links[0].count = 1;
  EXPECT_THAT(warning_codes(plan_of({weak, whole})), testing::IsEmpty()) << "a file that gives no count";
  for (Gpu& gpu : weak.gpus) gpu.links = {kC2c};
  EXPECT_THAT(warning_codes(plan_of({weak, whole})), testing::Contains("gpu-links-lost"));
  for (Gpu& gpu : weak.gpus) gpu.link_domain.clear();
  EXPECT_THAT(warning_codes(plan_of({weak, whole})), testing::IsEmpty()) << "a machine outside any rack";
}

TEST(LinkDomain, AGpuThatHasNotJoinedItIsNamed) {
  Machine split = tray("a");
  split.gpus[2].link_domain.clear();
  const Plan plan = plan_of({tray("a"), split});
  EXPECT_THAT(warning_codes(plan), testing::ElementsAre("link-domain-missing"));
  EXPECT_THAT(plan.warnings(6).at(0).message, testing::HasSubstr("GPU 0000:12:00.0 has links to a switch"));
}

TEST(CoherentHost, GraceHasGdrOnANicWhosePlaceIsUnknown) {
  Machine unplaced = tray("");
  for (Nic& nic : unplaced.nics) nic.numa.reset();
  EXPECT_TRUE(main_rail_of(unplaced).gdr);
  unplaced.gpus[0].links.pop_back();
  EXPECT_FALSE(main_rail_of(unplaced).gdr);
}

TEST(LinkDomain, TwoOfThemOnOneMachineShareNoSwitch) {
  Machine split = tray("a");
  split.gpus[1].link_domain = "b";
  const Plan plan = plan_of({split});
  EXPECT_EQ(plan.route(0, 1).via, Via::verbs);
  EXPECT_EQ(plan.route(0, 2).via, Via::p2p);
}

TEST(CoherentHost, AFewNvlinksStillBeatC2c) {
  Machine degraded = tray("");
  degraded.gpus[0].links[0].count = 2;
  EXPECT_EQ(plan_of({degraded}).route(0, 1).path, PathType::NVL);
}

TEST(CoherentHost, GraceHasGdrOnItsOwnCpuHoweverTheSourceSaysSo) {
  Machine by_nvlink = tray("");
  by_nvlink.gpus[0].links[1].type = GpuLinkType::nvlink;
  Machine plain = tray("");
  plain.gpus[0].links.pop_back();
  Machine by_model = plain;
  by_model.gpus[0].model = "NVIDIA GH200 144G HBM3e";
  for (const Machine& grace : {tray(""), by_nvlink, by_model}) {
    const Rail rail = main_rail_of(grace);
    EXPECT_EQ(rail.path, PathType::PHB);
    EXPECT_TRUE(rail.gdr);
    EXPECT_FALSE(rail.flush_writes);
    EXPECT_FALSE(plan_of({grace}).rail(0, "n3", 1).gdr);
    EXPECT_FALSE(main_rail_of(grace, {{"NET_GDR_LEVEL", "PXB"}}).gdr);
  }
  EXPECT_FALSE(main_rail_of(plain).gdr);
}

TEST(CoherentHost, PowersNvlinkAndGb10sC2cGiveNoGdr) {
  for (const auto& [arch, type] : {std::pair{"sm_70", GpuLinkType::nvlink}, {"sm_121", GpuLinkType::c2c}}) {
    Machine other = tray("");
    other.gpus[0].arch = arch;
    other.gpus[0].links[1].type = type;
    EXPECT_FALSE(main_rail_of(other).gdr) << arch;
  }
}

TEST(CoherentHost, OnGraceANicUnderTheGpusSwitchIsAlwaysFlushed) {
  Machine data_direct = tray("");
  data_direct.gpus[0].bridges = data_direct.nics[0].bridges = {at(1)};
  for (const Environment& settings : {Environment{}, Environment{{"NET_FORCE_FLUSH", "0"}}}) {
    const Rail rail = main_rail_of(data_direct, settings);
    EXPECT_EQ(rail.path, PathType::PIX);
    EXPECT_TRUE(rail.gdr && rail.flush_writes && rail.flush_completions);
  }
  EXPECT_FALSE(main_rail_of(tray(""), {{"NET_FORCE_FLUSH", "0"}}).flush_completions);
}

TEST(CoherentHost, Mi300aHasGdrOnEveryNic) {
  Machine discrete = machine(2);
  add_gpu(discrete, 0x10, 0).arch = "gfx942";
  add_nic(discrete, "far", 0x20, 1);
  EXPECT_FALSE(main_rail_of(discrete).gdr);

  std::vector<Machine> apus(3, discrete);
  apus[0].gpus[0].integrated = true;
  apus[1].gpus[0].model = "AMD Instinct MI300A";
  apus[2].gpus[0].links = {{.type = GpuLinkType::xgmi, .to_cpu = true}};
  for (const Machine& apu : apus) EXPECT_TRUE(main_rail_of(apu).gdr);
}

}  // namespace
}  // namespace railyard::test
