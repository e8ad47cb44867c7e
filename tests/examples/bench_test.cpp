// The figures themselves are not judged here: that takes a quiet machine.

#include <gmock/gmock.h>

#include <set>

#include "report/bench_report.hpp"
#include "support/job.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

TEST(Bench, MeasuresTheDirectRouteAndSaysThatItSkippedAMissingOne) {
  const Outcome outcome = run({tool(), "bench", "--format", "JSON"}, {{"RAILYARD_TRANSPORTS", "p2p"}});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("skipped the network route"));
  const BenchReport report = parse_bench_json(outcome.out);
  EXPECT_THAT(report.skipped_routes, testing::ElementsAre("network"));

  std::set<std::string> seen;
  for (const BenchResult& result : report.results) {
    EXPECT_EQ(result.route, "direct");
    EXPECT_GT(result.value, 0);
    seen.insert(result.measure + " " + result.from);
    if (result.baseline) seen.insert(result.from + " " + std::to_string(result.bytes) + " " + result.baseline->name);
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({"latency kernel", "latency host", "rate kernel", "rate host",
                                           "bandwidth kernel", "bandwidth host", "kernel 1048576 memcpy",
                                           "host 1048576 memcpy", "kernel 8 bare ping-pong", "host 8 bare ping-pong"}));
}

TEST(Bench, MeasuresTheNetworkRoute) {
  if (RAILYARD_TEST_FABRIC == 0) GTEST_SKIP() << "this build has no libfabric";
  const Outcome outcome = run({tool(), "bench", "--route", "network"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out,
              AllOf(ContainsRegex("put +network +kernel +1 MiB +[0-9]"), testing::Not(HasSubstr("direct"))));
}

TEST(Bench, FailsWhereTheRouteThatWasAskedForIsMissing) {
  const Outcome outcome = run({tool(), "bench", "--route", "network"}, {{"RAILYARD_TRANSPORTS", "p2p"}});
  EXPECT_NE(outcome.status, 0);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("RAILYARD_TRANSPORTS"));
}

TEST(Bench, RefusesBadUsage) {
  const std::string program = build_path("bin/railyard-bench-cpu");
  EXPECT_EQ(run({tool(), "bench", "--target", "abacus"}).status, 2);
  EXPECT_EQ(run({program, "--format", "xml"}).status, 2);
  const Outcome alone = run({program});
  EXPECT_EQ(alone.status, 2);
  EXPECT_THAT(alone.err, HasSubstr("takes 2 PEs, not 1"));
}

TEST(BenchReport, GivesFiguresInTheirUnits) {
  BenchResult put{"bandwidth", "direct", "kernel", "put", 1 << 20};
  put.value = figure_of(put, 1e-4);
  put.baseline = {"memcpy", figure_of(put, 5e-5)};
  EXPECT_DOUBLE_EQ(figure_of({"latency"}, 2e-7), 0.2);
  EXPECT_DOUBLE_EQ(figure_of({"rate"}, 2e-7), 5);
  EXPECT_THAT(bench_table(parse_bench_json(bench_json({"cpu", {put}}))),
              AllOf(HasSubstr("GB/s"), ContainsRegex("put +direct +kernel +1 MiB +10.5 +memcpy 21.0 +0.50")));
}

}  // namespace
}  // namespace railyard::test
