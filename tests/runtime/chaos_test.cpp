// Under RAILYARD_CHAOS, right programs stay right and wrong ones show.

#include <gmock/gmock.h>

#include "runtime/jobs.hpp"

namespace railyard::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Route {
  std::string name;
  int pes;
  Command options;
  Variables variables;
};

const Route kDirect{"direct", 3};
const Route kProxy{"proxy", 2, {}, {{"RAILYARD_TRANSPORTS", "fabric"}, {"RAILYARD_QUEUE_DEPTH", "64"}}};
const Route kMixedRoutes{"mixed", 5, {"--pretend-hosts", "2"}, {{"RAILYARD_TRANSPORTS", "p2p,fabric"}}};

void PrintTo(const Route& route, std::ostream* stream) { *stream << route.name; }

class Chaos : public testing::TestWithParam<std::tuple<Route, int>> {
 protected:
  void SetUp() override {
    if (!RAILYARD_TESTS_FABRIC && route_.name != kDirect.name) GTEST_SKIP() << "this build has no libfabric";
  }

  Outcome job(const Command& program) const {
    Variables variables = route_.variables;
    variables["RAILYARD_CHAOS"] = std::to_string(std::get<1>(GetParam()));
    return run(under_run(route_.pes, program, route_.options), variables);
  }

  Outcome job_without_warning(const Command& program) const {
    Outcome outcome = job(program);
    EXPECT_THAT(outcome.err, Not(HasSubstr("RAILYARD_CHAOS")));
    return outcome;
  }

  const Route route_ = std::get<0>(GetParam());
};

TEST_P(Chaos, TheDeviceTestsPass) {
  expect_pass(job_without_warning(pe_tests("-HostTransfer.*:Random*:Teams.*:Collectives.FromTheHost")));
}

TEST_P(Chaos, TheRocshmemTestsPass) { expect_pass(job_without_warning(rocshmem_tests())); }

TEST_P(Chaos, TheExamplesAreRight) {
  if (!RAILYARD_TESTS_EXAMPLES) GTEST_SKIP() << "this build has no examples";
  expect_right_examples([this](const Command& example) { return job_without_warning(example); });
}

TEST_P(Chaos, AFlagWithNoFenceOvertakesItsData) {
  for (const char* const name : {"forgets-a-fence", "forgets-a-fence-after-a-large-put"}) {
    const Outcome outcome = job(scenario(name));
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("stale")) << name;
  }
}

TEST_P(Chaos, AKernelsFaultIsStillNamed) {
  EXPECT_THAT(job(scenario("kernel-names-no-pe-while-the-host-waits")).err,
              HasSubstr("thread 0 of a kernel's block 0 named PE 99"));
}

std::string route_and_seed(const testing::TestParamInfo<Chaos::ParamType>& test) {
  return std::get<0>(test.param).name + "_" + std::to_string(std::get<1>(test.param));
}

const auto kRoutes = testing::Values(kDirect, kProxy, kMixedRoutes);
INSTANTIATE_TEST_SUITE_P(All, Chaos, testing::Combine(kRoutes, testing::Range(1, 4)), route_and_seed);
INSTANTIATE_TEST_SUITE_P(Soak, Chaos, testing::Combine(kRoutes, testing::Range(4, 12)), route_and_seed);

TEST(Lockstep, LanesThatWaitForEachOthersLockGetAWarning) {
  const Outcome outcome = run(scenario("lanes-share-a-lock"), {{"RAILYARD_CHAOS", "1"}});
  EXPECT_EQ(outcome.out, "64") << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("as on AMD GPUs, that is a deadlock"));
}

TEST(Lockstep, LanesInDifferentBranchesDoNotWaitTogether) {
  const Outcome outcome = run(scenario("branches-share-a-wait"), {{"RAILYARD_CHAOS", "1"}});
  EXPECT_EQ(outcome.out, "1") << outcome;
  EXPECT_THAT(outcome.err, Not(HasSubstr("RAILYARD_CHAOS")));
}

}  // namespace
}  // namespace railyard::test
