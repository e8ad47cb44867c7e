#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "support/job.hpp"

namespace railyard::test {
namespace {

class Example : public testing::TestWithParam<std::tuple<std::string, int>> {
 protected:
  void expect_right_results(const Command& command) const {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(split(outcome.out, "\n").size(), pes);
    for (int pe = 0; pe < pes; ++pe) {
      EXPECT_THAT(outcome.out, testing::ContainsRegex(fmt::format("{}: PE {} of {} [^\n]*, 0 wrong\n", name, pe, pes)));
    }
  }

  std::string name = std::get<0>(GetParam());
  int pes = std::get<1>(GetParam());
  Command program{build_path("examples/" + name)};
};

TEST_P(Example, IsRightUnderRailyardRun) { expect_right_results(under_run(pes, program)); }

TEST_P(Example, IsRightAcrossPretendedHosts) {
  if (RAILYARD_TEST_FABRIC == 0) GTEST_SKIP() << "this build has no libfabric";
  for (const char* const placement : {"block", "round-robin"}) {
    expect_right_results(under_run(pes, program, {"--pretend-hosts", pes == 1 ? "1" : "2", "--placement", placement}));
  }
}

TEST_P(Example, IsRightUnderMpirun) {
  if (RAILYARD_TEST_MPI == 0) GTEST_SKIP() << "this build has no MPI";
  expect_right_results(under_mpirun(pes, program));
}

INSTANTIATE_TEST_SUITE_P(
    All, Example, testing::Combine(testing::Values("ring", "ping_pong", "jacobi", "moe"), testing::Values(1, 2, 3, 8)),
    [](const auto& test) { return fmt::format("{}_on_{}", std::get<0>(test.param), std::get<1>(test.param)); });

}  // namespace
}  // namespace railyard::test
