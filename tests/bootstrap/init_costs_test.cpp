// What init of a job over TCP takes from the operating system.

#include <gmock/gmock.h>

#include <filesystem>

#include "support/job.hpp"

namespace railyard::test {
namespace {

class InitOverTcp : public testing::Test {
 protected:
  void SetUp() override {
    if (!RAILYARD_TEST_RING) GTEST_SKIP() << "this build lacks libfabric or the examples";
  }

  /// Each PE runs `script`, in which $0 is the ring example.
  static Outcome run_pes(int pes, const std::string& script) {
    return run(under_run(pes, {"bash", "-c", script, build_path("examples/ring")}),
               {{"RAILYARD_TRANSPORTS", "fabric"}, {"RAILYARD_TIMEOUT", "30"}});
  }
};

TEST_F(InitOverTcp, EveryPeRaisesItsLimitOnDescriptors) {
  const Outcome outcome = run_pes(16, "ulimit -Sn 32 && exec $0");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, testing::Not(testing::HasSubstr("ulimit")));
}

TEST_F(InitOverTcp, AHardLimitThatIsTooLowIsNamed) {
  EXPECT_THAT(run_pes(3, "ulimit -n 60 && exec $0").err, testing::HasSubstr("raise the hard limit (ulimit -Hn)"));
}

TEST_F(InitOverTcp, NoPeReadsTheKernelsSymbols) {
  namespace fs = std::filesystem;
  if (!fs::exists("/proc/self/io")) GTEST_SKIP() << "this kernel does not count what a process reads";
  if (fs::exists("/sys/class/infiniband")) GTEST_SKIP() << "libfabric may need them on a machine with RDMA";
  // A shell's count includes its children's. The symbols are 5 to 20 MB.
  const Outcome outcome = run_pes(2, "$0 && read -r _ bytes </proc/$$/io && echo read $bytes && ((bytes < 4000000))");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

}  // namespace
}  // namespace railyard::test
