// Three GPUs in a row, of which the outer two cannot map each other.

#include "runtime/jobs.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(RelayBetweenGpus, CarriesLargeTransfersBothWaysAndKeepsOrder) {
  if (!RAILYARD_TESTS_FABRIC) GTEST_SKIP() << "this build has no libfabric";
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot see an order that passes through another process's stores";
#endif
  const ScratchFolder folder;
  Variables variables{{"RAILYARD_TRANSPORTS", "p2p,fabric"}, {"RAILYARD_TOPO_FILE", folder.write("row.json", R"({
    "railyard": 1, "gpus": [
      {"bus": "0000:fb:00.0", "numa": 0, "no_peer_access": ["0000:fd:00.0"],
       "links": [{"type": "nvlink", "to": "0000:fc:00.0", "count": 2}]},
      {"bus": "0000:fc:00.0", "numa": 0, "links": [{"type": "nvlink", "to": "0000:fd:00.0", "count": 2}]},
      {"bus": "0000:fd:00.0", "numa": 0}]})")}};
  const Command tests = pe_tests("Large.*:Registered.*:SymmetricBuffer.*:*Order.*:Collectives.Large*");
  const Outcome relayed = run(under_run(3, tests), variables);
  expect_pass(relayed);
  EXPECT_THAT(relayed.out, AllOf(HasSubstr("relayed 0>2"), HasSubstr("relayed 2>0"), Not(HasSubstr("relayed 1>"))));

  variables["RAILYARD_RELAYS"] = "0";
  const Outcome plain = run(under_run(3, pe_tests("Large.*")), variables);
  expect_pass(plain);
  EXPECT_THAT(plain.out, Not(HasSubstr("relayed")));
}

}  // namespace
}  // namespace railyard::test
