#include <gtest/gtest.h>

#include "support/job.hpp"

namespace railyard::test {
namespace {

void expect_to_pass(const Command& command, const Variables& variables = {}) {
  const Outcome outcome = run(command, variables);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "passed\n") << outcome;
}

Command program() { return {build_path("tests/c_api_pe_cpu")}; }

TEST(CApi, WorksAloneAfterAnInitById) { expect_to_pass({program()[0], "by-id"}); }
TEST(CApi, WorksOnOneMachine) { expect_to_pass(under_run(3, program())); }

TEST(CApi, WorksOverTcp) {
  if (RAILYARD_TESTS_FABRIC == 0) GTEST_SKIP() << "this build has no libfabric";
  expect_to_pass(under_run(3, program(), {"--pretend-hosts", "3"}),
                 {{"RAILYARD_TRANSPORTS", "p2p,fabric"}, {"RAILYARD_IFACE", "lo"}});
}

}  // namespace
}  // namespace railyard::test
