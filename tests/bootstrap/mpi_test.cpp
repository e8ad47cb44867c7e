#include <gmock/gmock.h>

#include <filesystem>

#include "support/job.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string pe() { return build_path("lib/bootstrap_pe"); }
std::string mpi_pe() { return build_path("lib/bootstrap_mpi_pe"); }

void expect_failure(const Command& command, const std::string& message, const Variables& variables = {}) {
  const Outcome outcome = run(command, variables, std::chrono::seconds(60));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr(message));
}

TEST(MpiBootstrap, StartsAndEndsMpiForAProgramThatDoesNot) {
  const Outcome outcome = run(under_mpirun(3, {pe()}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("round 0: PE 0 of 3"), HasSubstr("round 1: PE 2 of 3")));
}

TEST(MpiBootstrap, UsesTheProgramsCommunicatorAndLeavesMpiRunning) {
  const Outcome outcome = run(under_mpirun(5, {mpi_pe()}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("rank 4 is PE 0 of 3"), HasSubstr("rank 1 is PE 1 of 2")));
}

TEST(MpiBootstrap, NamesThePeThatEndsTheJob) {
  expect_failure(under_mpirun(2, {pe(), "abort"}), "PE 1 failed: the disk is full");
  expect_failure(under_mpirun(2, {pe(), "exit"}), "PE 1 exited without calling finalize");
  expect_failure(under_mpirun(2, {pe(), "drop"}), "PE 1 left the job without calling finalize");
  expect_failure(under_mpirun(2, {pe(), "leave"}), "PE 1 is in finalize");
}

TEST(MpiBootstrap, TimesOut) {
  expect_failure(under_mpirun(2, {pe(), "stall"}), "PE 0 waited 2 s", {{"RAILYARD_TIMEOUT", "2"}});
}

TEST(MpiBootstrap, RefusesCallsOutsideMpisLifetime) {
  expect_failure({mpi_pe(), "too-early"}, "before MPI_Init");
  expect_failure(under_mpirun(2, {mpi_pe(), "wrong-order"}), "called MPI_Finalize before railyard::finalize");
}

TEST(MpiBootstrap, RefusesAProgramOfAnotherMpi) {
  const Variables other_mpi{{"LD_PRELOAD", RAILYARD_OTHER_MPI}, {"ASAN_OPTIONS", "verify_asan_link_order=0"}};
  expect_failure({mpi_pe(), "too-early"}, "but Railyard was built with", other_mpi);
  expect_failure({"env", "MPI_LOCALNRANKS=2", pe()}, "the program's MPI is", other_mpi);
}

TEST(MpiBootstrap, IsNotForcedOnALauncherThatItDoesNotKnow) {
  expect_failure({"env", "RANK=0", "WORLD_SIZE=2", "RAILYARD_BOOTSTRAP=mpi", pe()},
                 "WORLD_SIZE is 2, but MPI sees one process",
                 {{"OMPI_MCA_ess_singleton_isolated", "1"}, {"OMPI_MCA_pml", "ob1"}, {"OMPI_MCA_btl", "self"}});
}

TEST(MpiBootstrap, IsNeededOnlyUnderMpirun) {
  EXPECT_THAT(run({"ldd", pe(), tool()}).out,
              AllOf(HasSubstr("libc.so"), Not(testing::ContainsRegex("libmpi|libpmix"))));
  const ScratchFolder folder;
  const std::string copy = folder.path() + "/pe";
  std::filesystem::copy(pe(), copy);
  EXPECT_EQ(run({copy}).status, 0);
  expect_failure({copy}, "build Railyard where MPI is installed", {{"OMPI_COMM_WORLD_SIZE", "2"}});
}

}  // namespace
}  // namespace railyard::test
