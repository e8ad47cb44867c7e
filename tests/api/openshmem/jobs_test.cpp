#include "runtime/jobs.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

Command program(const std::string& name) { return {build_path("tests/openshmem_scenario"), name}; }

TEST(OpenShmem, OnTheDirectRoute) {
  for (const int pes : {1, 2, 3, 5, 8}) expect_pass(run(under_run(pes, openshmem_tests())));
}

TEST(OpenShmem, OverTcpAndMixedRoutes) {
  if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  expect_pass(run(under_run(2, openshmem_tests()), {{"RAILYARD_TRANSPORTS", "fabric"}}));
  expect_pass(run(under_run(5, openshmem_tests(), {"--pretend-hosts", "2"}), {{"RAILYARD_TRANSPORTS", "p2p,fabric"}}));
}

TEST(OpenShmem, AnOldProgramNeedsNoFinalizeAndMayProfile) {
  const Outcome outcome = run(under_run(2, program("profiles")));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "11");
}

TEST(OpenShmem, GlobalExitEndsEveryPeWithItsOutput) {
  Command command = under_run(3, program("exits-all"));
  const Outcome well = run(command);
  EXPECT_EQ(well.status, 0);
  EXPECT_EQ(well.err, "");
  EXPECT_THAT(well.out, testing::UnorderedElementsAre('0', '1', '1'));
  command.emplace_back();
  for (const auto& [given, status] : std::map<std::string, int>{{"3", 3}, {"-1", 255}, {"256", 1}}) {
    command.back() = given;
    const Outcome badly = run(command);
    EXPECT_EQ(badly.status, status);
    EXPECT_THAT(badly.err, HasSubstr("PE 0 ended the job with status " + given));
  }
}

TEST(OpenShmem, ItsVariablesAreObeyedUnlessOursAreSet) {
  EXPECT_EQ(run(program("allocates"), {{"SHMEM_SYMMETRIC_SIZE", "2m"}}).out, "1");
  EXPECT_EQ(run(program("allocates"), {{"SMA_SYMMETRIC_SIZE", "1.5M"}}).out, "0");
  EXPECT_EQ(run(program("allocates"), {{"SHMEM_SYMMETRIC_SIZE", "1M"}, {"RAILYARD_HEAP_SIZE", "4M"}}).out, "1");
  EXPECT_THAT(run(program(""), {{"SHMEM_SYMMETRIC_SIZE", "big"}}).err, ContainsRegex("SHMEM_SYMMETRIC_SIZE.*big"));
  EXPECT_THAT(run(program(""), {{"SHMEM_VERSION", ""}}).err, HasSubstr("OpenSHMEM 1.5"));
}

TEST(OpenShmem, ComparisonsMeanTheSameUnderOpenMpisHeader) {
  const std::string truths = " 010 101 100 110 001 011";
  EXPECT_EQ(run({build_path("tests/openshmem_compares")}).out, "Railyard" + truths);
  const std::string beside_mpi = run({build_path("tests/openshmem_compares_beside_mpi")}).out;
  if (beside_mpi.starts_with("Railyard")) GTEST_SKIP() << "this build has no MPI with a shmem.h of its own";
  EXPECT_THAT(beside_mpi, testing::EndsWith(truths));
}

TEST(OpenShmem, AnErrorNamesTheCallAndEndsTheJob) {
  for (const auto& [name, message] : std::map<std::string, std::string>{
           {"puts-to-the-stack", "shmem_long_p: PE 0: the destination.* outside the .* from shmem_malloc"},
           {"starts-late", "error: shmem_malloc: called before init; call shmem_init first"},
           {"misaligns", "shmem_int_atomic_add: PE 0: .* not aligned"},
           {"keeps-a-context", "shmem_ctx_long_p: PE 0: the context .* destroyed"},
           {"outlives-its-team", "shmem_ctx_quiet: PE 0: the context .* destroyed"},
           {"has-no-context", "shmem_ctx_long_p: PE 0: the context is SHMEM_CTX_INVALID"},
           {"destroys-the-default", "shmem_ctx_destroy: PE 0: the default context cannot"},
           {"miscompares", "shmem_long_test: PE 0: 6 is no comparison; pass one of SHMEM_CMP_"}}) {
    const Outcome outcome = run(program(name));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, ContainsRegex(message));
  }
}

}  // namespace
}  // namespace railyard::test
