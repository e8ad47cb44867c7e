// The figures themselves are not judged here: that takes a quiet machine.

#include <gmock/gmock.h>

#include <set>

#include "support/job.hpp"
#include "tools/report/bench/report.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string program() { return build_path("bin/railyard-bench-cpu"); }

TEST(Bench, MeasuresTheDirectRouteAndSaysThatItSkippedAMissingOne) {
  const ScratchFolder folder;
  const std::string plot = folder.path() + "/plot.SVG";
  const Outcome outcome = run({tool(), "bench", "--format", "JSON", "-o", plot}, {{"RAILYARD_TRANSPORTS", "p2p"}});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("skipped the network route"), Not(HasSubstr("\r"))));
  EXPECT_THAT(contents_of(plot), HasSubstr("collectives: all-reduce, us"));
  const BenchReport report = parse_bench_json(outcome.out);
  EXPECT_THAT(report.skipped_routes, testing::ElementsAre("network"));

  std::set<std::string> seen;
  for (const BenchResult& result : report.results) {
    EXPECT_EQ(result.route, "direct");
    EXPECT_GT(result.value, 0);
    seen.insert(result.operation + (result.percentiles ? " percentiles" : ""));
    if (result.baseline) seen.insert(result.from + " " + std::to_string(result.bytes) + " " + result.baseline->name);
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({"p, scattered", "p, neighbouring", "first put after idling percentiles",
                                           "bisection", "incast", "all-to-all", "dispatch percentiles",
                                           "combine percentiles", "kernel 1048576 memcpy", "host 1048576 memcpy",
                                           "kernel 8 plain stores", "kernel 8 bare ping-pong"}));
}

TEST(Bench, MeasuresTheNetworkRoute) {
  if (RAILYARD_TEST_FABRIC == 0) GTEST_SKIP() << "this build has no libfabric";
  const Outcome outcome = run({tool(), "bench", "--route", "network", "--tests", "Point, experts"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("put +network +kernel +1 MiB +[0-9]"), HasSubstr("combine"),
                                 Not(HasSubstr("direct")), Not(HasSubstr("incast"))));
}

TEST(Bench, MeasuresEachLinkOfAJobWithBothRoutes) {
  if (RAILYARD_TEST_FABRIC == 0) GTEST_SKIP() << "this build has no libfabric";
  const Outcome outcome =
      run({tool(), "run", "-n", "3", "--pretend-hosts", "2", program(), "--tests=traffic,pairs", "--format=json"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const BenchReport report = parse_bench_json(outcome.out);
  EXPECT_EQ(report.results.at(0).route, "mixed");
  ASSERT_EQ(report.pairs.at(0).links.size(), 6U);
  for (const BenchLink& link : report.pairs[0].links) {
    EXPECT_EQ(link.route, link.from == 2 || link.to == 2 ? "network" : "direct");
    EXPECT_GT(link.bandwidth, 0);
  }
}

TEST(Bench, GivesTheBusBandwidthOfCollectives) {
  const Outcome outcome = run({tool(), "run", "-n", "3", program(), "--tests=collectives", "--format=json"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const std::map<std::string, double> factors{
      {"barrier", 0}, {"broadcast", 1}, {"all-reduce", 4.0 / 3}, {"all-gather", 2}, {"all-to-all", 2}};
  for (const BenchResult& result : parse_bench_json(outcome.out).results) {
    const double expected = factors.at(result.operation) * static_cast<double>(result.bytes) / result.value / 1e3;
    EXPECT_NEAR(result.bus_bandwidth.value_or(0), expected, expected / 1e6) << result.operation;
  }
}

TEST(Bench, ShowsItsProgressOnATerminal) {
  const std::string command = "'" + tool() + "' bench --route direct --tests traffic";
  const Outcome outcome = run({"script", "--quiet", "--return", "--command", command, "/dev/null"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, ContainsRegex("% incast.*2 PEs on the cpu target"));
}

TEST(Bench, FailsWhereTheRouteThatWasAskedForIsMissing) {
  const Outcome outcome = run({tool(), "bench", "--route", "network"}, {{"RAILYARD_TRANSPORTS", "p2p"}});
  EXPECT_NE(outcome.status, 0);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("RAILYARD_TRANSPORTS"));
}

TEST(Bench, RefusesBadUsage) {
  for (const char* const argument : {"--target=abacus", "--format=xml", "--tests=pairs,colectives", "--tests=,",
                                     "--output=plot.png", "--output=/no/such/folder/plot.svg", "--pes=1"}) {
    EXPECT_EQ(run({tool(), "bench", argument}).status, 2) << argument;
  }
  EXPECT_THAT(run({program(), "--format", "xml"}).err, HasSubstr("no format xml"));
  const Outcome alone = run({program()});
  EXPECT_EQ(alone.status, 2);
  EXPECT_THAT(alone.err, HasSubstr("takes 2 PEs or more, not 1"));
}

}  // namespace
}  // namespace railyard::test
