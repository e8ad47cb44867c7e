// Two machines of two linked GPUs, on simulated NICs. Only the first GPU has a NIC under its switch.

#include <regex>

#include "runtime/simulated_nics.hpp"

namespace railyard::test {
namespace {

TEST(RelayToANic, TakesLargeTransfersOffThePacketsOfTheFarGpu) {
  const ScratchFolder folder;
  Variables variables{{"RAILYARD_TRANSPORTS", "p2p,verbs"}, {"RAILYARD_TOPO_FILE", folder.write("one-nic.json", R"({
    "railyard": 1, "nics": [{"name": "mlx5_0", "bus": "fff0:01:00.0", "numa": 0, "bridges": ["fff0:f0:00.0", "fff0:f1:00.0"]}],
    "gpus": [{"bus": "fff0:02:00.0", "numa": 0, "bridges": ["fff0:f0:00.0", "fff0:f1:01.0"],
              "links": [{"type": "xgmi", "to": "fff0:09:00.0", "count": 1}]},
             {"bus": "fff0:09:00.0", "numa": 0}]})")}};
  const auto job = [&](const std::string& filter) {
    const Command command = under_run(4, pe_tests(filter), {"--pretend-hosts", "2"});
    return run_on_nics({"mlx5", "--nics", "1", "--reorder", "1"}, command, variables);
  };
  expect_pass(job("Collectives.Large*:Registered.*:SymmetricBuffer.*:*Order.*"));

  variables["RAILYARD_STATS"] = "1";
  const Outcome outcome = job("Large.*");
  expect_pass(outcome);
  for (const char* const pair : {"1>2", "2>1", "0>3", "3>0", "1>3", "3>1"}) {
    EXPECT_THAT(outcome.out, testing::HasSubstr(std::string("relayed ") + pair));
  }
  EXPECT_THAT(outcome.out, testing::Not(testing::HasSubstr("relayed 0>2")));
  std::smatch sent;
  ASSERT_TRUE(std::regex_search(outcome.err, sent, std::regex("PE 1: rail mlx5_0:1: sent ([0-9]+) B"))) << outcome;
  EXPECT_LT(std::stod(sent[1]), 100'000) << "of 20 MiB";
}

}  // namespace
}  // namespace railyard::test
