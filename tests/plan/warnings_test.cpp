// The warnings about a machine's ports and GPUs, and the healthy machines that must get none.

#include <fmt/core.h>

#include <array>

#include "plan/builder.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

std::vector<std::string> warned(const Plan& plan, std::string_view code, std::optional<int> pe = std::nullopt) {
  std::vector<std::string> messages;
  for (const Warning& warning : plan.warnings(pe)) {
    if (warning.code == code) messages.push_back(warning.message);
  }
  return messages;
}

std::vector<std::string> unusable_ports(const Machine& box) { return warned(plan_of({box}), "port-unusable"); }

/// Each NIC lists six ports, with planes on 2, 4 and 6.
Machine with_planes(int gpus, std::optional<double> speed_when_down) {
  Machine box = railed_machine(gpus);
  for (Nic& nic : box.nics) {
    nic.pcie = PcieLink{64, 16};
    nic.ports.clear();
    for (int number = 1; number <= 6; ++number) {
      const bool is_plane = number % 2 == 0;
      nic.ports.push_back({number, is_plane, LinkLayer::infiniband, is_plane ? 200 : speed_when_down});
    }
  }
  return box;
}

/// Gives each NIC `count` functions of one port, each a copy of the first that `spoil` then changes.
template <class Spoil>
Machine with_functions(Machine box, int count, const Spoil& spoil) {
  for (const Nic& card : std::exchange(box.nics, {})) {
    for (int function = 0; function < count; ++function) {
      Nic& nic = box.nics.emplace_back(card);
      nic.name = fmt::format("{}f{}", card.name, function);
      nic.bus->device = function / 8;
      nic.bus->function = function % 8;
      spoil(nic, function);
    }
  }
  return box;
}

constexpr std::array<std::optional<double>, 3> kSpeedsWhenDown{std::nullopt, 10, 400};

TEST(SparePorts, BesideThePlanesOfANicGetNoWarning) {
  for (const auto speed : kSpeedsWhenDown) {
    for (const int gpus : {1, 2, 8}) EXPECT_THAT(plan_of({with_planes(gpus, speed)}).warnings(), IsEmpty()) << gpus;
    EXPECT_THAT(plan({with_planes(2, speed)}, {{0}, {0}}, {}).warnings(), IsEmpty()) << "PEs with no GPU";
  }
}

TEST(SparePorts, DoNotHideALostPlane) {
  for (const auto speed : kSpeedsWhenDown) {
    Machine box = with_planes(4, speed);
    box.nics[1].ports[3] = {4, false, LinkLayer::infiniband, speed};
    EXPECT_THAT(unusable_ports(box), ElementsAre(HasSubstr("rail1:4 is down")));
    for (Port& port : box.nics[1].ports) port.active = false;
    EXPECT_THAT(unusable_ports(box), ElementsAre(HasSubstr("rail1:2"), HasSubstr("rail1:4"), HasSubstr("rail1:6")));
  }
}

TEST(SparePorts, OfDualPortCardsWithOneCableGetNoWarning) {
  for (const auto speed : kSpeedsWhenDown) {
    const auto one_cable = [&](Nic& nic, int function) {
      nic.pcie = PcieLink{64, 16};
      if (function == 1) nic.ports = {{1, false, LinkLayer::infiniband, speed}};
    };
    EXPECT_THAT(plan_of({with_functions(railed_machine(1), 2, one_cable)}).warnings(), IsEmpty());
    Machine box = with_functions(railed_machine(4), 2, one_cable);
    std::swap(box.nics[0].ports, box.nics[1].ports);
    EXPECT_THAT(plan_of({box}).warnings(), IsEmpty()) << "a cable may be in either port";
    for (const int nic : {0, 3, 5}) box.nics[nic].ports = box.nics[1].ports;
    EXPECT_THAT(unusable_ports(box), ElementsAre(HasSubstr("rail3f1 is down")));
  }
}

TEST(SparePorts, OfAManagementCardAreNotJudgedByTheComputeCards) {
  Machine box = machine();
  add_gpu(box, 1);
  add_nic(box, "compute", 2).ports.push_back({2, true, LinkLayer::infiniband, 400});
  add_nic(box, "manage", 3, 0, {}, 25).ports.push_back({2, false, LinkLayer::infiniband});
  EXPECT_THAT(unusable_ports(box), IsEmpty());
}

TEST(SparePorts, DoNotHideTheLossOfOneOfAGpusCards) {
  Machine box = machine();
  for (const int top : {0x10, 0x20}) {
    add_gpu(box, top + 1, 0, {top});
    for (const int bus : {top + 2, top + 3}) add_nic(box, fmt::format("n{:x}", bus), bus, 0, {top});
  }
  box.nics[3].ports = {{1, false, LinkLayer::infiniband, 10}};
  EXPECT_THAT(unusable_ports(box), ElementsAre(HasSubstr("n23 is down")));
}

TEST(VirtualFunctions, OfOtherPodsGetNoWarning) {
  for (const auto hide : std::initializer_list<void (*)(Nic&)>{[](Nic& nic) { nic.ports[0].gids.clear(); },
                                                               [](Nic& nic) { nic.usable = false; },
                                                               [](Nic& nic) { nic.ports[0].active = false; }}) {
    for (const auto& [count, marked] : {std::pair{2, true}, {3, false}, {12, true}, {12, false}}) {
      const Machine box =
          with_functions(subnet_railed_machine(2, 1), count, [&, marked = marked](Nic& nic, int function) {
            nic.virtual_function = marked && function > 0;
            if (function != 1) hide(nic);
          });
      EXPECT_THAT(rails_of(plan_of({box})), ElementsAre("rail0f1", "rail1f1"));
      EXPECT_THAT(plan_of({box}).warnings(), IsEmpty()) << count << " functions, marked: " << marked;
    }
  }
}

TEST(VirtualFunctions, ThatNobodyHasGivenAnAddressGetNoWarning) {
  Machine box = with_functions(subnet_railed_machine(2, 1), 2, [](Nic& nic, int function) {
    if (function == 1) roce(nic, {"fe80::9"});
  });
  EXPECT_THAT(unusable_ports(box), SizeIs(2));
  box.nics[1].virtual_function = box.nics[3].virtual_function = true;
  EXPECT_THAT(unusable_ports(box), IsEmpty());
}

TEST(VirtualFunctions, DoNotHideThePodsOwnFault) {
  Machine box = with_functions(subnet_railed_machine(2, 1), 4, [](Nic& nic, int function) {
    if (function != 2) nic.ports[0].gids.clear();
  });
  box.nics[6].ports[0].active = false;
  EXPECT_THAT(unusable_ports(box), ElementsAre(HasSubstr("rail1f2 is down")));
  box.nics[6].ports[0].gids.clear();
  EXPECT_THAT(unusable_ports(box), SizeIs(1)) << "a GPU has no function of the NIC beside it";
  box.gpus.pop_back();
  for (Nic& nic : box.nics) std::tie(nic.numa, nic.bridges) = std::tie(box.gpus[0].numa, box.gpus[0].bridges);
  EXPECT_THAT(unusable_ports(box), IsEmpty()) << "the second NIC is other pods'";
}

TEST(VirtualFunctions, AreNotMistakenForPortsThatLackAnAddress) {
  for (const int count : {2, 4}) {
    const Machine box = with_functions(subnet_railed_machine(1, 1), count, [](Nic& nic, int function) {
      if (function == 1) nic.ports[0].gids.clear();
    });
    EXPECT_THAT(unusable_ports(box), ElementsAre(HasSubstr("rail0f1 has no usable GID"))) << count;
  }
}

TEST(NarrowLinks, ThatFillAChipsWireTogetherGetNoWarning) {
  Machine box = machine();
  add_gpu(box, 1);
  for (const int bus : {2, 3}) add_nic(box, fmt::format("half{}", bus), bus, 0, {}, 200).pcie = PcieLink{32, 4};
  const auto narrow = [&] { return warned(plan_of({box}), "nic-pcie-narrow"); };
  EXPECT_THAT(narrow(), IsEmpty());
  add_gpu(box, 4);
  EXPECT_THAT(narrow(), SizeIs(2));
  box.nics[0].guid = box.nics[1].guid = "00a1";
  EXPECT_THAT(narrow(), IsEmpty());
  box.gpus.pop_back();
  box.nics[1].guid = "00b2";
  EXPECT_THAT(narrow(), SizeIs(2));
}

/// Each entry is two GPUs and the number of links between them.
Machine meshed(int gpus, const std::vector<std::array<int, 3>>& links, GpuLinkType type = GpuLinkType::nvlink) {
  Machine box = railed_machine(gpus);
  for (Gpu& gpu : box.gpus) gpu.model = "one model";
  for (const auto& [a, b, count] : links) link(box, a, b, count, type);
  return box;
}

std::vector<std::array<int, 3>> all_pairs(int first, int last, int count) {
  std::vector<std::array<int, 3>> links;
  for (int a = first; a <= last; ++a) {
    for (int b = a + 1; b <= last; ++b) links.push_back({a, b, count});
  }
  return links;
}

Machine on_link_switches(int gpus) {
  Machine box = railed_machine(gpus);
  for (Gpu& gpu : box.gpus)
    gpu.links = {{.type = GpuLinkType::nvlink, .count = 18}, {.type = GpuLinkType::c2c, .count = 5, .to_cpu = true}};
  return box;
}

std::vector<std::string> lost_links(const Machine& box) { return warned(plan_of({box}), "gpu-links-lost"); }

TEST(GpuLinks, LostToASwitchAreNamedForThatGpusPe) {
  Machine box = on_link_switches(4);
  box.gpus[0].links.pop_back();
  EXPECT_THAT(lost_links(box), IsEmpty()) << "links to the CPU do not count";
  box.gpus[1].links.erase(box.gpus[1].links.begin());
  box.gpus[2].links[0].count = 17;
  EXPECT_THAT(lost_links(box), ElementsAre(HasSubstr("GPU 0000:22:00.0 has no NVLink,"),
                                           AllOf(HasSubstr("GPU 0000:32:00.0 has 17 NVLinks"), HasSubstr("has 18"))));
  EXPECT_THAT(warned(plan_of({box}), "gpu-links-lost", 2), SizeIs(1));
  EXPECT_THAT(warned(plan_of({box}), "gpu-links-lost", 3), IsEmpty());
  EXPECT_THAT(plan({box}, {{.gpu = box.gpus[0].bus}}, {}).warnings(), IsEmpty());
}

TEST(GpuLinks, LostFromAFullMeshNameTheGpusThatAreWorstOff) {
  EXPECT_THAT(lost_links(meshed(8, all_pairs(1, 7, 1), GpuLinkType::xgmi)),
              ElementsAre(AllOf(HasSubstr("GPU 0000:12:00.0 has no XGMI link"), HasSubstr("amd-smi"))));
  auto links = all_pairs(0, 3, 6);
  links[0][2] = 5;
  EXPECT_THAT(lost_links(meshed(4, links)),
              ElementsAre(HasSubstr("12:00.0 has 17 NVLinks"), HasSubstr("22:00.0 has 17 NVLinks")));
  links[1][2] = 5;
  EXPECT_THAT(lost_links(meshed(4, links)), ElementsAre(HasSubstr("12:00.0 has 16 NVLinks")));
}

TEST(GpuLinks, OfBridgedPairsCountWhereABridgeIsMissed) {
  EXPECT_THAT(lost_links(meshed(4, {{0, 1, 12}, {2, 3, 12}})), IsEmpty());
  EXPECT_THAT(lost_links(meshed(3, {{0, 1, 12}})), IsEmpty());
  EXPECT_THAT(lost_links(meshed(8, {{0, 1, 12}})), IsEmpty());
  EXPECT_THAT(lost_links(meshed(4, {{0, 1, 12}, {2, 3, 8}})), SizeIs(2));
  EXPECT_THAT(lost_links(meshed(4, {{0, 1, 12}})), SizeIs(2));
}

TEST(GpuLinks, MayBeUnevenInOtherMeshes) {
  EXPECT_THAT(lost_links(meshed(4, {{0, 1, 1}, {0, 2, 1}, {0, 3, 2}, {1, 2, 2}, {1, 3, 1}, {2, 3, 2}})), IsEmpty());
  // Pairs of dies, one of which has a link more than the other.
  std::vector<std::array<int, 3>> dies{{0, 1, 4}, {2, 3, 4}, {4, 5, 4}, {6, 7, 4}, {0, 2, 2}, {4, 6, 2},
                                       {0, 5, 1}, {2, 7, 1}, {4, 1, 1}, {6, 3, 1}, {1, 3, 1}, {5, 7, 1}};
  EXPECT_THAT(lost_links(meshed(8, dies, GpuLinkType::xgmi)), IsEmpty());
  dies.pop_back();
  EXPECT_THAT(lost_links(meshed(8, dies, GpuLinkType::xgmi)),
              ElementsAre(HasSubstr("62:00.0 has 5 XGMI links"), HasSubstr("82:00.0 has 5 XGMI links")));
}

TEST(GpuLinks, AreComparedOnlyAmongLikeGpusThatTheDriverShows) {
  for (const auto differ : std::initializer_list<void (*)(Gpu&)>{
           [](Gpu& gpu) { gpu.arch = "sm_75"; }, [](Gpu& gpu) { gpu.model = "display"; },
           [](Gpu& gpu) { gpu.partitions = 7; }, [](Gpu& gpu) { gpu.uuid.clear(); }}) {
    Machine box = on_link_switches(4);
    for (Gpu& gpu : box.gpus) gpu.uuid = to_string(gpu.bus);
    box.gpus[3].links.clear();
    EXPECT_THAT(lost_links(box), SizeIs(1));
    differ(box.gpus[3]);
    EXPECT_THAT(lost_links(box), IsEmpty());
  }
}

TEST(GpuLinks, OfUnknownModelsCountOnlyOnWhatLooksLikeOneBoard) {
  const auto lost_if_unknown = [](Machine box) {
    for (Gpu& gpu : box.gpus) gpu.model.clear();
    return lost_links(box);
  };
  EXPECT_THAT(lost_if_unknown(meshed(4, {{0, 1, 2}, {2, 3, 12}})), IsEmpty());
  EXPECT_THAT(lost_if_unknown(meshed(3, {{0, 1, 2}, {0, 2, 1}, {1, 2, 1}})), IsEmpty());
  EXPECT_THAT(lost_if_unknown(meshed(5, all_pairs(0, 3, 4))), IsEmpty()) << "four GPUs and one for the display";
  EXPECT_THAT(lost_if_unknown(meshed(8, all_pairs(1, 7, 1))), SizeIs(1));
  Machine five = on_link_switches(5);
  five.gpus[4].links.clear();
  EXPECT_THAT(lost_if_unknown(five), IsEmpty());
  five.gpus[0].links[0].count = 16;
  EXPECT_THAT(lost_if_unknown(five), ElementsAre(HasSubstr("has 16 NVLinks")));
}

TEST(SparePorts, OneCardWithASecondCableDoesNotMakeTheOthersShort) {
  Machine box = railed_machine(4);
  for (Nic& nic : box.nics) nic.ports.push_back({2, false, LinkLayer::infiniband});
  box.nics[0].ports[1] = {2, true, LinkLayer::infiniband, 400};
  EXPECT_THAT(unusable_ports(box), IsEmpty());
  box.nics[1].ports[1] = box.nics[0].ports[1];
  EXPECT_THAT(unusable_ports(box), ElementsAre(HasSubstr("rail2:2"), HasSubstr("rail3:2")));
}

TEST(GdrOff, IsSaidOfBorrowedNics) {
  const std::vector<Machine> boxes{subnet_railed_machine(4, 1), subnet_railed_machine(4, 2)};
  EXPECT_THAT(warned(plan_of(boxes), "gdr-off"), IsEmpty());
  for (Environment settings : {Environment{{"CROSS_RAIL", "0"}}, Environment{{"ISOLATED_RAILS", "1"}}}) {
    const Plan made = plan_of(boxes, settings);
    EXPECT_THAT(warned(made, "gdr-off"),
                testing::Contains(AllOf(HasSubstr("borrow a NIC"), HasSubstr("RAILYARD_NET_GDR_LEVEL=SYS"))));
    for (int pe = 0; pe < 8; ++pe) {
      bool is_staged = false;
      for (int peer = 0; peer < 8; ++peer) {
        for (const RailPair& pair : made.route(pe, peer).rails) is_staged |= !made.rail(pe, pair.nic, pair.port).gdr;
      }
      EXPECT_THAT(warned(made, "gdr-off", pe), SizeIs(is_staged ? 1 : 0)) << pe;
    }
    settings["NET_GDR_LEVEL"] = "SYS";
    EXPECT_THAT(warned(plan_of(boxes, settings), "gdr-off"), IsEmpty());
  }
}

TEST(GdrOff, IsOneWarningThatNamesTheLevelForAllRails) {
  Machine box = railed_machine(4);
  box.nics[0].bridges.clear();
  box.nics.resize(2);
  const Plan made = plan_of({box, box, box});
  EXPECT_THAT(warned(made, "gdr-off"),
              ElementsAre(AllOf(HasSubstr("SYS is beyond the GDR level PXB"), HasSubstr("RAILYARD_NET_GDR_LEVEL=SYS"),
                                HasSubstr("3 of 4 GPUs"), HasSubstr("2 more machines"))));
  EXPECT_THAT(warned(made, "gdr-off", 1), IsEmpty());
  EXPECT_EQ(warned(made, "gdr-off", 0), warned(made, "gdr-off", 3)) << "a job prints equal messages once";
  EXPECT_THAT(warned(plan_of({box}, {{"NET_GDR_LEVEL", "SYS"}}), "gdr-off"), IsEmpty());
}

TEST(GdrOff, NamesALevelThatTheUserSet) {
  EXPECT_THAT(warned(plan_of({railed_machine(2)}, {{"NET_GDR_LEVEL", "LOC"}}), "gdr-off"),
              ElementsAre(HasSubstr("level LOC; if that level is not meant, set RAILYARD_NET_GDR_LEVEL=PIX")));
}

TEST(GdrOff, NamesTheDeviceThatLacksIt) {
  Machine box = railed_machine(2);
  box.gpus[0].gdr = box.nics[1].gdr = false;
  EXPECT_THAT(warned(plan_of({box}), "gdr-off"),
              ElementsAre(HasSubstr("the GPU does not support it; RAILYARD_NET_GDR_LEVEL cannot"),
                          HasSubstr("the NIC does not support it; RAILYARD_NET_GDR_LEVEL cannot")));
  box.nics[1].bus.reset();
  EXPECT_THAT(warned(plan_of({box}), "gdr-off", 1), ElementsAre(HasSubstr("RAILYARD_NET_GDR_LEVEL=SYS to try")));
}

TEST(GdrOff, IsNotSaidOfPesWithNoGpuOrNoRail) {
  Machine box = railed_machine(2);
  const Settings off = settings_of({{"NET_GDR_LEVEL", "LOC"}});
  EXPECT_THAT(plan({box}, {{0}, {0}}, off).warnings(), IsEmpty());
  box.nics.clear();
  EXPECT_THAT(plan({box}, place_pes({box}), off).warnings(), IsEmpty());
}

TEST(VirtualFunctions, IdleOnesWithLinkLocalGidsDoNotOutweighThePodsOwn) {
  for (const bool are_marked : {true, false}) {
    Machine pod = machine(1);
    add_gpu(pod, 0x10, 0, {1});
    for (int function = 0; function < 6; ++function) {
      Nic& nic = add_nic(pod, "vf" + std::to_string(function), 0x20, 0, {1});
      nic.bus = at(0x20, function);
      nic.virtual_function = are_marked;
      if (!are_marked) nic.pcie = PcieLink{32, 16};
      roce(nic, {function == 3 ? "198.18.0.1/24" : "fe80::" + std::to_string(function + 1) + "/64"});
    }
    EXPECT_THAT(rails_of(plan_of({pod, pod})), testing::Each("vf3")) << are_marked;
  }
}

}  // namespace
}  // namespace railyard::test
