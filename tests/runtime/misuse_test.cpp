// Wrong programs, and right ones in hostile processes: each is named or comes to no harm.

#include "runtime/jobs.hpp"

namespace railyard::test {
namespace {

using testing::HasSubstr;

class Misuse : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!RAILYARD_TESTS_FABRIC && GetParam() == std::string("fabric")) GTEST_SKIP() << "this build has no libfabric";
  }

  /// `setup` is a shell command that each PE's process runs first.
  static Outcome job(const std::string& name, const std::string& setup = ":") {
    const Command pe{"sh", "-c", setup + R"(; exec "$0" "$1")", build_path("tests/runtime_misuse_pe"), name};
    return run(under_run(2, pe), {{"RAILYARD_TRANSPORTS", GetParam()}}, std::chrono::seconds(60));
  }
};

INSTANTIATE_TEST_SUITE_P(, Misuse, testing::Values("p2p", "fabric"));

TEST_P(Misuse, ForkedChildIsRefusedAndTheJobGoesOn) {
  const Outcome outcome = job("calls-after-fork");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out,
              testing::MatchesRegex("(PE 0: [a-z]+: called in a child made by fork[^\n]*\n){4}child of PE 0 of 2\n"));
  EXPECT_THAT(outcome.err, HasSubstr("finalize: does nothing in a child made by fork"));
}

TEST_P(Misuse, ClosedStandardDescriptorsLeadToNoFileOfTheJob) {
  EXPECT_EQ(job("uses-standard-descriptors", "exec <&- >&- 2>&-").status, 0);
}

TEST_P(Misuse, ProfilersSignalsDoNoHarm) {
  const Outcome outcome = job("is-profiled");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_P(Misuse, LowLimitOnFileSizeIsNamed) { expect_named_failure(job("is-profiled", "ulimit -f 1000"), "ulimit -f"); }

TEST_P(Misuse, FreedPagesGoBackToTheSystem) {
  EXPECT_EQ(job("frees-a-large-block").out, "0 pages stay\n0 pages stay\n");
}

TEST_P(Misuse, TwoThreadsInOneTeamAreNamed) {
  expect_named_failure(job("calls-from-two-threads"), "another thread of this PE is in a collective of the same team");
}

TEST_P(Misuse, CollectivesThatDifferAreNamed) {
  for (const char* name :
       {"reduces-by-another-operation", "reduces-another-type", "reduces-into-another-buffer", "reduces-another-width",
        "reduces-another-format", "reduces-another-format-on-a-stream", "scatters-into-its-own-block",
        "scatters-into-its-own-block-on-a-stream", "broadcasts-between-its-own-buffers"}) {
    SCOPED_TRACE(name);
    expect_named_failure(job(name), "operation");
  }
}

TEST_P(Misuse, KernelsPutAfterDeregistrationIsNamed) {
  expect_named_failure(job("puts-after-deregistration"), "still registered");
}

TEST_P(Misuse, KernelsStrideThatWouldWrapIsNamed) {
  expect_named_failure(job("has-a-stride-that-wraps"), "a stride of");
}

}  // namespace
}  // namespace railyard::test
