#include <set>

#include "plan/builder.hpp"
#include "plan/routes/gids.hpp"
#include "plan/routes/rejections.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Machine with_addresses(const std::vector<std::string>& addresses, std::string host = "box") {
  Machine box = railed_machine(1);
  box.host = std::move(host);
  roce(box.nics[0], addresses);
  return box;
}

std::string first_pair(const Plan& plan, int from = 0, int to = 1) {
  const Route route = plan.route(from, to);
  return route.rails.empty() ? std::string(to_string(route.via)) : pair_of(route.rails[0]);
}

std::string pair_for(const std::vector<std::string>& here, const std::vector<std::string>& there,
                     const Environment& settings = {}) {
  return first_pair(plan_of({with_addresses(here), with_addresses(there)}, settings));
}

TEST(Gids, RankByClassThenVersionThenIndex) {
  Nic nic{.ports = {{}}};
  Port& port = roce(nic, {"fe80::1", "2001:db8::1", "192.0.2.1"});
  for (const char* label : {"RoCEv2 IPv4-mapped IPv6", "RoCEv1 IPv4-mapped IPv6", "RoCEv2 IPv6", "RoCEv1 IPv6",
                            "RoCEv2 Link-local", "RoCEv1 Link-local"}) {
    EXPECT_EQ(gid_label(*best_gid(port)), label);
    port.gids.pop_back();
  }
  EXPECT_EQ(best_gid(roce(nic, {"::", "fe80::"})), nullptr);
  EXPECT_EQ(best_gid(roce(nic, {"::", "192.0.2.9", "192.0.2.1"}))->index, 3);
}

TEST(Gids, PairInOneFamily) {
  EXPECT_EQ(pair_for({"192.0.2.1/24", "2001:db8::1/64"}, {"2001:db8::2/64"}), "rail0/3>rail0/1");
  EXPECT_EQ(pair_for({"192.0.2.1/24"}, {"2001:db8::2/64"}), "fabric");
}

TEST(Gids, PreferASharedSubnetToABetterClass) {
  EXPECT_EQ(pair_for({"192.0.2.1/24", "2001:db8::1/64"}, {"198.51.100.1/24", "2001:db8::2/64"}), "rail0/3>rail0/3");
  EXPECT_EQ(pair_for({"192.0.2.1/25", "192.0.2.129/25"}, {"192.0.2.130/25"}), "rail0/3>rail0/1");
}

TEST(Gids, ShareASubnetOnlyIfBothPrefixesSaySo) {
  const Environment confined{{"CROSS_RAIL", "0"}};
  EXPECT_EQ(pair_for({"198.18.0.1/16"}, {"198.18.1.1/16"}, confined), "rail0/1>rail0/1");
  EXPECT_EQ(pair_for({"198.18.0.1/16"}, {"198.18.0.2/24"}, confined), "rail0/1>rail0/1");
  EXPECT_EQ(pair_for({"198.18.0.1/16"}, {"198.18.1.1/24"}, confined), "fabric");
  EXPECT_EQ(pair_for({"198.18.0.1"}, {"198.18.1.1"}, confined), "fabric");
}

TEST(Gids, CrossSubnetsByV2OnlyAndTakeLinkLocalLast) {
  Machine a = with_addresses({"fe80::1", "192.0.2.1/24"});
  Machine b = with_addresses({"fe80::2", "198.51.100.1/24"});
  EXPECT_EQ(first_pair(plan_of({a, b})), "rail0/3>rail0/3");
  EXPECT_THAT(warning_codes(plan_of({a, b})), ElementsAre("cross-subnet"));
  b.nics[0].ports[0].gids.pop_back();
  EXPECT_EQ(first_pair(plan_of({a, b})), "rail0/1>rail0/1");
  EXPECT_THAT(warning_codes(plan_of({a, b})), ElementsAre("link-local-gid"));
  EXPECT_EQ(first_pair(plan_of({a, b}, {{"CROSS_RAIL", "0"}})), "fabric");
}

TEST(Gids, RankIpv4LinkLocalWithLinkLocal) {
  EXPECT_EQ(pair_for({"169.254.0.7/16", "192.0.2.1/31"}, {"169.254.1.7/16", "192.0.2.3/31"}), "rail0/3>rail0/3");
  EXPECT_EQ(pair_for({"169.254.0.7/16", "2001:db8::1"}, {"169.254.1.7/16", "2001:db8::2"}), "rail0/3>rail0/3");
  EXPECT_EQ(pair_for({"169.254.0.7/16"}, {"192.0.2.3/31"}), "fabric");
  const Plan alone = plan_of({with_addresses({"169.254.0.7"}), with_addresses({"169.254.1.7"})});
  EXPECT_THAT(alone.route(0, 1).why, HasSubstr("in 169.254.0.0/16"));
  EXPECT_THAT(warning_codes(alone), ElementsAre("link-local-gid"));
}

TEST(Gids, PreferARowThatNamesItsInterface) {
  Machine a = with_addresses({"192.0.2.1/24", "192.0.2.3/24"});
  a.nics[0].ports[0].gids[1].netdev.clear();
  EXPECT_EQ(first_pair(plan_of({a, with_addresses({"192.0.2.2/24"})})), "rail0/3>rail0/1");
}

TEST(Gids, AForcedIndexIsKeptOrRefused) {
  const Machine a = with_addresses({"fe80::1", "192.0.2.1/24"}, "alpha");
  const Machine b = with_addresses({"192.0.2.2/24"}, "bravo");
  EXPECT_EQ(first_pair(plan_of({a, a}, {{"GID_INDEX", "0"}})), "rail0/0>rail0/0");
  EXPECT_THAT([&] { plan_of({a, b}, {{"GID_INDEX", "3"}}); },
              fails(ErrorKind::usage, "rail0 on bravo has no such row.*row 1"));
  EXPECT_THAT([&] { plan_of({a, b}, {{"GID_INDEX", "1"}}).route(0, 1); },
              fails(ErrorKind::usage, "RAILYARD_GID_INDEX.*families differ"));
}

Machine with_two_networks(double infiniband_gbps) {
  Machine box = with_addresses({"192.0.2.1/24"});
  add_nic(box, "ib", 0x80, 1, {}, infiniband_gbps);
  return box;
}

TEST(NetworkChoice, IsTheWidestThatJoinsAllMachines) {
  EXPECT_EQ(first_pair(plan_of({with_two_networks(401), with_two_networks(401)})), "ib>ib");
  EXPECT_EQ(first_pair(plan_of({with_two_networks(399), with_two_networks(399)})), "rail0/1>rail0/1");
  EXPECT_EQ(first_pair(plan_of({with_two_networks(800), with_two_networks(800), with_addresses({"192.0.2.3/24"})})),
            "rail0/1>rail0/1");
}

TEST(NetworkChoice, FollowsTheUsersMap) {
  Machine box = with_two_networks(100);
  add_gpu(box, 0x14, 0, {0x10});
  EXPECT_THAT(rails_of(plan_of({box, box}, {{"NIC_MAP", "0=ib"}})), testing::Each("ib"));
}

TEST(NetworkChoice, LeavesOutAPortWithNoAddressUnlessMostHaveNone) {
  Machine box = subnet_railed_machine(4, 1);
  roce(box.nics[0], {"fe80::1"});
  EXPECT_EQ(rails_of(plan_of({box, box}))[0], "rail1");
  EXPECT_THAT(plan_of({box, box}).warnings().at(0).message, HasSubstr("rail0 is not on the job's network"));
  roce(box.nics[1], {"fe80::2"});
  roce(box.nics[2], {"fe80::3"});
  EXPECT_EQ(first_pair(plan_of({box, box}), 0, 4), "rail0/1>rail0/1");
}

TEST(NetworkChoice, KeepsEqualInfinibandPlanesAndDropsASmallSubnet) {
  const auto with_subnets = [](const std::vector<int>& subnets) {
    Machine box = railed_machine(4);
    for (int i = 0; i < 4; ++i)
      box.nics[i].ports[0].gids = {{0, GidType::ib, *parse_gid(fmt::format("fec0:0:0:{}::1", subnets[i]))}};
    return plan_of({box, box});
  };
  EXPECT_EQ(rails_of(with_subnets({1, 2, 2, 2}))[0], "rail1");
  EXPECT_EQ(first_pair(with_subnets({1, 2, 1, 2}), 0, 6), "rail0/0>rail2/0");
  EXPECT_EQ(first_pair(with_subnets({1, 2, 1, 2}), 0, 7), "rail0/0>rail2/0");
}

TEST(NetworkChoice, KeepsAPlaneThatIsDegradedOnOneMachine) {
  Machine box = railed_machine(2);
  for (int i = 0; i < 2; ++i)
    box.nics[i].ports[0].gids = {{0, GidType::ib, *parse_gid(fmt::format("fec0:0:0:{}::1", i))}};
  std::vector sick(3, box);
  sick[0].nics[1].ports[0].active = false;
  sick[1].nics[1].ports[0].gbps = 100;
  sick[2].nics.pop_back();
  for (const Machine& third : sick) EXPECT_EQ(first_pair(plan_of({box, box, third}), 1, 3), "rail1/0>rail1/0");
}

TEST(NetworkChoice, NamesTheMachinesThatAFasterOneDoesNotJoin) {
  const Machine plain = with_addresses({"192.0.2.3/24"}, "plain");
  for (const Plan& plan :
       {plan_of({with_two_networks(800), with_two_networks(800), plain}), plan_of({with_two_networks(800), plain})}) {
    ASSERT_THAT(warning_codes(plan), ElementsAre("faster-fabric-unused"));
    EXPECT_THAT(plan.warnings(0).at(0).message, HasSubstr("ib (800 Gb/s) does not reach plain;"));
    EXPECT_THAT(rejections(plan, 0, 1),
                testing::Contains(testing::Field(&Rejection::remedy, HasSubstr("connect plain"))));
  }
  EXPECT_THAT(warning_codes(plan_of({with_two_networks(400), plain})), IsEmpty());
  EXPECT_THAT(warning_codes(plan_of({with_two_networks(800), with_two_networks(800)})),
              ElementsAre("nic-across-sockets"));
}

TEST(NetworkChoice, LeadsWithThePortsOfTheLargestSubnet) {
  Machine flat = railed_machine(2);
  for (Nic& nic : flat.nics) roce(nic, {"198.18.0.1/16"});
  roce(add_nic(flat, "storage", 0x11, 0, {0x10}), {"192.0.2.1/24"});
  EXPECT_THAT(rails_of(plan_of({flat})), ElementsAre("rail0+storage", "rail1"));
  EXPECT_THAT(rails_of(plan({flat}, place_pes({flat}, 3), {})), ElementsAre("rail0+storage", "rail1", "rail0+storage"));
  for (Gpu& gpu : flat.gpus) gpu = {.bus = gpu.bus, .numa = 0};
  for (Nic& nic : flat.nics) {
    nic.bridges.clear();
    nic.numa = 0;
  }
  EXPECT_THAT(rails_of(plan_of({flat})), testing::Each(testing::StartsWith("rail")));

  Machine railed = subnet_railed_machine(4, 1);
  roce(add_nic(railed, "storage0", 0x14, 0, {0x10}), {"192.0.2.1/24"});
  roce(add_nic(railed, "storage1", 0x24, 0, {0x20}), {"192.0.2.2/24"});
  EXPECT_THAT(rails_of(plan_of({railed})), testing::Each(testing::StartsWith("rail")));
}

TEST(NetworkChoice, OneMachineWithoutRdmaDoesNotTakeItFromTheOthers) {
  Machine bare = railed_machine(1);
  bare.host = "bare";
  bare.nics.clear();
  const Plan plan = plan_of({railed_machine(1), bare, railed_machine(1)});
  EXPECT_EQ(plan.route(0, 2).via, Via::verbs);
  EXPECT_TRUE(plan.route(1, 0).candidates.at(0).is_tcp());
  ASSERT_THAT(warning_codes(plan), ElementsAre("tcp-fallback"));
  EXPECT_THAT(plan.warnings()[0].message, HasSubstr("bare has no usable RDMA port"));
}

TEST(Candidates, AreOwnNicsThenOneRailThenTcp) {
  const Plan plan = plan_of({subnet_railed_machine(4, 1), subnet_railed_machine(4, 2)});
  const std::vector<Candidate> across = plan.route(0, 7).candidates;
  ASSERT_EQ(across.size(), 3);
  EXPECT_EQ(pair_of(across[0].rails.at(0)), "rail0/3>rail3/3");
  EXPECT_EQ(pair_of(across[1].rails.at(0)), "rail0/3>rail0/3");
  EXPECT_TRUE(across[2].is_tcp());
  EXPECT_EQ(plan.route(1, 5).candidates.size(), 2);
  EXPECT_EQ(plan.rail(7, "rail0", 1).path, PathType::SYS);
}

TEST(Candidates, StayOnOneRailIfAsked) {
  const Plan plan = plan_of({subnet_railed_machine(4, 1), subnet_railed_machine(4, 2)}, {{"CROSS_RAIL", "0"}});
  EXPECT_EQ(first_pair(plan, 0, 7), "rail0/3>rail0/3");
  EXPECT_EQ(first_pair(plan, 6, 1), "rail1/3>rail1/3");
  EXPECT_THAT(warning_codes(plan), IsEmpty());
}

TEST(Candidates, SurviveARailThatIsDownOnOneMachine) {
  Machine lame = subnet_railed_machine(4, 3);
  lame.nics[0].ports[0].active = false;
  const Plan plan = plan_of({subnet_railed_machine(4, 1), subnet_railed_machine(4, 2), lame}, {{"CROSS_RAIL", "0"}});
  EXPECT_EQ(first_pair(plan, 0, 4), "rail0/3>rail0/3");
  EXPECT_EQ(first_pair(plan, 0, 8), "rail1/3>rail1/3");
}

// The NICs of each stripe, as in "a>b".
std::vector<std::string> stripes_of(const Plan& plan, int from, int to) {
  std::vector<std::string> stripes;
  for (const RailPair& pair : plan.route(from, to).rails) stripes.push_back(pair.nic + ">" + pair.peer_nic);
  return stripes;
}

// Each GPU has a switch and a NIC with a function for each of its subnets, numbered from "p0" across the machine.
// Subnet n is 198.18.n.0.
Machine with_planes(int host, const std::vector<std::vector<int>>& subnets, int prefix = 24) {
  Machine box = machine(1);
  box.host = fmt::format("host{}", host);
  for (int gpu = 0; gpu < std::ssize(subnets); ++gpu) {
    const int top = 0x10 * (gpu + 1);
    add_gpu(box, top + 2, 0, {top});
    for (int plane = 0; plane < std::ssize(subnets[gpu]); ++plane) {
      Nic& nic = add_nic(box, fmt::format("p{}", box.nics.size()), top + 3, 0, {top});
      nic.bus = at(top + 3, plane);
      roce(nic, {fmt::format("fe80::{}:{}", host, box.nics.size()),
                 fmt::format("198.18.{}.{}/{}", subnets[gpu][plane], prefix == 31 ? 2 * host : host, prefix)});
    }
  }
  return box;
}

auto rejects(const std::string& what, const std::string& why) {
  return testing::Contains(
      testing::AllOf(testing::Field(&Rejection::what, what), testing::Field(&Rejection::why, HasSubstr(why))));
}

TEST(Stripes, KeepToTheCablesOfATriangle) {
  const std::vector boxes{with_planes(1, {{10, 30, 11, 31}}), with_planes(2, {{20, 10, 21, 11}}),
                          with_planes(3, {{30, 20, 31, 21}})};
  const Plan plan = plan_of(boxes);
  EXPECT_THAT(stripes_of(plan, 0, 1), ElementsAre("p0>p1", "p2>p3"));
  EXPECT_THAT(stripes_of(plan, 1, 2), ElementsAre("p0>p1", "p2>p3"));
  EXPECT_THAT(stripes_of(plan, 2, 0), ElementsAre("p0>p1", "p2>p3"));
  EXPECT_THAT(warning_codes(plan), IsEmpty());
  EXPECT_THAT(rejections(plan, 0, 1), rejects("a stripe over p1 for PE 0", "cabled straight"));

  const Plan two = plan_of({boxes[0], boxes[1]});
  EXPECT_THAT(stripes_of(two, 0, 1), ElementsAre("p0>p1", "p2>p3"));
  EXPECT_THAT(rejections(two, 0, 1), rejects("a stripe over p1 for PE 0", "no idle rail in its subnet"));
}

TEST(Stripes, KeepToTheOneSlowCableOfATriangle) {
  std::vector boxes{with_planes(1, {{10, 30}}), with_planes(2, {{20, 10}}), with_planes(3, {{30, 20}})};
  boxes[0].nics[0].ports[0].gbps = boxes[1].nics[1].ports[0].gbps = 200;
  EXPECT_THAT(stripes_of(plan_of(boxes), 0, 1), ElementsAre("p0>p1"));
}

TEST(Stripes, CrossSubnetsInARingOnlyBetweenMachinesWithNoCable) {
  std::vector<Machine> ring(4);
  for (int host = 0; host < 4; ++host) ring[host] = with_planes(host + 1, {{host, (host + 1) % 4}});
  const Plan plan = plan_of(ring);
  for (int pe = 0; pe < 4; ++pe) EXPECT_THAT(stripes_of(plan, pe, (pe + 1) % 4), ElementsAre("p1>p0"));
  ASSERT_THAT(warning_codes(plan), ElementsAre("cross-subnet"));
  EXPECT_THAT(plan.warnings()[0].message, AllOf(HasSubstr("PE 2 on host3"), HasSubstr("1 more pair")));
}

TEST(Stripes, BorrowTheCableToThePeerBeforeTryingOneThatLeadsElsewhere) {
  const Plan triangle =
      plan_of({with_planes(1, {{10}, {30}}), with_planes(2, {{20}, {10}}), with_planes(3, {{30}, {20}})});
  for (const int from : {0, 1}) {
    for (const int to : {2, 3}) EXPECT_THAT(stripes_of(triangle, from, to), ElementsAre("p0>p1"));
  }
  EXPECT_THAT(warning_codes(triangle), IsEmpty());

  const Plan back_to_back = plan_of({with_planes(1, {{0}, {1}}, 30), with_planes(2, {{0}, {1}}, 30)});
  EXPECT_THAT(stripes_of(back_to_back, 0, 3), ElementsAre("p0>p0"));
  EXPECT_THAT(rejections(back_to_back, 0, 3), rejects("a stripe over p1 for PE 3", "cabled straight"));
}

TEST(Stripes, TakeNeitherALeafOfTwoMachinesNorCopiesOfOneForCables) {
  const Plan leaves = plan_of(
      {with_planes(1, {{0}, {1}}), with_planes(2, {{0}, {1}}), with_planes(3, {{2}, {3}}), with_planes(4, {{2}, {3}})});
  EXPECT_THAT(stripes_of(leaves, 0, 3), ElementsAre("p0>p1"));
  EXPECT_THAT(stripes_of(plan_of(std::vector(2, with_planes(1, {{0}, {1}}, 31))), 0, 3), ElementsAre("p0>p1"));
}

TEST(Stripes, KeepToThePlanesThatBothEndsHave) {
  std::vector boxes{with_planes(1, {{0, 1, 2}, {0, 1, 2}}), with_planes(2, {{0, 1, 2}, {0, 1, 2}})};
  boxes[0].nics[0].ports[0].active = boxes[1].nics[1].ports[0].active = false;
  const Plan plan = plan_of(boxes);
  EXPECT_THAT(stripes_of(plan, 0, 2), ElementsAre("p2>p2"));
  EXPECT_THAT(stripes_of(plan, 1, 3), ElementsAre("p3>p3", "p4>p4", "p5>p5"));
}

TEST(Stripes, TakeAllRailsOfARoutedFabric) {
  for (const int prefix : {24, 31}) {
    const Plan plan = plan_of({with_planes(1, {{0, 1}, {2, 3}}, prefix), with_planes(2, {{0, 1}, {2, 3}}, prefix)});
    EXPECT_THAT(stripes_of(plan, 0, 2), ElementsAre("p0>p0", "p1>p1"));
    EXPECT_THAT(stripes_of(plan, 0, 3), ElementsAre("p0>p2", "p1>p3"));
  }
}

TEST(Stripes, DoNotGiveUpRoutedRailsForASharedSideNetwork) {
  const auto expect_both = [](const std::vector<Machine>& boxes, int to, const std::string& side, const char* rail) {
    const Plan plan = plan_of(boxes);
    EXPECT_THAT(stripes_of(plan, 0, to), ElementsAre(side, rail));
    EXPECT_THAT(warning_codes(plan), testing::Contains("cross-subnet"));
  };
  expect_both({with_planes(1, {{0, 9}, {1, 9}}), with_planes(2, {{0, 9}, {1, 9}})}, 3, "p1>p3", "p0>p2");

  std::vector slow{with_planes(1, {{1, 9}}), with_planes(2, {{2, 9}})};
  for (Machine& box : slow) box.nics[1].ports[0].gbps = 200;
  expect_both(slow, 1, "p1>p1", "p0>p0");

  std::vector links{with_planes(1, {{0, 9}}, 31), with_planes(2, {{0, 9}}, 31)};
  for (int host = 0; host < 2; ++host) roce(links[host].nics[1], {fmt::format("192.0.2.{}/24", host + 1)});
  expect_both(links, 1, "p1>p1", "p0>p0");
}

TEST(Borrowing, TakesAllThePlanesOfTheNic) {
  const std::vector<std::vector<int>> subnets{{0, 1, 2}, {3, 4, 5}};
  std::vector boxes{with_planes(1, subnets), with_planes(2, subnets)};
  const Environment confined{{"CROSS_RAIL", "0"}};
  EXPECT_THAT(stripes_of(plan_of(boxes, confined), 0, 3), ElementsAre("p0>p0", "p1>p1", "p2>p2"));
  EXPECT_EQ(plan_of(boxes).route(0, 3).candidates.at(1).rails.size(), 3);
  EXPECT_EQ(plan_of(boxes, confined).candidate_paths(3, 0).at(2).stripe, 2);
  boxes[1].nics[1].ports[0].active = false;
  EXPECT_THAT(stripes_of(plan_of(boxes, confined), 0, 3), ElementsAre("p3>p3", "p4>p4", "p5>p5"));
}

TEST(Borrowing, TakesAllThePlanesWhereBothEndsBorrow) {
  const Plan plan = plan_of({with_planes(1, {{0, 1}, {8, 9}}), with_planes(2, {{2, 3}, {8, 9}})});
  const std::vector<RailPair> rails = plan.route(0, 2).candidates.at(1).rails;
  ASSERT_EQ(rails.size(), 2);
  EXPECT_EQ(pair_of(rails[0]), "p2/3>p2/3");
  EXPECT_EQ(pair_of(rails[1]), "p3/3>p3/3");
}

TEST(Borrowing, FindsAPortWhosePrefixLengthDiffers) {
  const std::vector boxes{with_planes(1, {{0}, {1}}), with_planes(2, {{0}, {1}}, 25)};
  EXPECT_THAT(stripes_of(plan_of(boxes, {{"CROSS_RAIL", "0"}}), 0, 3), ElementsAre("p0>p0"));
}

Plan isolated(const std::vector<Machine>& boxes, Environment settings = {}) {
  settings["ISOLATED_RAILS"] = "1";
  return plan_of(boxes, settings);
}

Machine with_link_subnets(int host) { return with_planes(host, {{0, 1}, {2, 3}}, 31); }

TEST(IsolatedRails, JoinOnlyPortsOfOneRailWhateverTheirSubnets) {
  const Plan plan = isolated({with_link_subnets(1), with_link_subnets(2)});
  EXPECT_THAT(stripes_of(plan, 1, 3), ElementsAre("p2>p2", "p3>p3"));
  EXPECT_THAT(stripes_of(plan, 0, 3), ElementsAre("p0>p0", "p1>p1"));
  EXPECT_THAT(warning_codes(plan), IsEmpty());
  for (const CandidatePath& path : plan.candidate_paths(0, 3)) EXPECT_EQ(path.own.nic, path.peer.nic);
  EXPECT_THAT(rejections(plan, 0, 3), rejects("each end's main rail", "rails 0 and 2 of their machines"));
  EXPECT_THAT(stripes_of(isolated({railed_machine(2), railed_machine(2)}), 1, 2), ElementsAre("rail1>rail1"));
}

TEST(IsolatedRails, KeepTheirNumbersPastAPortThatIsDownOrMissing) {
  std::vector boxes{with_link_subnets(1), with_link_subnets(2), with_link_subnets(3)};
  boxes[0].nics[0].ports[0].active = false;
  boxes[1].nics.erase(boxes[1].nics.begin() + 1);
  const Plan plan = isolated(boxes);
  for (int from = 0; from < 4; ++from) {
    for (const int to : {4, 5}) {
      ASSERT_EQ(plan.route(from, to).via, Via::verbs);
      for (const RailPair& pair : plan.route(from, to).rails) EXPECT_EQ(pair.nic, pair.peer_nic);
    }
  }
  EXPECT_THAT(stripes_of(plan, 1, 3), ElementsAre("p2>p2", "p3>p3"));
}

TEST(IsolatedRails, AreCountedInPciOrderOnUnlikeMachines) {
  Machine other = with_link_subnets(2);
  for (Nic& nic : other.nics) ++nic.bus->bus;
  roce(add_nic(other, "mgmt", 0x01, 0, {}, 25), {"192.0.2.1/24"});
  EXPECT_THAT(stripes_of(isolated({with_link_subnets(1), other}), 1, 3), ElementsAre("p2>p2", "p3>p3"));
  other.nics[0].ports[0].active = false;
  EXPECT_THAT(stripes_of(isolated({with_link_subnets(1), other}), 1, 3), ElementsAre("p2>p2", "p3>p3"));
}

TEST(IsolatedRails, AreNamedWhereTheOtherSettingsFail) {
  const std::vector boxes{with_link_subnets(1), with_link_subnets(2)};
  EXPECT_THAT(plan_of(boxes).warnings().at(0).message, HasSubstr("RAILYARD_ISOLATED_RAILS=1"));
  const Plan confined = plan_of(boxes, {{"CROSS_RAIL", "0"}});
  ASSERT_THAT(warning_codes(confined), ElementsAre("tcp-fallback"));
  EXPECT_THAT(confined.warnings()[0].message, HasSubstr("RAILYARD_ISOLATED_RAILS=1"));
  EXPECT_THAT([&] { plan_of(boxes, {{"CROSS_RAIL", "0"}, {"TRANSPORTS", "p2p,verbs"}}).route(0, 2); },
              fails(ErrorKind::system, "RAILYARD_ISOLATED_RAILS=1"));
}

TEST(IsolatedRails, RefuseAMapThatJoinsTwoRails) {
  const Plan plan = isolated({with_link_subnets(1), with_link_subnets(2)}, {{"NIC_MAP", "0=p0,1=p2"}});
  EXPECT_THAT(stripes_of(plan, 1, 3), ElementsAre("p2>p2"));
  EXPECT_THAT([&] { plan.route(0, 3); }, fails(ErrorKind::usage, "different rails, and RAILYARD_ISOLATED_RAILS is 1"));
}

TEST(Routes, OnOneMachineFollowTheLevelAndTheDriver) {
  Machine box = railed_machine(4, "intel");
  link(box, 0, 1);
  link(box, 2, 3);
  box.gpus[3].no_peer_access = {box.gpus[2].bus};
  const Plan plan = plan_of({box});
  EXPECT_EQ(plan.route(0, 0).via, Via::self);
  EXPECT_EQ(plan.route(0, 1).path, PathType::NVL);
  EXPECT_EQ(first_pair(plan, 0, 2), "rail0>rail2");
  EXPECT_EQ(plan.route(0, 2).path, PathType::NET);
  EXPECT_EQ(first_pair(plan, 2, 3), "rail2>rail3");
  EXPECT_EQ(plan_of({box}, {{"P2P_LEVEL", "SYS"}}).route(0, 2).path, PathType::SYS);
  EXPECT_EQ(first_pair(plan_of({box}, {{"P2P_DISABLE", "2"}})), "rail0>rail1");
}

TEST(Routes, TakeTheNetworkWhereItIsWiderOnlyIfAsked) {
  Machine box = railed_machine(2);
  for (Gpu& gpu : box.gpus) gpu.pcie = PcieLink{16, 16};  // 24 GB/s, against 16 between the CPUs.
  const Environment intra{{"NET_DISABLE_INTRA", "0"}};
  EXPECT_EQ(first_pair(plan_of({box})), "p2p");
  EXPECT_EQ(first_pair(plan_of({box}, intra)), "rail0>rail1");
  box.nics[1].ports[0].gbps = box.nics[0].ports[0].gbps = 128;
  EXPECT_EQ(first_pair(plan_of({box}, intra)), "p2p");
  box.nics[1].ports[0].gbps = box.nics[0].ports[0].gbps = 400;
  box.nics[1].bridges.clear();
  EXPECT_EQ(first_pair(plan_of({box}, intra)), "p2p");
}

TEST(Routes, KeepToTheAllowedTransports) {
  const Machine box = railed_machine(2);
  EXPECT_EQ(first_pair(plan_of({box}, {{"TRANSPORTS", "verbs"}})), "rail0>rail1");
  EXPECT_EQ(first_pair(plan_of({box}, {{"TRANSPORTS", "fabric"}})), "fabric");
  EXPECT_THAT(
      [&] { plan_of({box, box}, {{"TRANSPORTS", "p2p"}}).route(0, 2); },
      fails(ErrorKind::system, "box \\(machine 0\\) has no route to PE 2 on box \\(machine 1\\).*RAILYARD_TRANSPORTS"));
}

TEST(Routes, JoinPesWithoutGpusAndCopiesOfOneMachine) {
  Machine box = with_addresses({"192.0.2.1/24"});
  box.gpus.clear();
  const Plan plan = railyard::plan({box, box}, {{0}, {1}, {0}}, {});
  EXPECT_EQ(plan.route(0, 2).via, Via::p2p);
  EXPECT_TRUE(plan.has_p2p_atomics(0, 2));
  EXPECT_EQ(first_pair(plan), "rail0/1>rail0/1");
  EXPECT_FALSE(plan.has_p2p_atomics(0, 1));
  EXPECT_EQ(plan.network_route(0, 0).via, Via::verbs);
  EXPECT_EQ(plan.network_route(0, 2).via, Via::verbs);
  box.nics.clear();
  EXPECT_THAT(warning_codes(railyard::plan({box}, {{0}, {0}}, {})), IsEmpty());
}

TEST(Routes, CarryAtomicsOverGpuLinksButNotOverPcie) {
  for (const GpuLinkType type : {GpuLinkType::xgmi, GpuLinkType::nvlink}) {
    Machine box = railed_machine(4);
    link(box, 0, 1, 1, type);
    link(box, 1, 2, 1, type);
    const Plan plan = railyard::plan({box}, place_pes({box}, 5), {});
    EXPECT_TRUE(plan.has_p2p_atomics(0, 1));
    EXPECT_EQ(plan.has_p2p_atomics(0, 2), type == GpuLinkType::xgmi);
    EXPECT_FALSE(plan.has_p2p_atomics(0, 3));
    EXPECT_TRUE(plan.has_p2p_atomics(0, 4));
    EXPECT_EQ(plan.route(0, 4).path, PathType::LOC);
  }
}

TEST(Plans, RefuseWhatDoesNotExist) {
  const Machine box = railed_machine(1);
  EXPECT_THAT([&] { plan({box}, {{.gpu = at(0x99)}}, {}); },
              fails(ErrorKind::usage, "0000:99:00.0, which box does not have"));
  EXPECT_THAT([&] { plan({box}, {{.machine = 1}}, {}); }, fails(ErrorKind::usage, "machine 1"));
  EXPECT_THAT([&] { plan_of({box}).route(0, 1); }, fails(ErrorKind::usage, "no PE 1"));
}

TEST(Warnings, SayAThingOnceForAllMachines) {
  Machine box = railed_machine(4);
  box.nics[0].ports[0].active = false;
  const Plan plan = plan_of(std::vector(5, box));
  ASSERT_THAT(warning_codes(plan), ElementsAre("port-unusable", "nic-shared"));
  EXPECT_THAT(plan.warnings()[0].message, HasSubstr("4 more machines"));
  EXPECT_THAT(plan.warnings(3), IsEmpty());
}

TEST(Warnings, TakeTheIdlePortOfACabledCardForASpareWhereSharesAreEven) {
  Machine box = machine();
  for (int bus = 1; bus <= 4; ++bus) add_gpu(box, bus);
  add_nic(box, "a", 0x20);
  add_nic(box, "b", 0x30);
  box.nics[0].ports.push_back({2, false, LinkLayer::infiniband, 10});
  EXPECT_THAT(warning_codes(plan_of({box})), IsEmpty());
  box.gpus.pop_back();
  EXPECT_THAT(warning_codes(plan_of({box})), testing::Contains("port-unusable"));
}

TEST(Warnings, NameACardThatIsDownEvenWhereSharesAreEven) {
  Machine box = machine();
  for (int bus = 1; bus <= 2; ++bus) add_gpu(box, bus);
  add_nic(box, "a", 0x20);
  add_nic(box, "b", 0x30, 0, {}, 10).ports[0].active = false;
  ASSERT_THAT(warning_codes(plan_of({box})), ElementsAre("port-unusable"));
  EXPECT_THAT(plan_of({box}).warnings()[0].message, HasSubstr("b is down"));
}

TEST(Warnings, NameASlowNicThatIsBorrowed) {
  std::vector<Machine> boxes(2, railed_machine(2));
  for (int host = 0; host < 2; ++host) {
    for (int i = 0; i < 2; ++i) roce(boxes[host].nics[i], {"fe80::1", fmt::format("198.18.{}.{}/31", i, 2 * host)});
    roce(add_nic(boxes[host], "mgmt", 0x80, 0, {}, 25), {fmt::format("192.0.2.{}/24", host + 1)});
  }
  const Plan confined = plan_of(boxes, {{"CROSS_RAIL", "0"}});
  ASSERT_THAT(warning_codes(confined), ElementsAre("slow-nic-borrowed"));
  EXPECT_THAT(confined.warnings(3).at(0).message, HasSubstr("mgmt (25 Gb/s), not through its rail rail1 (400 Gb/s)"));
  EXPECT_THAT(confined.warnings(3).at(0).message, HasSubstr("RAILYARD_ISOLATED_RAILS=1"));
  EXPECT_THAT(warning_codes(plan_of(boxes)), ElementsAre("cross-subnet"));
}

TEST(Warnings, NameAnExclusionThatMatchesNothing) {
  const Plan plan = plan_of({railed_machine(2)}, {{"NICS", "^rai"}});
  ASSERT_THAT(warning_codes(plan), ElementsAre("exclusion-unmatched"));
  EXPECT_THAT(plan.warnings()[0].message, HasSubstr("write rai* "));
  EXPECT_THAT(warning_codes(plan_of({railed_machine(2), railed_machine(4)}, {{"NICS", "^rail3"}})),
              testing::Not(testing::Contains("exclusion-unmatched")));
}

// Every remedy that is a setting must really change the route.
TEST(Rejections, NameSettingsThatChangeTheRoute) {
  std::vector<Machine> boxes{subnet_railed_machine(4, 1), subnet_railed_machine(4, 2)};
  boxes[0].cpu.vendor = "intel";
  boxes[0].nics[0].bridges.clear();
  link(boxes[0], 0, 1);
  const Plan plan = plan_of(boxes);
  std::set<std::string> tried;
  for (const int to : {1, 2, 7}) {
    for (const Rejection& rejection : rejections(plan, 0, to)) {
      if (!rejection.remedy.starts_with("RAILYARD_")) continue;
      const std::size_t equals = rejection.remedy.find('=');
      const std::string name = rejection.remedy.substr(9, equals - 9);
      const Plan changed = plan_of(boxes, {{name, rejection.remedy.substr(equals + 1)}});
      EXPECT_TRUE(first_pair(changed, 0, to) != first_pair(plan, 0, to) || changed.pe(0).rails[0].gdr)
          << rejection.remedy;
      tried.insert(name);
    }
  }
  EXPECT_THAT(tried, ElementsAre("CROSS_RAIL", "GID_INDEX", "ISOLATED_RAILS", "NET_GDR_LEVEL", "NIC_MAP", "P2P_LEVEL",
                                 "TRANSPORTS"));
}

}  // namespace
}  // namespace railyard::test
