#include "plan/builder.hpp"

namespace railyard::test {
namespace {

Machine with_all_linked(Machine machine) {
  for (int a = 0; a < std::ssize(machine.gpus); ++a) {
    for (int b = a + 1; b < std::ssize(machine.gpus); ++b) link(machine, a, b);
  }
  return machine;
}

/// As in "PXN through 0 for 1", or "none". The mirrored route must have the same.
std::string relay_of(const Plan& plan, int from, int to) {
  const auto describe = [](const std::optional<Relay>& relay) {
    return relay ? fmt::format("{} through {} for {}", to_string(relay->path), relay->pe, relay->neighbour) : "none";
  };
  EXPECT_EQ(describe(plan.relay(plan.route(from, to))), describe(plan.relay(plan.route(to, from))));
  return describe(plan.relay(plan.route(from, to)));
}

TEST(RelayChoice, AGpuWhoseNicIsDownTakesTheNeighbourThatOwnsItsRail) {
  Machine box = with_all_linked(railed_machine(4));
  box.nics[3].ports[0].active = false;
  const Plan plan = plan_of({box, box});
  EXPECT_EQ(relay_of(plan, 3, 4), "PXN through 2 for 3");
  EXPECT_EQ(relay_of(plan, 0, 7), "PXN through 6 for 7");
  EXPECT_EQ(relay_of(plan, 3, 7), "PXN through 2 for 3") << "and PE 2's own route to 7 has the other";
  EXPECT_EQ(relay_of(plan, 2, 6), "none");
  EXPECT_EQ(relay_of(plan, 3, 0), "none");
  EXPECT_EQ(relay_of(plan_of({box, box}, {{"RELAYS", "0"}}), 3, 4), "none");
  EXPECT_EQ(relay_of(plan_of({box, box}, {{"NET_GDR_LEVEL", "SYS"}}), 3, 4), "none");
  EXPECT_EQ(relay_of(plan_of({box, box}, {{"NET_GDR_LEVEL", "LOC"}}), 3, 4), "none");
}

TEST(RelayChoice, GpusWithNoLinkHaveNone) {
  Machine box = railed_machine(4);
  box.nics[3].ports[0].active = false;
  EXPECT_EQ(relay_of(plan_of({box, box}), 3, 4), "none");
}

TEST(RelayChoice, BetweenRailsThatDoNotRouteItIsOnTheFarEndsRail) {
  const Plan plan =
      plan_of({with_all_linked(subnet_railed_machine(4, 1)), with_all_linked(subnet_railed_machine(4, 2))},
              {{"CROSS_RAIL", "0"}});
  for (int from = 0; from < 4; ++from) {
    for (int to = 4; to < 8; ++to) {
      const std::optional<Relay> relay = plan.relay(plan.route(from, to));
      ASSERT_EQ(relay.has_value(), to != from + 4) << from << " to " << to;
      if (!relay) continue;
      const int far = relay->neighbour == from ? to : from;
      EXPECT_EQ(relay->pe, (far + 4) % 8);
      EXPECT_EQ(relay_of(plan, relay->pe, far), "none");
    }
  }
}

TEST(RelayChoice, GpusThatCannotMapEachOtherTakeOneThatIsLinkedToBoth) {
  Machine box = railed_machine(3);
  link(box, 0, 1, 1, GpuLinkType::nvlink);
  link(box, 1, 2, 1, GpuLinkType::nvlink);
  EXPECT_EQ(relay_of(plan_of({box}), 0, 2), "none");
  box.gpus[0].no_peer_access = {box.gpus[2].bus};
  EXPECT_EQ(relay_of(plan_of({box}), 0, 2), "NVB through 1 for 0");
  EXPECT_EQ(plan_of({box}).islands(), (std::vector{0, 1, 2}));
  EXPECT_EQ(plan_of({railed_machine(2), railed_machine(2)}).islands(), (std::vector{0, 0, 2, 2}));
}

}  // namespace
}  // namespace railyard::test
