// Open MPI's mpirun is the PMIx server here.

#include <gmock/gmock.h>

#include <filesystem>

#include "support/job.hpp"
#include "support/namespaces.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string pe() { return build_path("lib/bootstrap_pe"); }

/// Trades mpirun's variables for srun's. Sockets alone would find no machine of that name.
Command as_if_by_srun(const std::string& script) {
  return {
      "bash", "-c",
      R"(export SLURM_PROCID=$PMIX_RANK SLURM_STEP_NUM_TASKS=$OMPI_COMM_WORLD_SIZE SLURM_JOB_ID=$PPID SLURM_STEP_ID=0
             export SLURM_STEP_NODELIST='['; unset "${!OMPI_@}"; )" +
          script,
      pe()};
}

class Pmix : public testing::Test {
 protected:
  void SetUp() override {
    if (run({"sh", "-c", "mpirun --version | grep -q 'Open MPI'"}).status != 0)
      GTEST_SKIP() << "Open MPI's mpirun is not installed";
  }

  static Outcome expect_job_of_three(const Command& command, const Variables& variables = {}) {
    Outcome outcome = run(command, variables, std::chrono::seconds(60));
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("round 0: PE 0 of 3"), HasSubstr("round 1: PE 2 of 3")));
    return outcome;
  }

  static void expect_error(const Command& command, const std::string& message, const Variables& variables = {}) {
    const Outcome outcome = run(command, variables, std::chrono::seconds(60));
    EXPECT_NE(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }

  const Variables forced_{{"RAILYARD_BOOTSTRAP", "pmix"}};
};

TEST_F(Pmix, IsPreferredUnderSrun) {
  EXPECT_EQ(expect_job_of_three(under_mpirun(3, as_if_by_srun("exec $0"))).err, "");
  expect_error(under_mpirun(3, as_if_by_srun("RAILYARD_BOOTSTRAP=socket $0")), "SLURM_STEP_NODELIST is '['");
}

TEST_F(Pmix, GivesWayToSocketsWhereItsServerIsOutOfReach) {
  const std::string cut_off = R"(unset "${!PMIX_SERVER_@}"; SLURM_STEP_NUM_NODES=1 $0)";
  expect_job_of_three(under_mpirun(3, as_if_by_srun(cut_off)));
  expect_error(under_mpirun(3, as_if_by_srun(cut_off)), "cannot use its launcher's PMIx server: PMIx_Init failed",
               forced_);
}

TEST_F(Pmix, APeThatAloneCannotReachItsServerSaysSo) {
  const std::string script = R"sh(((PMIX_RANK == 0)) && exec sleep 60; unset "${!PMIX_SERVER_@}"
      SLURM_STEP_NUM_NODES=1 RAILYARD_TIMEOUT=1 $0)sh";
  expect_error(under_mpirun(2, as_if_by_srun(script)), "took that way only because: PE 1");
}

TEST_F(Pmix, TakesThePlaceOfAMissingMpiPlugin) {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  const std::string copy = folder.path() + "/pe";
  fs::copy(pe(), copy);
  expect_error(under_mpirun(1, {copy}), "build Railyard where PMIx is installed", forced_);
  for (const fs::directory_entry& file : fs::directory_iterator(build_path("lib"))) {
    if (file.path().filename().string().starts_with("librailyard-pmix-")) fs::copy(file, folder.path());
  }
  expect_job_of_three(under_mpirun(3, {copy}));
}

TEST_F(Pmix, JoinsTwoMachinesWithASecretOfItsOwn) {
  if (!why_no_namespaces().empty()) GTEST_SKIP() << why_no_namespaces();
  const std::string script = R"(
    printf '%s\n' '#!/bin/sh' 'node=$1; shift' \
      'exec ip netns exec $node unshare --uts sh -c "echo $node >/proc/sys/kernel/hostname; $*"' >/run/rsh
    chmod +x /run/rsh
    on node1 TMPDIR=/run RAILYARD_SECRET= OMPI_MCA_plm_rsh_agent=/run/rsh "$@")";
  Command job = under_mpirun(3, {"--host", "node2:2,node1:1", "-x", "RAILYARD_BOOTSTRAP", pe()});
  std::erase(job, "OMPI_MCA_oob_tcp_if_include=lo");
  EXPECT_THAT(expect_job_of_three(on_two_machines(script, job), forced_).err, testing::Not(HasSubstr("secret")));
}

TEST_F(Pmix, NamesWhatWentWrong) {
  expect_error(under_mpirun(2, {pe(), "abort"}), "PE 1 failed: the disk is full", forced_);
  expect_error(under_mpirun(2, as_if_by_srun("RAILYARD_ROOT=a:99999 $0")), "PE 0 failed: RAILYARD_ROOT is 'a:99999'");
  expect_error(under_mpirun(2, as_if_by_srun("((PMIX_RANK == 0)) || exec sleep 60; RAILYARD_TIMEOUT=2 $0")),
               "waited 2 s in init for the others to reach PMIx");
}

TEST_F(Pmix, AJobThatOnePeEndsWithZeroIsNoCrashToTheLauncher) {
  const Outcome outcome = run(under_mpirun(3, {pe(), "end-well"}), forced_);
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(Pmix, LetsTheProgramStartMpiAfterwards) {
  if (!RAILYARD_TEST_MPI) GTEST_SKIP() << "this build lacks MPI";
  const Outcome outcome = run(under_mpirun(2, {build_path("lib/bootstrap_mpi_pe"), "after-pmix"}));
  EXPECT_EQ(outcome.status, 0) << outcome;
}

}  // namespace
}  // namespace railyard::test
