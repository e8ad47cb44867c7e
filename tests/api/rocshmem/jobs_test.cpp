#include "runtime/jobs.hpp"

#include "base/text.hpp"
#include "doubles/fake_job.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

Command roc_scenario(const std::string& name) { return {build_path("tests/rocshmem_scenario"), name}; }

TEST(Rocshmem, OnTheDirectRoute) {
  for (const int pes : {1, 2, 3, 5, 8}) expect_pass(run(under_run(pes, rocshmem_tests())));
  expect_pass(run(under_run(2, rocshmem_tests()), {{"RAILYARD_CHECK", "1"}}));
}

TEST(Rocshmem, OverTcpAndMixedRoutes) {
  if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  expect_pass(run(under_run(2, rocshmem_tests()), {{"RAILYARD_TRANSPORTS", "fabric"}}));
  for (const int pes : {3, 5, 8}) {
    expect_pass(
        run(under_run(pes, rocshmem_tests(), {"--pretend-hosts", "2"}), {{"RAILYARD_TRANSPORTS", "p2p,fabric"}}));
  }
}

TEST(Rocshmem, JoinsByAUniqueId) {
  const Outcome outcome = run(roc_scenario("joins-by-id"), {{"ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME", "=absent,lo"}});
  EXPECT_EQ(outcome.out, "2") << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("this process is PE 1 of 2 already, so it cannot be PE 0 of 1"));
}

TEST(Rocshmem, JoinsByACommunicator) {
  if (!RAILYARD_TESTS_MPI) GTEST_SKIP() << "this build has no MPI";
  const Outcome outcome = run(under_mpirun(3, roc_scenario("joins-by-communicator")));
  EXPECT_THAT(outcome.out, testing::UnorderedElementsAre('2', '1', '2')) << outcome;
}

TEST(Rocshmem, GlobalExitEndsEveryPe) { EXPECT_EQ(run(under_run(3, roc_scenario("exits"))).status, 0); }

TEST(Rocshmem, ItsVariablesAreObeyedUnlessOursAreSet) {
  const Command allocates = roc_scenario("allocates");
  EXPECT_EQ(run(allocates, {{"ROCSHMEM_HEAP_SIZE", "2097152"}, {"ROCSHMEM_MAX_NUM_CONTEXTS", "1"}}).out, "0");
  EXPECT_EQ(run(allocates, {{"ROCSHMEM_HEAP_SIZE", "2097152"}, {"RAILYARD_HEAP_SIZE", "4M"}}).out, "1");
  EXPECT_EQ(run(allocates, {{"ROCSHMEM_HEAP_SIZE", "2M"}, {"ROCSHMEM_DEBUG_LEVEL", " None:noversion"}}).err, "");
  for (const char* name :
       {"ROCSHMEM_HEAP_SIZE", "ROCSHMEM_BACKEND", "ROCSHMEM_DEBUG_LEVEL", "ROCSHMEM_DISABLE_MIXED_IPC",
        "ROCSHMEM_BOOTSTRAP_TIMEOUT", "ROCSHMEM_GDA_TRAFFIC_CLASS", "ROCSHMEM_GDA_NUM_QPS_PER_PE_DEFAULT_CTX"}) {
    EXPECT_THAT(run(allocates, {{name, "big"}}).err, ContainsRegex(name + std::string(".*big")));
  }
  EXPECT_THAT(run(allocates, {{"ROCSHMEM_HCA_LIST", "absent_0"}}).err, HasSubstr("absent_0"));
  const Command own_nics{"sh", "-c", R"(ROCSHMEM_USE_IB_HCA=absent_$RAILYARD_RUN_RANK exec "$0")", allocates[0]};
  EXPECT_THAT(run(under_run(2, own_nics)).err, HasSubstr("of PE 0 names absent_0, which no machine"));
  const Command maps = under_run(2, roc_scenario("maps"));
  EXPECT_EQ(run(maps, {{"ROCSHMEM_BACKEND", "IPC"}, {"ROCSHMEM_DISABLE_MIXED_IPC", "1"}}).out, "11");
  if (RAILYARD_TESTS_FABRIC) {
    EXPECT_EQ(run(maps, {{"ROCSHMEM_DISABLE_MIXED_IPC", "1"}}).out, "00");
  }
}

TEST(Rocshmem, MisuseIsNamedAndEndsTheJob) {
  for (const auto& [name, message] : std::map<std::string, std::string>{
           {"host-context", "rocshmem_ctx_int_p: PE 0: the context has been destroyed"},
           {"host-team", "rocshmem_team_n_pes: PE 0: the team has been destroyed"},
           {"host-signal", "rocshmem_putmem_signal: PE 0: 9 is no signal operation"},
           {"host-root", "rocshmem_broadcastmem_on_stream: PE 0: .*the root is 4"},
           {"kernel-context", "PE 0: .*thread 0 of a kernel's block 0 used a context"},
           {"kernel-team", "PE 0: .*used a team"},
           {"kernel-comparison", "PE 0: .*passed 17 as a comparison"},
           {"kernel-source", "PE 0: .*outside the allocated part .* from rocshmem_malloc"},
           {"host-free", "rocshmem_free: PE 0: the address .* from rocshmem_malloc"},
           {"kernel-destination", "PE 0: .*outside the allocated part of the heap"},
           {"kernel-pe", "PE 0: .*named PE 5, which is not in its context's team"},
           {"kernel-too-early", "call rocshmem_init or nvshmem_init before"}}) {
    const Outcome outcome = run(roc_scenario(name));
    EXPECT_EQ(outcome.status, 1) << name;
    EXPECT_THAT(outcome.err, ContainsRegex(message));
  }
}

TEST(Rocshmem, EachUnitsKernelsAreToldOfTheJob) {
  for (const std::string_view name : split(RAILYARD_TARGETS, " ")) {
    const std::string target(name);
    const Command client{build_path("tests/rocshmem_client_" + target)};
    const Outcome outcome = target == "cpu" ? run(under_run(2, client)) : FakeGpuJob(target).run_real(2, client);
    EXPECT_EQ(outcome.status, 0) << target << outcome;
    if (target == "cpu") continue;
    EXPECT_THAT(outcome.err,
                ContainsRegex("PE 1: .*layout 77, but this library has layout [0-9]+.; compile them again"));
  }
}

}  // namespace
}  // namespace railyard::test
