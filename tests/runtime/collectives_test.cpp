// Every collective against a serial result, for each count of PEs and each back end, under chaos.

#include "runtime/simulated_nics.hpp"

namespace railyard::test {
namespace {

class EveryCollective : public testing::TestWithParam<std::tuple<std::string, int>> {};

TEST_P(EveryCollective, EqualsTheSerialResult) {
  const auto& [backend, pes] = GetParam();
  if (backend == "proxy" && !RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
  // The seed differs for each job. With 5 PEs the groups are unequal, and with 8 they are not contiguous.
  Variables variables{{"RAILYARD_CHAOS", std::to_string(pes * backend.size())}};
  const Command program = pe_tests("Collectives.*:Reductions.*");
  if (backend == "direct") return expect_pass(run(under_run(pes, program), variables));
  const Command job = under_run(
      pes, program, {"--pretend-hosts", pes == 1 ? "1" : "2", "--placement", pes == 8 ? "round-robin" : "block"});
  variables["RAILYARD_TRANSPORTS"] = backend == "proxy" ? "p2p,fabric" : "p2p,verbs";
  if (backend == "proxy") return expect_pass(run(job, variables));
  variables["RAILYARD_DOORBELL"] = "gpu";
  expect_pass(run_on_nics({"mlx5", "--reorder", "1"}, job, variables));
}

INSTANTIATE_TEST_SUITE_P(All, EveryCollective,
                         testing::Combine(testing::Values("direct", "proxy", "doorbell"),
                                          testing::Values(1, 2, 3, 5, 8)),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" + std::to_string(std::get<1>(test.param));
                         });

}  // namespace
}  // namespace railyard::test
