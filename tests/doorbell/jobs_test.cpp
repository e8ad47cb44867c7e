// Whole jobs whose kernels write the send queues of simulated NICs.

#include "base/text.hpp"
#include "doubles/fake_job.hpp"
#include "runtime/simulated_nics.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::map<std::string, Command> kFamilies{
    {"mlx5", {"mlx5"}}, {"bnxt", {"bnxt", "--newest"}}, {"ionic", {"ionic"}}};

Command send_queue_tests(const std::string& filter = "SendQueues.*") {
  return {build_path("tests/doorbell_pe"), "--gtest_color=no", "--gtest_filter=" + filter};
}

Command a_short_test() { return pe_tests("KernelOrder.BarrierCompletes*"); }

auto is_rung_by(const std::string& ringer) {
  return AllOf(HasSubstr("PE 0: doorbell " + ringer + ": "), HasSubstr("PE 1: doorbell " + ringer + ": "));
}

class Doorbell : public testing::Test {
 protected:
  void add_options(const Command& more) { options_.insert(options_.end(), more.begin(), more.end()); }

  Outcome job(const Command& program, int pes = 2, const Command& options = {}) const {
    return run_on_nics(options_, under_run(pes, program, options), variables_);
  }

  Outcome job_under(const std::string& doorbell, const Command& program = a_short_test()) {
    variables_["RAILYARD_DOORBELL"] = doorbell;
    return job(program);
  }

  /// `auto` falls back with a warning, and a forced ringer is an error. Both give the cause.
  void expect_fallback(const std::string& ringer, const std::string& cause, const Command& program = a_short_test()) {
    const Outcome fallen = job_under("any", program);
    expect_pass(fallen);
    EXPECT_THAT(fallen.err, AllOf(is_rung_by(ringer), ContainsRegex("warning: [^\n]*" + cause)));
    const Outcome forced = job_under("gpu", program);
    EXPECT_EQ(forced.status, 1) << forced;
    EXPECT_THAT(forced.err, ContainsRegex("PE .: init: RAILYARD_DOORBELL is gpu, but [^\n]*" + cause));
  }

  Command options_ = {"mlx5"};
  Variables variables_ = {{"RAILYARD_TRANSPORTS", "verbs"}, {"RAILYARD_STATS", "1"}};
};

class EachFamily : public Doorbell, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    options_ = kFamilies.at(GetParam());
    if (const std::string why = why_not_simulated(options_); !why.empty()) GTEST_SKIP() << why;
  }
};

const auto kFamilyNames = testing::Values("mlx5", "bnxt", "ionic");
INSTANTIATE_TEST_SUITE_P(, EachFamily, kFamilyNames, [](const auto& each) { return each.param; });

TEST_P(EachFamily, OurRequestsAndDoorbellsEqualTheProviders) {
  const Command encoders{build_path("tests/doorbell_encoders"), "--gtest_filter=Encoder." + GetParam()};
  expect_pass(run_on_nics(options_, encoders));
}

TEST_P(EachFamily, OnlyMlx5RingsUnasked) {
  EXPECT_THAT(job(a_short_test()).err, is_rung_by(GetParam() == "mlx5" ? "gpu" : "proxy"));
  variables_["ROCSHMEM_BACKEND"] = "GDA";
  EXPECT_THAT(job({build_path("tests/rocshmem_pe"), "--gtest_filter=*WaitsAndTests*"}).err, is_rung_by("gpu"));
}

TEST_P(EachFamily, WithoutDirectVerbsTheProxyRings) {
  add_options({"--fault", "no-direct-verbs"});
  expect_fallback("proxy", GetParam() == "mlx5" ? "mlx5_. refuses DEVX.*firmware" : "has no [a-z_]*_dv_.*install");
}

TEST_P(EachFamily, AnErrorCompletionEndsTheWaitAndIsNamed) {
  const Outcome outcome = job_under("gpu", send_queue_tests("Fails.PastTheHeap"));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, ContainsRegex("PE 0: synchronize: a kernel's request to PE 1 has failed: [a-z_5]*.:1, GID "
                                         "[^\n]*remote access error; pass addresses that came from allocate"));
}

TEST_P(EachFamily, APortThatFailsEndsAnyWaitAndIsNamed) {
  variables_["RAILYARD_TIMEOUT"] = "4";
  for (const auto& [state, test] : {std::pair{"down", "Fails.InAQuiet"}, {"cut", "Fails.InAWaitForThePeer"}}) {
    variables_["FAULT"] = "'" + source_path("scripts/nic-sim") + "' port 0 " + state;
    const Outcome outcome = job_under("gpu", send_queue_tests(test));
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err,
                ContainsRegex("caught: PE 0: [^\n]*PE 1[^\n]*[a-z_5]*0:1, GID [^\n]*(retry|down|stopped)"));
  }
}

TEST_P(EachFamily, ARouterNeedsAHopLimit) {
  add_options({"--fault", "routed"});
  expect_pass(job_under("gpu"));
}

/// A family, who rings, and a seed for RAILYARD_CHAOS and --reorder.
using Strain = std::tuple<std::string, std::string, int>;

class Strained : public Doorbell, public testing::WithParamInterface<Strain> {
 protected:
  void SetUp() override {
    const auto& [family, ringer, seed] = GetParam();
    options_ = kFamilies.at(family);
    if (const std::string why = why_not_simulated(options_); !why.empty()) GTEST_SKIP() << why;
    add_options({"--reorder", std::to_string(seed)});
    variables_.insert({{"RAILYARD_DOORBELL", ringer}, {"RAILYARD_SEND_QUEUE_DEPTH", "16"}});
    if (seed != 0) variables_["RAILYARD_CHAOS"] = std::to_string(seed);
  }

  Outcome rung_job(const Command& program) const {
    Outcome outcome = job(program);
    EXPECT_THAT(outcome.err, AllOf(is_rung_by(std::get<1>(GetParam())), Not(HasSubstr("RAILYARD_CHAOS"))));
    return outcome;
  }
};

TEST_P(Strained, AllOperationsWork) { expect_pass(rung_job(all_pe_tests())); }
TEST_P(Strained, TheSendQueuesHold) { expect_pass(rung_job(send_queue_tests())); }
TEST_P(Strained, TheRocshmemTestsPass) { expect_pass(rung_job(rocshmem_tests())); }

TEST_P(Strained, TheExamplesAreRight) {
  if (!RAILYARD_TESTS_EXAMPLES) GTEST_SKIP() << "this build has no examples";
  expect_right_examples([this](const Command& example) { return rung_job(example); });
}

std::string name_of(const testing::TestParamInfo<Strain>& test) {
  return std::get<0>(test.param) + "_" + std::get<1>(test.param) + "_" + std::to_string(std::get<2>(test.param));
}

INSTANTIATE_TEST_SUITE_P(All, Strained,
                         testing::Values(Strain{"mlx5", "gpu", 1}, Strain{"mlx5", "cpu", 0}, Strain{"bnxt", "gpu", 0},
                                         Strain{"bnxt", "cpu", 2}, Strain{"ionic", "gpu", 3},
                                         Strain{"ionic", "cpu", 0}),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Soak, Strained,
                         testing::Combine(kFamilyNames, testing::Values("gpu", "cpu"), testing::Values(0, 4, 5)),
                         name_of);

TEST_F(Doorbell, IfNothingAnswersAKernelsStoreAHostThreadRings) {
  add_options({"--fault", "deaf-to-kernels"});
  variables_["RAILYARD_TIMEOUT"] = "6";
  expect_fallback("cpu", "nothing answered a kernel's doorbell on mlx5_.:1[^\n]*ACS");
}

TEST_F(Doorbell, FailoverTakesTheProxyAndSaysSo) {
  variables_["RAILYARD_FAILOVER"] = "1";
  EXPECT_THAT(job(a_short_test()).err, HasSubstr("doorbell proxy: only the proxy can repeat"));
  EXPECT_THAT(job_under("cpu").err, ContainsRegex("RAILYARD_DOORBELL is cpu, but [^\n]*RAILYARD_FAILOVER=0"));
}

TEST_F(Doorbell, AllRailsCarryAKernelsRequests) {
  add_options({"--nics", "4", "--reorder", "2"});
  variables_["RAILYARD_NIC_MAP"] = "0=mlx5_0+mlx5_1+mlx5_2,1=mlx5_1+mlx5_2+mlx5_3";
  const Outcome outcome = job_under("gpu", send_queue_tests("SendQueues.*-*Wraps*"));
  expect_pass(outcome);
  EXPECT_THAT(outcome.err, ContainsRegex("PE 0: rail mlx5_2:1: [^\n]*kernel requests [1-9]"));
}

// The simulated NIC has 4 doorbell pages, and each of these PEs 28 send queues.
TEST_F(Doorbell, EightPesConnectOnFirstUseWithinTheDoorbellPages) {
  variables_.insert({{"RAILYARD_PROVE_ALL_UP_TO", "0"}, {"RAILYARD_DOORBELL", "gpu"}, {"RAILYARD_CHAOS", "1"}});
  expect_pass(job(send_queue_tests("*EveryPe"), 8));
}

TEST_F(Doorbell, PesNeedNotAgreeOnWhoRings) {
  Command program = pe_tests("Atomics.*:KernelOrder.*");
  program.insert(
      program.begin(),
      {"bash", "-c", R"(modes=(gpu cpu proxy); RAILYARD_DOORBELL=${modes[RAILYARD_RUN_RANK]} exec "$@")", "-"});
  const Outcome outcome = job(program, 3);
  expect_pass(outcome);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("0: doorbell gpu"), HasSubstr("1: doorbell cpu"), HasSubstr("2: doorbell proxy")));
}

/// The vendor's host code, with rings and a heap that the host cannot address.
class OnGpus : public Doorbell, public testing::WithParamInterface<std::string_view> {
 protected:
  OnGpus() {
    variables_.insert(gpus_.variables.begin(), gpus_.variables.end());
    variables_["RAILYARD_NET_GDR_LEVEL"] = "SYS";
  }

  Command on_gpu(Command program) const {
    const std::string library = build_path("tests/doubles/simulated_" + std::string(GetParam()));
    program.insert(program.begin(), {"env", "LD_LIBRARY_PATH=" + library});
    return program;
  }

  FakeGpuJob gpus_{std::string(GetParam())};
};

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OnGpus);
INSTANTIATE_TEST_SUITE_P(, OnGpus, testing::ValuesIn(split(RAILYARD_GPU_TARGETS, " ")));

TEST_P(OnGpus, KernelsRingWithRingsInADmaBuf) {
  const Outcome outcome = job_under("gpu", on_gpu(pe_tests("Atomics.*:KernelOrder.Signal*:*BlockWithHeap")));
  expect_pass(outcome);
  EXPECT_THAT(outcome.err, Not(HasSubstr("fake GPU")));
}

TEST_P(OnGpus, NicsReachRegisteredBuffersInADmaBuf) {
  const Outcome outcome = job_under("gpu", on_gpu(pe_tests("Registered.*")));
  expect_pass(outcome);
  EXPECT_THAT(outcome.err, Not(ContainsRegex("fake GPU|passes through copies")));
}

TEST_P(OnGpus, ConnectingOnFirstUseNeedsNoCopy) {
  variables_.insert({{"RAILYARD_PROVE_ALL_UP_TO", "0"}, {"RAILYARD_DOORBELL", "gpu"}, {"FAKE_GPU_TRAITS", "busy"}});
  const Outcome outcome = job(on_gpu(send_queue_tests("*EveryPe")), 4);
  expect_pass(outcome);
  EXPECT_THAT(outcome.err, Not(HasSubstr("fake GPU")));
}

TEST_P(OnGpus, IfTheDoorbellCannotBeMappedAHostThreadRings) {
  variables_["FAKE_GPU_FAIL"] = "HostRegister";
  expect_fallback("cpu", GetParam() == "cuda" ? "PeerMappingOverride=1" : "doorbell", on_gpu(a_short_test()));
}

}  // namespace
}  // namespace railyard::test
