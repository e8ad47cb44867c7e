#include "plan/builder.hpp"

namespace railyard::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> rails_on(const Machine& box, const Environment& settings = {}) {
  return rails_of(plan_of({box}, settings));
}

Machine with_gpus(int count) {
  Machine box = machine();
  for (int bus = 1; bus <= count; ++bus) add_gpu(box, bus);
  return box;
}

void add_second_port(Nic& nic) { nic.ports.emplace_back(nic.ports[0]).number = 2; }

TEST(Rails, StayInTheNearestTierEvenIfThatMeansSharing) {
  Machine box = machine();
  add_gpu(box, 0x12, 0, {0x10});
  add_gpu(box, 0x13, 0, {0x10});
  add_gpu(box, 0x81, 1);
  add_nic(box, "switch", 0x14, 0, {0x10});
  add_nic(box, "node0", 0x20, 0);
  add_nic(box, "node1", 0xf0, 1);
  EXPECT_THAT(rails_on(box), ElementsAre("switch", "switch", "node1"));
  EXPECT_EQ(plan_of({box}).pe(0).rails[0].gbps, 200);
}

TEST(Rails, AreMatchedWhereAGreedyPickWouldShare) {
  Machine box = machine();
  add_gpu(box, 0x01, 0);
  add_gpu(box, 0x12, 0, {0x10});
  add_nic(box, "a", 0x13, 0, {0x10});
  add_nic(box, "b", 0x44, 0, {0x40, 0x42});
  EXPECT_THAT(rails_on(box), ElementsAre("b", "a"));
}

TEST(Rails, PreferTheHostBridgeThenFewHopsThenPciOrder) {
  Machine box = with_gpus(2);
  add_nic(box, "z", 0x20);
  add_nic(box, "y", 0x30);
  EXPECT_THAT(rails_on(box), ElementsAre("z", "y"));
  box.nics[1].bridges = {at(0x28)};
  box.gpus[0].host_bridge = box.nics[1].host_bridge = at(0);
  EXPECT_THAT(rails_on(box), ElementsAre("y", "z"));

  Machine nested = machine();
  add_gpu(nested, 0x13, 0, {0x10, 0x11});
  add_gpu(nested, 0x17, 0, {0x10, 0x15});
  add_nic(nested, "second", 0x12, 0, {0x10, 0x15});
  add_nic(nested, "first", 0x18, 0, {0x10, 0x11});
  EXPECT_THAT(rails_on(nested), ElementsAre("first", "second"));
}

TEST(Rails, OffTheNumaNodeKeepToTheSocket) {
  Machine box = machine(4);
  for (NumaNode& node : box.numa) node.socket = node.id / 2;
  add_gpu(box, 1, 3);
  add_gpu(box, 2, 0);
  add_nic(box, "a", 3, 1);
  add_nic(box, "b", 4, 2);
  EXPECT_THAT(rails_on(box), ElementsAre("b", "a"));
  EXPECT_THAT(warning_codes(plan_of({box})), IsEmpty());
  box.nics.pop_back();
  EXPECT_THAT(warning_codes(plan_of({box})), ElementsAre("nic-across-sockets"));
}

TEST(Rails, FollowSpeedWhenShared) {
  Machine box = with_gpus(3);
  add_nic(box, "slow", 0x20, 0, {}, 200);
  add_nic(box, "fast", 0x30, 0, {}, 400);
  EXPECT_THAT(rails_on(box), ElementsAre("slow", "fast", "fast"));
  box.nics[1].pcie = PcieLink{8, 16};
  EXPECT_THAT(rails_on(box), ElementsAre("slow", "slow", "fast"));
  EXPECT_THAT(plan_of({box}).warnings().at(0).message, HasSubstr("link of fast carries 96 of its 400 Gb/s"));
}

TEST(Rails, LeaveOutASlowPortHoweverNear) {
  Machine box = machine();
  add_gpu(box, 0x12, 0, {0x10});
  add_nic(box, "near", 0x13, 0, {0x10}, 320);
  add_nic(box, "far", 0x80, 1, {}, 400);
  EXPECT_THAT(rails_on(box), ElementsAre("far"));
  box.nics[0].ports[0].gbps = 321;  // The gain is now under a quarter.
  EXPECT_THAT(rails_on(box), ElementsAre("near"));
}

TEST(Rails, TakeASlowPortIntoAGroupOnlyForAClearGain) {
  Machine box = with_gpus(1);
  add_nic(box, "slow", 0x20, 0, {}, 25);
  add_nic(box, "fast", 0x30, 0, {}, 400);
  EXPECT_THAT(rails_on(box), ElementsAre("fast"));
  box.nics[0].ports[0].gbps = 200;
  EXPECT_THAT(rails_on(box), ElementsAre("fast+slow"));
}

TEST(Rails, AreNotPushedOutByOneFastNic) {
  Machine box = railed_machine(4);
  add_nic(box, "storage", 0xf0, 0, {}, 800);
  EXPECT_THAT(rails_on(box), ElementsAre("rail0", "rail1", "rail2", "rail3"));
}

TEST(Rails, CoverGpusThatTheJobDoesNotHave) {
  Machine box = with_gpus(4);
  for (int i = 0; i < 4; ++i) add_nic(box, "n" + std::to_string(i), 0x20 + i);
  for (int i = 0; i < 4; ++i)
    EXPECT_THAT(rails_of(plan({box}, {{.gpu = at(i + 1)}}, {})), ElementsAre("n" + std::to_string(i)));
}

TEST(Rails, SkipPortsThatCannotServeAndSaySo) {
  for (const auto spoil : std::initializer_list<void (*)(Nic&)>{
           [](Nic& nic) { nic.usable = false; }, [](Nic& nic) { nic.ports[0].active = false; },
           [](Nic& nic) { nic.ports[0].gbps = 0; }, [](Nic& nic) { nic.ports[0].gids.clear(); }}) {
    Machine box = subnet_railed_machine(2, 1);
    spoil(box.nics[0]);
    EXPECT_THAT(rails_on(box), ElementsAre("rail1", "rail1"));
    EXPECT_THAT(plan_of({box}).warnings().at(0).message, HasSubstr("rail0"));
  }
  Machine box = railed_machine(1);
  box.nics[0].api = NicApi::sockets;
  EXPECT_THAT(rails_on(box), ElementsAre(""));
}

TEST(Rails, WarnOfUnevenSharingOnly) {
  Machine box = with_gpus(4);
  add_nic(box, "a", 0x20);
  add_nic(box, "b", 0x30);
  EXPECT_THAT(warning_codes(plan_of({box})), IsEmpty());
  box.gpus.pop_back();
  EXPECT_THAT(warning_codes(plan_of({box})), ElementsAre("nic-shared"));
}

TEST(RailGroups, AreConsecutiveAndTheFirstTakeTheRemainder) {
  Machine box = with_gpus(3);
  for (const char name : std::string("abcdefgh")) add_nic(box, {name}, name);
  EXPECT_THAT(rails_on(box), ElementsAre("a+b+c", "d+e+f", "g+h"));
}

TEST(RailGroups, AreEvenWhereTiersOverlap) {
  Machine box = machine();
  add_gpu(box, 0x01, 0);
  add_gpu(box, 0x12, 0, {0x10});
  add_nic(box, "a", 0x13, 0, {0x10});
  add_nic(box, "b", 0x14, 0, {0x10});
  add_nic(box, "c", 0x44, 0, {0x40, 0x42});
  add_nic(box, "d", 0x45, 0, {0x40, 0x42});
  EXPECT_THAT(rails_on(box), ElementsAre("c+d", "a+b"));
}

TEST(RailGroups, GiveEachGpuANearMainRail) {
  Machine box = with_gpus(2);
  for (const char name : std::string("abcd")) add_nic(box, {name}, name);
  box.gpus[0].host_bridge = box.gpus[1].host_bridge = box.nics[2].host_bridge = box.nics[3].host_bridge = at(0);
  EXPECT_THAT(rails_on(box), ElementsAre("c+a", "d+b"));
}

TEST(RailGroups, FormOnLibfabricNicsToo) {
  Machine box = with_gpus(2);
  for (const char name : std::string("abcd")) {
    Nic& nic = add_nic(box, {name}, name, 0, {}, 100);
    nic.api = NicApi::fabric;
    nic.provider = "cxi";
    nic.ports[0].link.reset();
  }
  const Route route = plan_of({box, box}).route(0, 3);
  EXPECT_EQ(route.via, Via::fabric);
  EXPECT_EQ(route.candidates[0].provider, "cxi");
  ASSERT_EQ(route.rails.size(), 2);
  EXPECT_EQ(pair_of(route.rails[0]) + " " + pair_of(route.rails[1]), "a>c b>d");
  EXPECT_THAT(warning_codes(plan_of({box, box})), IsEmpty());
}

TEST(RailGroups, AreLedInTurnByThePesOfOneGpu) {
  Machine box = with_gpus(1);
  add_nic(box, "a", 0x20);
  add_nic(box, "b", 0x30);
  add_nic(box, "slower", 0x40, 0, {}, 200);
  EXPECT_THAT(rails_of(plan({box}, place_pes({box}, 3), {})), ElementsAre("a+b+slower", "b+a+slower", "a+b+slower"));
}

TEST(SharedLinks, CountOnceForTheirPorts) {
  Machine box = with_gpus(4);
  for (const int function : {0, 1})
    add_nic(box, "dual" + std::to_string(function), 0, 0, {}, 200).bus = at(0x20, function);
  add_nic(box, "single", 0x30, 0, {}, 200);
  for (Nic& nic : box.nics) nic.pcie = PcieLink{16, 16};
  EXPECT_THAT(rails_on(box), ElementsAre("dual0", "dual1", "single", "single"));
  EXPECT_EQ(plan_of({box}).pe(0).rails[0].gbps, 96);
  box.gpus.resize(2);
  EXPECT_THAT(rails_on(box), ElementsAre("dual0+dual1", "single"));
}

TEST(SharedLinks, GiveEachGpuItsOwnPortOfOneNic) {
  Machine box = with_gpus(2);
  add_second_port(add_nic(box, "a", 0x20, 0, {}, 100));
  EXPECT_THAT(rails_on(box), ElementsAre("a", "a:2"));
  add_second_port(add_nic(box, "b", 0x30, 0, {}, 100));
  EXPECT_THAT(rails_on(box), ElementsAre("a+a:2", "b+b:2"));
}

TEST(Bonds, CountAsOnePortAndHideTheirMembers) {
  Machine box = with_gpus(3);
  Port& bond = roce(add_nic(box, "bond", 0x20, 0, {}, 400), {"192.0.2.1/24"});
  bond.bond = {"eth4", "eth5"};
  for (Gid& gid : roce(add_nic(box, "member", 0x21, 0, {}, 200), {"192.0.2.1/24"}).gids) gid.netdev = "eth5";
  roce(add_nic(box, "plain", 0x30, 0, {}, 200), {"192.0.2.2/24"});
  EXPECT_THAT(rails_on(box), ElementsAre("bond", "bond", "plain"));
  EXPECT_THAT(plan_of({box}).pe(0).rails[0].why, HasSubstr("bond of eth4 and eth5"));
}

TEST(NicFilter, IncludesAndExcludes) {
  const Machine box = railed_machine(4);
  EXPECT_THAT(rails_on(box, {{"NICS", "rail0,rail3:1"}}), ElementsAre("rail0", "rail0", "rail3", "rail3"));
  EXPECT_THAT(rails_on(box, {{"NICS", "rail*,^rail0"}}), ElementsAre("rail1", "rail1", "rail2", "rail3"));
}

TEST(NicFilter, ThatCannotBeHonouredIsAnError) {
  Machine box = railed_machine(2);
  box.nics[1].ports[0].active = false;
  EXPECT_THAT([&] { rails_on(box, {{"NICS", "rail0,rail"}}); },
              fails(ErrorKind::usage, "names rail, .*has rail0, rail1"));
  EXPECT_THAT([&] { rails_on(box, {{"NICS", "rail1"}}); }, fails(ErrorKind::usage, "leaves box .*rail1 is down"));
}

TEST(NicMap, WinsAndTheOthersMakeRoom) {
  Machine box = with_gpus(2);
  add_nic(box, "a", 0x20);
  add_nic(box, "b", 0x30);
  add_nic(box, "slow", 0x80, 1, {}, 25);
  EXPECT_THAT(rails_on(box, {{"NIC_MAP", "1=a"}}), ElementsAre("b", "a"));
  EXPECT_THAT(rails_on(box, {{"NIC_MAP", "0000:01:00.0=slow+b"}}), ElementsAre("slow+b", "a"));
  EXPECT_THAT(rails_on(box, {{"NIC_MAP", "0=b"}, {"NICS", "^b"}}), ElementsAre("b", "a"));
}

TEST(NicMap, ThatCannotBeHonouredIsAnError) {
  Machine box = railed_machine(2);
  box.nics[1].usable = false;
  const std::map<std::string, std::string> causes{{"2=rail0", "GPU 2, which no machine"},
                                                  {"first=rail0", "a position or a PCI address"},
                                                  {"0=rail9", "rail9, but box has rail0, rail1"},
                                                  {"0=rail1", "rail1, which on box cannot be opened"},
                                                  {"0=rail0,12:00.0=rail0", "twice"}};
  for (const auto& cause : causes) {
    EXPECT_THAT([&] { rails_on(box, {{"NIC_MAP", cause.first}}); }, fails(ErrorKind::usage, cause.second));
  }
}

/// Two machines of two GPUs, whose PEs have these values of RAILYARD_NICS.
Plan plan_with_own_nics(const std::vector<std::string>& values, int per_machine = 2) {
  const std::vector machines{railed_machine(2), railed_machine(2)};
  std::vector<PePlace> places = place_pes(machines, per_machine);
  for (std::size_t pe = 0; pe < values.size(); ++pe) places[pe].nics = settings_of({{"NICS", values[pe]}}).nics;
  return plan(machines, places, {});
}

TEST(OwnNics, ConfineEachPeOrEachMachine) {
  EXPECT_THAT(rails_of(plan_with_own_nics({"rail1", "rail0", "^rail0", "rail*"})),
              ElementsAre("rail1", "rail0", "rail1", "rail1"));
  EXPECT_THAT(rails_of(plan_with_own_nics({"rail1", "rail1", "rail0,rail1", "rail0,rail1"})),
              ElementsAre("rail1", "rail1", "rail0", "rail1"));
  const std::vector<std::string> shared = rails_of(plan_with_own_nics({"rail0", "rail1", "rail1"}, 3));
  EXPECT_THAT(std::span(shared).first(3), ElementsAre("rail0", "rail1", "rail1")) << "PEs 0 and 2 share a GPU";
  EXPECT_THAT([] { plan_with_own_nics({"rail0", "rail9"}); },
              fails(ErrorKind::usage, "PE 1 names rail9, which no machine"));
}

TEST(PesWithoutGpus, GetRailsNearTheirCpus) {
  Machine box = machine();
  add_nic(box, "a", 0x20, 0);
  add_nic(box, "b", 0x30, 0);
  add_nic(box, "c", 0x80, 1);
  EXPECT_THAT(rails_of(plan({box}, {{.cpus = {20}}, {.cpus = {1}}, {.cpus = {2}}}, {})), ElementsAre("c", "a", "b"));
  EXPECT_THAT(rails_of(plan({box}, place_pes({box}, 4), {})), ElementsAre("a", "b", "c", "c"));
  EXPECT_THAT(rails_of(plan({box}, place_pes({box}, 2), settings_of({{"NIC_MAP", "1=a"}}))), ElementsAre("b", "a"));
}

TEST(PesWithoutGpus, SpreadOverNicsThatHaveNoPlace) {
  Machine box = machine();
  for (const char* name : {"rxe1", "rxe0"}) add_nic(box, name, 0, std::nullopt).bus.reset();
  EXPECT_THAT(rails_of(plan({box}, place_pes({box}, 4), {})), ElementsAre("rxe0", "rxe0", "rxe1", "rxe1"));
}

std::vector<std::string> cores_of(const Plan& plan) {
  std::vector<std::string> cores;
  cores.reserve(plan.pe_count());
  for (int pe = 0; pe < plan.pe_count(); ++pe) {
    cores.push_back(format_cpu_list(plan.pe(pe).cpus) + " " + format_cpu_list(plan.pe(pe).proxy_cpus));
  }
  return cores;
}

TEST(Cores, AreDividedOnTheGpusNodeWithOneForEachProxy) {
  EXPECT_THAT(cores_of(plan_of({railed_machine(4)})), ElementsAre("0-6 7", "8-14 15", "16-22 23", "24-30 31"));
}

TEST(Cores, KeepTheirThreadsTogether) {
  Machine box = with_gpus(2);
  for (int core = 0; core < 8; ++core) box.numa[0].cores.push_back({core, core + 8});
  EXPECT_THAT(cores_of(plan_of({box})), ElementsAre("0-2,8-10 3,11", "4-6,12-14 7,15"));
}

TEST(Cores, StayInsideTheCpuset) {
  const Machine box = railed_machine(2);
  EXPECT_THAT(cores_of(plan({box}, {{0, {14, 15, 16, 17, 18}, at(0x22)}, {0, {20, 21, 22}, at(0x12)}}, {})),
              ElementsAre("16-17 18", "20-21 22"));
}

TEST(Cores, AreSharedWhenThereAreTooFew) {
  const Machine box = machine();
  for (const int pes : {1, 2, 8}) {
    EXPECT_THAT(cores_of(plan({box}, std::vector<PePlace>(pes, {.cpus = {0, 1}}), {})), testing::Each("0-1 0-1"));
    EXPECT_THAT(cores_of(plan({box}, std::vector<PePlace>(pes, {.cpus = {15, 16}}), {})), testing::Each("15-16 15-16"));
  }
}

TEST(Cores, PutTheProxyBesideAFarNic) {
  Machine box = with_gpus(1);
  add_nic(box, "a", 0x80, 1);
  EXPECT_THAT(cores_of(plan_of({box})), ElementsAre("0-15 16-31"));
}

TEST(Cores, KeepApartTheProxiesOfOneGpuJobsAndOfPretendedHosts) {
  const Machine box = with_gpus(2);
  EXPECT_THAT(cores_of(plan({box}, {{.gpu = at(1)}}, {})), ElementsAre("0-14 15"));
  EXPECT_THAT(cores_of(plan({box}, {{.gpu = at(2)}}, {})), ElementsAre("0-13,15 14"));
  EXPECT_THAT(cores_of(plan({box, box}, {{0, {}, at(1), 0}, {1, {}, at(1), 0}}, {})), ElementsAre("0-6 7", "8-14 15"));
}

}  // namespace
}  // namespace railyard::test
