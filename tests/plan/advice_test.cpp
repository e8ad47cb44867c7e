#include "plan/advice/advice.hpp"

#include "plan/builder.hpp"

namespace railyard::test {
namespace {

using enum PathType;
using testing::ElementsAre;
using testing::IsEmpty;

Machine full_mesh(int gpus, const std::string& arch = "gfx942") {
  Machine box = railed_machine(gpus);
  for (int a = 0; a < gpus; ++a) {
    box.gpus[a].arch = arch;
    for (int b = 0; b < a; ++b) link(box, a, b, 1, arch.starts_with("sm") ? GpuLinkType::nvlink : GpuLinkType::xgmi);
  }
  return box;
}

Advice advice_for(const std::vector<Machine>& boxes, const Environment& settings = {}, int pe = 0) {
  return advise(plan_of(boxes, settings), pe).value();
}

TEST(Relays, NvbNamesTheGpuInTheMiddle) {
  Machine box = railed_machine(4);
  link(box, 0, 1);
  link(box, 1, 2);
  EXPECT_EQ(advise(plan_of({box}), 0, 2)->relay, at(0x22));
  EXPECT_EQ(advise(plan_of({box}), 0, 1)->relay, std::nullopt);
  EXPECT_THAT(advice_for({box}).nvb_peers, ElementsAre(at(0x32)));
}

TEST(Relays, PxnIsOffByDefault) {
  const Advice advice = advice_for({full_mesh(2)});
  EXPECT_THAT(advice.pxn_relays, IsEmpty());
  EXPECT_TRUE(advice.ports[1].through_cpu);
  EXPECT_EQ(advice.ports[1].path, (Path{SYS, 6, 12}));
}

TEST(Relays, PxnGoesThroughTheNicsOwnGpu) {
  const Environment pxn{{"PXN_DISABLE", "0"}};
  Machine box = full_mesh(2);
  const Advice advice = advice_for({box}, pxn);
  EXPECT_EQ(advice.ports[0].relay, std::nullopt);
  EXPECT_EQ(advice.ports[1].path, (Path{PXN, 4, 12, 1}));
  EXPECT_TRUE(advice.ports[1].gdr_read);
  EXPECT_THAT(advice.pxn_relays, ElementsAre(at(0x22)));
  EXPECT_THAT(advice_for({box}, pxn, 1).pxn_relays, ElementsAre(at(0x12)));
  EXPECT_THAT(advice_for({box}, {{"PXN_DISABLE", "0"}, {"NET_GDR_READ", "0"}}).pxn_relays, IsEmpty());
  EXPECT_THAT(advice_for({railed_machine(2)}, pxn).pxn_relays, IsEmpty());
  box.nics[1].bridges.clear();
  EXPECT_EQ(advice_for({box}, {{"PXN_DISABLE", "0"}, {"NET_GDR_LEVEL", "SYS"}}).ports[1].relay, std::nullopt);
}

TEST(Relays, PxnReplacesANearPathOnlyIfItIsWider) {
  Machine box = full_mesh(2);
  box.gpus[1].bridges = box.nics[1].bridges = box.gpus[0].bridges;
  EXPECT_EQ(advice_for({box}, {{"PXN_DISABLE", "0"}}).ports[1].relay, std::nullopt);
  box.gpus[1].pcie = PcieLink{16, 16};
  EXPECT_EQ(advice_for({box}, {{"PXN_DISABLE", "0"}}).ports[1].path, (Path{PXN, 4, 24, 1}));
}

TEST(Diversion, WithoutP2pGoesThroughTheDestinationsCpu) {
  Machine box = machine();
  add_gpu(box, 1, 0);
  add_gpu(box, 0x82, 1, {0x80});
  for (Gpu& gpu : box.gpus) gpu.arch = "sm_80";
  link(box, 0, 1, 1, GpuLinkType::nvlink);
  const RouteAdvice advice = advise(plan_of({box}, {{"P2P_DISABLE", "1"}}), 0, 1).value();
  EXPECT_EQ(advice.diverted, (Path{SYS, 4, 12}));
  EXPECT_FALSE(advice.prefer_reads);
  EXPECT_EQ(advise(plan_of({box}), 0, 1)->diverted, std::nullopt);
}

TEST(Diversion, WithoutGdrGoesThroughTheGpusCpuAndLeavesTheRailsPath) {
  const Plan plan = plan_of({railed_machine(1)}, {{"NET_GDR_LEVEL", "LOC"}});
  EXPECT_EQ(advise(plan, 0)->ports[0].path, (Path{PHB, 5, 12}));
  EXPECT_EQ(plan.pe(0).rails[0].path, PIX);
}

TEST(Reads, ArePreferredBetweenLinkedSm80Only) {
  EXPECT_TRUE(advise(plan_of({full_mesh(2, "sm_80")}), 0, 1)->prefer_reads);
  EXPECT_FALSE(advise(plan_of({full_mesh(2, "sm_90")}), 0, 1)->prefer_reads);
  Machine box = full_mesh(2, "sm_80");
  for (Gpu& gpu : box.gpus) gpu.links.clear();
  EXPECT_FALSE(advise(plan_of({box}), 0, 1)->prefer_reads);
}

TEST(Trimming, ALateGpuMergesTwoDomains) {
  Machine box = railed_machine(4);
  link(box, 0, 2);
  link(box, 1, 2);
  const Advice advice = advice_for({box}, {{"P2P_LEVEL", "NVL"}});
  EXPECT_THAT(advice.domain, ElementsAre(at(0x12), at(0x22), at(0x32)));
  EXPECT_EQ(advice.local_pes, 3);
  EXPECT_TRUE(advice.all_linked);
  EXPECT_TRUE(advice.keep_nics);
  EXPECT_FALSE(advice_for({box}).all_linked);
}

TEST(Trimming, DropsPortsSlowerThanTheirChipsBest) {
  Machine box = railed_machine(4);
  box.nics[0].ports.push_back({.number = 2, .gbps = 100});
  box.nics[1].guid = box.nics[2].guid = "1";
  box.nics[1].ports[0].gbps = 200;
  box.nics[3].ports[0].gbps = 0;
  EXPECT_THAT(advice_for({box}).trimmed_ports, ElementsAre("rail0:2", "rail1", "rail3"));
}

TEST(Trimming, OneMachineKeepsItsNicsForGdrAllOrForceIntra) {
  const Environment reads{{"NET_GDR_READ", "1"}};
  Machine box = railed_machine(2);
  EXPECT_FALSE(advice_for({box}).keep_nics);
  EXPECT_TRUE(advice_for({box, box}).keep_nics);
  EXPECT_TRUE(advice_for({box}, reads).gdr_all);
  EXPECT_TRUE(advice_for({box}, reads).keep_nics);
  EXPECT_FALSE(advice_for({full_mesh(2)}, reads).gdr_all);
  EXPECT_TRUE(advice_for({box}, {{"ENABLE_INTRANET", "1"}}).keep_nics);
  EXPECT_TRUE(advice_for({full_mesh(8)}).force_intra);
  EXPECT_FALSE(advice_for({full_mesh(8)}, {{"ENABLE_INTRANET", "0"}}).keep_nics);
  EXPECT_FALSE(advice_for({full_mesh(8, "gfx90a")}).force_intra);
  EXPECT_FALSE(advice_for({full_mesh(4)}).force_intra);
  box.nics.clear();
  EXPECT_FALSE(advice_for({box}, reads).gdr_all);
}

TEST(Channels, OfAPairFollowItsLinks) {
  for (const auto& [arch, channels] : {std::pair("gfx942", 12), std::pair("gfx90a", 6)}) {
    Machine box = railed_machine(4);
    for (Gpu& gpu : box.gpus) gpu.arch = arch;
    link(box, 0, 1, 3);
    const Plan plan = plan_of({box, box}, {{"NCHANNELS_PER_NET_PEER", "3"}});
    EXPECT_EQ(advise(plan, 0, 0), std::nullopt);
    EXPECT_EQ(advise(plan, 0, 1)->channels, channels);
    EXPECT_EQ(advise(plan, 0, 2)->channels, 2);
    EXPECT_EQ(advise(plan, 0, 4)->channels, 3);
  }
}

std::pair<int, int> total_and_per_peer(const ChannelFacts& facts, const Environment& settings = {}) {
  const Channels channels = count_channels(facts, settings_of(settings));
  return {channels.total, channels.per_peer};
}

TEST(Channels, InAllLieBetweenTheBoundsAsAPowerOfTwo) {
  EXPECT_EQ(total_and_per_peer({.collective = 2}), std::pair(4, 4));
  EXPECT_EQ(total_and_per_peer({.collective = 12}), std::pair(16, 4));
  EXPECT_EQ(total_and_per_peer({.collective = 200}), std::pair(128, 4));
  EXPECT_EQ(total_and_per_peer({.collective = 200, .nvidia = true}), std::pair(64, 4));
  EXPECT_EQ(total_and_per_peer({.collective = 2, .all_direct = true}), std::pair(32, 32));
  EXPECT_EQ(total_and_per_peer({.collective = 12, .one_gpu_per_cpu = true}), std::pair(16, 16));
  EXPECT_EQ(total_and_per_peer({.collective = 12, .min_pair_channels = 6}, {{"NCHANNELS_PER_PEER", "auto"}}),
            std::pair(16, 8));
  EXPECT_THAT(count_channels({.collective = 8}, {}).order, ElementsAre(0, 4, 2, 6, 1, 5, 3, 7));
}

TEST(Channels, NeverPassTheUsersBounds) {
  EXPECT_EQ(total_and_per_peer({.collective = 20}, {{"MAX_P2P_NCHANNELS", "24"}}), std::pair(16, 4));
  EXPECT_EQ(total_and_per_peer({.all_direct = true}, {{"MAX_P2P_NCHANNELS", "2"}}), std::pair(2, 2));
  EXPECT_EQ(total_and_per_peer({.all_direct = true}, {{"MIN_P2P_NCHANNELS", "64"}}), std::pair(64, 32));
  EXPECT_EQ(total_and_per_peer({}, {{"NCHANNELS_PER_PEER", "64"}}), std::pair(4, 4));
  EXPECT_THAT(count_channels({}, settings_of({{"MIN_P2P_NCHANNELS", "5"}, {"MAX_P2P_NCHANNELS", "6"}})).order,
              ElementsAre(0, 4, 2, 1, 5, 3));
}

TEST(Channels, AllDirectGoesByTheWorstPair) {
  Machine box = railed_machine(4);
  link(box, 0, 1);
  EXPECT_EQ(advice_for({box}).channels.total, 4);
  EXPECT_EQ(advice_for({full_mesh(4)}).channels.total, 32);
  EXPECT_EQ(advice_for({railed_machine(1)}).channels.total, 32);
  EXPECT_EQ(advice_for({box, box}, {{"NCHANNELS_PER_PEER", "auto"}}).channels.per_peer, 1);
  EXPECT_EQ(advice_for({box}, {{"NCHANNELS_PER_PEER", "auto"}}).channels.per_peer, 2);
}

}  // namespace
}  // namespace railyard::test
