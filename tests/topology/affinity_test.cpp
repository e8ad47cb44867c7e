#include "topology/discover/affinity.hpp"

#include <gmock/gmock.h>

namespace railyard {
namespace {

constexpr auto kResource = AffinityFormat::resource;
constexpr auto kLayout = AffinityFormat::layout;
const char* const kNotBound = "Not bound (i.e., bound to all processors)";

/// Two sockets of two cores; the second threads are CPUs 4 to 7.
Bindings bound_to(const CpuSet& inherited, const CpuSet& current) {
  return {{{{0, 4}, {1, 5}}, {{2, 6}, {3, 7}}}, {0, 1, 2, 3, 4, 5, 6, 7}, inherited, current};
}

TEST(Affinity, NamesOrDrawsEachBoundCore) {
  const Bindings bindings = bound_to({1, 5}, {0, 4, 7});
  const Affinity named = describe_affinity(bindings, {}, kResource);
  EXPECT_EQ(named.launcher, "socket 0[core 1[hwt 0-1]]");
  EXPECT_EQ(named.current, "socket 0[core 0[hwt 0-1]], socket 1[core 3[hwt 1]]");
  EXPECT_EQ(named.exists, "socket 0 has 2 cores, each with 2 hwts; socket 1 has 2 cores, each with 2 hwts");
  const Affinity drawn = describe_affinity(bindings, {}, kLayout);
  EXPECT_EQ(drawn.launcher, "[../BB][../..]");
  EXPECT_EQ(drawn.current, "[BB/..][../.B]");
  EXPECT_EQ(drawn.exists, "[../..][../..]");
}

TEST(Affinity, DescribesUnevenSockets) {
  const Bindings hybrid{{{{0, 1}, {2, 3}, {4}}, {{5}}, {{6, 7}}, {{8}, {9}}}};
  EXPECT_EQ(describe_affinity(hybrid, {}, kResource).exists,
            "socket 0 has 3 cores with (2, 2, 1) hwts; socket 1 has 1 core with 1 hwt; "
            "socket 2 has 1 core with 2 hwts; socket 3 has 2 cores, each with 1 hwt");
}

TEST(Affinity, AllThatIsAllowedIsNoBindingUnlessItIsOneCpu) {
  Bindings bindings = bound_to({0, 1}, {0, 1});
  bindings.available = {0, 1};
  EXPECT_EQ(describe_affinity(bindings, {}, kLayout).launcher, "The launcher did not bind this process");
  EXPECT_EQ(describe_affinity(bindings, {}, kLayout).current, kNotBound);
  bindings.available = bindings.current = {1};
  EXPECT_EQ(describe_affinity(bindings, {}, kLayout).current, "[../B.][../..]");
  bindings.current.clear();
  EXPECT_EQ(describe_affinity(bindings, {}, kLayout).current, kNotBound);
}

TEST(Affinity, BelievesOpenMpisOwnRecord) {
  const auto launcher = [](const Environment& environment) {
    return describe_affinity(bound_to({3}, {3}), environment, kLayout).launcher;
  };
  const auto recorded = [&](const char* cpus) {
    return launcher({{"OMPI_MCA_orte_bound_at_launch", "1"}, {"OMPI_MCA_orte_base_applied_binding", cpus}});
  };
  EXPECT_EQ(launcher({{"OMPI_MCA_orte_launch", "1"}}), "Open MPI did not bind this process");
  EXPECT_EQ(launcher({{"OMPI_MCA_orte_bound_at_launch", "1"}}), "[../..][../B.]");
  EXPECT_EQ(recorded("0,4"), "[BB/..][../..]");
  EXPECT_EQ(recorded("0-7"), kNotBound);
  EXPECT_EQ(recorded(""), kNotBound);
}

TEST(Affinity, IsNeverCutShort) {
  Bindings large{.sockets = {{}}};
  for (int cpu = 0; cpu < 1024; ++cpu) large.sockets[0].push_back({cpu});
  EXPECT_EQ(describe_affinity(large, {}, kLayout).exists.size(), 2049U);
}

TEST(Affinity, NeedsNoTopologyButAKnownFormat) {
  const Affinity none = describe_affinity({}, {}, kResource);
  EXPECT_THAT((std::vector{none.launcher, none.current, none.exists}), testing::Each("Not supported"));
  EXPECT_THROW(affinity(static_cast<AffinityFormat>(7)), Error);
}

}  // namespace
}  // namespace railyard
