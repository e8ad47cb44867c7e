// Guards the proxy's speed by counts, which do not depend on the machine's load.

#include <gtest/gtest.h>

#include <regex>

#include "support/process.hpp"

namespace railyard::test {
namespace {

double number_after(const std::string& label, const std::string& text) {
  std::smatch match;
  EXPECT_TRUE(std::regex_search(text, match, std::regex(label + " ([0-9]+)"))) << label << " is not in " << text;
  return std::stod(match.str(1));
}

class ProxyCosts : public testing::TestWithParam<int> {
 protected:
  static Command counting() {
    return {build_path("bin/railyard-bench-proxy-cpu"), "count", std::to_string(GetParam())};
  }
};

INSTANTIATE_TEST_SUITE_P(NeighbouringAndScattered, ProxyCosts, testing::Values(1, 40503));

TEST_P(ProxyCosts, PutsShareDoorbellsAndAllocateNothing) {
  const Outcome outcome = run(counting());
  ASSERT_EQ(outcome.status, 0) << outcome;
  const double puts = number_after("puts", outcome.out);
  EXPECT_GE(puts / number_after("doorbells", outcome.out), 48);
  EXPECT_EQ(puts / number_after("work-requests", outcome.out), GetParam() == 1 ? 32 : 1);
  EXPECT_EQ(number_after("allocations", outcome.out), 0);
}

TEST_P(ProxyCosts, APutTakesAtMostSixtyInstructions) {
  if (!RAILYARD_IS_MEASURED_BUILD) GTEST_SKIP() << "the limit is for an optimised x86-64 build by GCC";
  if (!is_installed("valgrind")) GTEST_SKIP() << "valgrind is not installed";
  const ScratchFolder folder;
  const std::string profile = folder.path() + "/profile";
  Command command{"valgrind", "--tool=callgrind", "--toggle-collect=*ProxyHarness::drain*",
                  "--callgrind-out-file=" + profile};
  for (const std::string& word : counting()) command.push_back(word);
  const Outcome outcome = run(command);
  ASSERT_EQ(outcome.status, 0) << outcome;
  const double each = number_after("totals:", contents_of(profile)) / number_after("puts", outcome.out);
  EXPECT_GT(each, 5) << "callgrind has not found the function";
  EXPECT_LE(each, GetParam() == 1 ? 35 : 60);
}

}  // namespace
}  // namespace railyard::test
