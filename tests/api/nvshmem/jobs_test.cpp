#include "runtime/jobs.hpp"

#include "base/text.hpp"
#include "doubles/fake_job.hpp"

namespace railyard::test {
namespace {

using testing::ContainsRegex;

Command nvshmem_tests() { return {build_path("tests/nvshmem_pe")}; }

Command nvshmem_scenario(const std::string& name) {
  return {nvshmem_tests()[0], "--gtest_also_run_disabled_tests", "--gtest_filter=*Scenario." + name};
}

TEST(Nvshmem, OnTheDirectRoute) {
  for (const int pes : {1, 2, 5}) expect_pass(run(under_run(pes, nvshmem_tests())));
  expect_pass(run(under_run(2, nvshmem_tests()), {{"RAILYARD_CHECK", "1"}}));
  expect_pass(run(under_run(3, nvshmem_tests()), {{"RAILYARD_CHAOS", "1"}}));
}

TEST(Nvshmem, OverMixedRoutes) {
  if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  for (const int pes : {2, 5}) {
    expect_pass(
        run(under_run(pes, nvshmem_tests(), {"--pretend-hosts", "2"}), {{"NVSHMEM_REMOTE_TRANSPORT", "libfabric"}}));
  }
}

TEST(Nvshmem, JoinsByAUniqueId) {
  expect_pass(run(nvshmem_scenario("JoinsByAnId"), {{"NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", "=lo"}}));
}

TEST(Nvshmem, AKernelEndsEveryPeAndTheTraceIsWritten) {
  const ScratchFolder folder;
  const std::string trace = folder.path() + "/trace.json";
  EXPECT_EQ(run(under_run(3, nvshmem_scenario("ExitsFromAKernel")), {{"RAILYARD_TRACE", trace}}).status, 7);
  EXPECT_THAT(contents_of(trace), ContainsRegex(R"("process_name","pid":1,)"));
}

TEST(Nvshmem, ItsVariablesAreObeyedUnlessOursAreSet) {
  const Command allocates = nvshmem_scenario("Allocates600M");
  EXPECT_EQ(run(allocates, {{"NVSHMEM_SYMMETRIC_SIZE", "16384"}}).status, 1);
  expect_pass(run(allocates, {{"NVSHMEM_SYMMETRIC_SIZE", "0.5g"}, {"NVSHMEM_IB_GID_INDEX", "-1"}}));
  expect_pass(run(allocates, {{"NVSHMEM_SYMMETRIC_SIZE", "1M"}, {"RAILYARD_HEAP_SIZE", "601M"}}));
  for (const char* name : {"NVSHMEM_SYMMETRIC_SIZE", "NVSHMEM_DEBUG", "NVSHMEM_REMOTE_TRANSPORT",
                           "NVSHMEM_IB_GID_INDEX", "NVSHMEM_IB_SL", "NVSHMEM_IB_TRAFFIC_CLASS", "NVSHMEM_HCA_LIST"}) {
    const std::string start = std::string_view(name).ends_with("LIST") ? "" : name;
    EXPECT_THAT(run(allocates, {{name, "huge"}}).err, ContainsRegex(start + ".*huge"));
  }
  const Command maps = under_run(2, nvshmem_scenario("MapsItsPeer"));
  expect_pass(run(maps, {{"NVSHMEM_DISABLE_P2P", "False"}, {"NVSHMEM_REMOTE_TRANSPORT", "None"}}));
  EXPECT_NE(run(maps, {{"NVSHMEM_DISABLE_P2P", "1"}}).status, 0);
}

TEST(Nvshmem, MisuseIsNamedAndEndsTheJob) {
  for (const auto& [name, message] : std::map<std::string, std::string>{
           {"JoinsWithOneIndex", "nvshmemx_team_init: .*joins the team as member 0 of 2"},
           {"StridesOutOfTheHeap", "nvshmemx_int_iput_on_stream: PE [01]: .*the destination"}}) {
    const Outcome outcome = run(under_run(2, nvshmem_scenario(name)));
    EXPECT_EQ(outcome.status, 1) << name;
    EXPECT_THAT(outcome.err, ContainsRegex(message));
  }
}

TEST(Nvshmem, AGpuProgramRunsItsHostCalls) {
  for (const std::string_view name : split(RAILYARD_GPU_TARGETS, " ")) {
    const std::string target(name);
    const Outcome outcome = FakeGpuJob(target).run_real(2, {build_path("tests/nvshmem_client_" + target), "host"});
    EXPECT_EQ(outcome.out, "2:6 2:6 ") << target << outcome;
  }
}

}  // namespace
}  // namespace railyard::test
