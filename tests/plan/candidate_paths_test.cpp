#include <set>

#include "plan/builder.hpp"

namespace railyard::test {
namespace {

using testing::ElementsAre;

std::vector<std::string> names_of(const std::vector<CandidatePath>& paths) {
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const CandidatePath& path : paths) {
    names.push_back(path.is_tcp()
                        ? "tcp"
                        : fmt::format("{} {}/{}>{}/{}", path.stripe, path.own.nic, path.own.gid_index.value_or(-1),
                                      path.peer.nic, path.peer.gid_index.value_or(-1)));
  }
  return names;
}

Machine with_two_addresses(int host) {
  Machine box = railed_machine(1);
  roce(box.nics[0], {fmt::format("192.0.2.{}/24", host), fmt::format("2001:db8::{}/64", host)});
  return box;
}

TEST(CandidatePaths, AnotherGidComesBeforeTcp) {
  EXPECT_THAT(names_of(plan_of({with_two_addresses(1), with_two_addresses(2)}).candidate_paths(0, 1)),
              ElementsAre("0 rail0/1>rail0/1", "0 rail0/3>rail0/3", "tcp"));
}

TEST(CandidatePaths, AForcedChoiceHasNoFallback) {
  EXPECT_THAT(
      names_of(plan_of({with_two_addresses(1), with_two_addresses(2)}, {{"GID_INDEX", "3"}}).candidate_paths(0, 1)),
      ElementsAre("0 rail0/3>rail0/3"));
}

TEST(CandidatePaths, TheFirstSpareSharesNoPortWithTheRail) {
  const std::vector<CandidatePath> paths =
      plan_of({subnet_railed_machine(4, 1), subnet_railed_machine(4, 2)}).candidate_paths(0, 4);
  const CandidatePath& spare = *std::ranges::find(paths, CandidatePath::kSpare, &CandidatePath::stripe);
  EXPECT_EQ(paths[0].own.nic, "rail0");
  EXPECT_EQ(std::pair(spare.own.nic, spare.peer.nic), (std::pair<std::string, std::string>("rail1", "rail1")));
}

TEST(CandidatePaths, TheTargetsDriverSaysWhetherTheSenderFlushes) {
  const auto paths_between = [](const Environment& settings) {
    std::vector machines(2, railed_machine(1));
    for (Machine& box : machines) box.gpus[0].arch = "sm_90";
    std::vector<PePlace> pes = place_pes(machines);
    pes[0].orders_rdma_writes = true;
    pes[1].orders_rdma_writes = false;
    const Plan made = plan(machines, pes, settings_of(settings));
    return std::pair(made.candidate_paths(0, 1).front(), made.candidate_paths(1, 0).front());
  };
  const auto [to_weak, to_ordered] = paths_between({});
  EXPECT_TRUE(to_weak.flush_peer);
  EXPECT_FALSE(to_ordered.flush_peer);
  EXPECT_TRUE(to_weak.flush_after_get) << "a get's completion takes another path than its data";

  EXPECT_TRUE(paths_between({{"NET_FORCE_FLUSH", "1"}}).second.flush_peer);
  const CandidatePath unflushed = paths_between({{"NET_FORCE_FLUSH", "0"}}).first;
  EXPECT_FALSE(unflushed.flush_peer || unflushed.flush_after_get);
  EXPECT_FALSE(paths_between({{"NET_GDR_LEVEL", "LOC"}}).first.flush_peer);
}

TEST(CandidatePaths, AGpuThatTheMachineDoesNotListIsNotTakenForHostMemory) {
  const std::vector<PePlace> pes{
      {.unlisted_gpu = at(0xe0)}, {.unlisted_gpu = at(0xe0)}, {.unlisted_gpu = at(0xe1)}, {.gpu = at(0x12)}};
  const Plan made = plan({railed_machine(1)}, pes, {});
  EXPECT_THAT(made.route(0, 2).why, testing::HasSubstr("their GPUs are missing from the topology"));
  EXPECT_THAT(made.route(0, 3).why, testing::HasSubstr("the GPU of one is missing from the topology"));
  EXPECT_TRUE(made.has_p2p_atomics(0, 1));
  EXPECT_FALSE(made.has_p2p_atomics(0, 2));
  EXPECT_TRUE(made.candidate_paths(3, 0).front().flush_peer);
}

TEST(CandidatePaths, BondsAndRoutedNetworksGetSeveralQueuePairs) {
  Machine bonded = subnet_railed_machine(2, 1);
  const auto stripes = [&](int to, const Environment& settings = {}) {
    return std::ranges::max(plan_of({bonded, subnet_railed_machine(2, 2)}, settings).candidate_paths(0, to), {},
                            &CandidatePath::stripe)
               .stripe +
           1;
  };
  EXPECT_EQ(stripes(2), 1);
  EXPECT_EQ(stripes(3), 4);
  EXPECT_EQ(stripes(3, {{"QPS_PER_RAIL", "2"}}), 2);
  bonded.nics[0].ports[0].bond = {"eth0", "eth1"};
  EXPECT_EQ(stripes(2), 4);
}

TEST(CandidatePaths, BothEndsHaveTheSameList) {
  const Plan plan = plan_of({subnet_railed_machine(4, 1), subnet_railed_machine(2, 2)});
  for (int from = 0; from < plan.pe_count(); ++from) {
    for (int to = 0; to < from; ++to) {
      std::vector<CandidatePath> back = plan.candidate_paths(to, from);
      for (CandidatePath& path : back) std::swap(path.own, path.peer);
      EXPECT_EQ(names_of(plan.candidate_paths(from, to)), names_of(back));
    }
  }
}

TEST(CandidatePaths, ALargeJobProbesEachPairOfMachinesAndEachPairOfRails) {
  constexpr int kMachines = 40;
  const Plan plan = plan_of(std::vector(kMachines, railed_machine(4)));
  std::set<std::pair<int, int>> machines;
  for (int from = 0; from < plan.pe_count(); ++from) {
    std::set<int> rails;
    int probes = 0;
    for (int to = 0; to < plan.pe_count(); ++to) {
      ASSERT_EQ(plan.probes_at_init(from, to), plan.probes_at_init(to, from));
      if (from / 4 == to / 4 || !plan.probes_at_init(from, to)) continue;
      machines.emplace(from / 4, to / 4);
      rails.insert(to % 4);
      ++probes;
    }
    EXPECT_EQ(rails.size(), 4U);
    EXPECT_LE(probes, kMachines / 4 + 2 * 4);
  }
  EXPECT_EQ(machines.size(), kMachines * (kMachines - 1));
}

}  // namespace
}  // namespace railyard::test
