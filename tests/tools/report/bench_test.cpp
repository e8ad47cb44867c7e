#include <gmock/gmock.h>

#include <numeric>
#include <pugixml.hpp>
#include <set>

#include "bench/pair_schedule.hpp"
#include "tools/report/bench/links.hpp"

namespace railyard {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

/// Machines of four PEs, whose direct links are ten times as fast as the network.
BenchPairs cluster(int machines) {
  BenchPairs pairs;
  for (int from = 0; from < 4 * machines; ++from) {
    pairs.hosts.push_back("node" + std::to_string(from / 4));
    for (int to = 0; to < 4 * machines; ++to) {
      if (to == from) continue;
      pairs.links.push_back(to / 4 == from / 4 ? BenchLink{from, to, "direct", 0.5, 400}
                                               : BenchLink{from, to, "network", 5, 40});
    }
  }
  return pairs;
}

TEST(BenchReport, GivesFiguresInTheirUnits) {
  BenchResult put{"point", "bandwidth", "direct", "kernel", "put", 1 << 20};
  put.value = figure_of(put, 1e-4);
  put.baseline = {"memcpy", figure_of(put, 5e-5)};
  const BenchResult tail{"tail", "latency", "direct", "host", "p, first", 8, 1, {}, {{1, 2, 3, 4}}};
  EXPECT_DOUBLE_EQ(figure_of({.measure = "latency"}, 2e-7), 0.2);
  EXPECT_DOUBLE_EQ(figure_of({.measure = "rate"}, 2e-7), 5);
  const BenchReport report = parse_bench_json(bench_json({"cpu", 2, {put, tail}}));
  EXPECT_THAT(bench_table(report), AllOf(ContainsRegex("put +direct +kernel +1 MiB +10.5 +memcpy 21.0 +0.50"),
                                         ContainsRegex("8 B +1.00 +2.00 +3.00 +4.00")));
  EXPECT_THAT(bench_csv(report), HasSubstr("\ntail,latency,\"p, first\",direct,host,8,1,us,,,1,2,3,4,,,,,\n"));
}

TEST(BenchReport, PercentilesAreSamples) {
  std::vector<double> samples(200);
  std::iota(samples.rbegin(), samples.rend(), 1);
  EXPECT_EQ(percentiles_of(samples), (Percentiles{100, 180, 198, 200}));
  EXPECT_EQ(percentiles_of({7}), (Percentiles{7, 7, 7, 7}));
}

TEST(BenchReport, ALinkIsSlowOnlyBesideItsLike) {
  BenchPairs pairs = cluster(2);
  EXPECT_THAT(LinkJudge(pairs).slow_links(), testing::IsEmpty());
  pairs.links[0].bandwidth = 200;  // still five times the network's
  pairs.links[3].latency = 20;
  pairs.links[4].bandwidth = 33;
  EXPECT_THAT(LinkJudge(pairs).slow_links(), testing::ElementsAre(&pairs.links[3], &pairs.links[0]));
  EXPECT_THAT(bench_table({"hip", 8, {}, {pairs}}),
              AllOf(ContainsRegex("from 0 on node0 +- +200! +400 "), testing::Not(HasSubstr("Suspect")),
                    HasSubstr("PE 0 on node0 to PE 4 on node1 (network), 20.0 us where the median is 5.00")));
}

TEST(BenchReport, NamesThePeBehindManySlowLinks) {
  BenchPairs pairs = cluster(40);
  for (BenchLink& link : pairs.links) {
    if (link.to == 77 && link.route == "network") link.bandwidth /= 2;
  }
  const auto findings = LinkJudge(pairs).findings();
  EXPECT_THAT(findings, testing::Contains(HasSubstr("Suspect")).Times(1));
  EXPECT_THAT(findings, testing::Contains(HasSubstr("Suspect PE 77 on node19: 156 of its 312")));
  EXPECT_LT(bench_svg({"hip", 160, {}, {pairs}}).size(), 2U << 20);
}

TEST(BenchReport, HostNamesStayText) {
  BenchPairs pairs = cluster(1);
  pairs.hosts[1] = "=<b>&\",\033";
  const BenchReport report{"cpu", 4, {}, {pairs}};
  pugi::xml_document picture;
  ASSERT_TRUE(picture.load_string(bench_svg(report).c_str()));
  EXPECT_TRUE(picture.select_node("//text[. = '1 =<b>&\",?']"));
  EXPECT_THAT(bench_csv(report), HasSubstr(",1,\"'=<b>&\"\",?\",no\n"));
  EXPECT_EQ(parse_bench_json(bench_json(report)).pairs.at(0).hosts, pairs.hosts);
}

TEST(BenchReport, EveryPairIsScheduledOnce) {
  for (int pes = 2; pes < 12; ++pes) {
    std::multiset<std::pair<int, int>> met;
    for (int round = 0; round < bench::pairing_rounds(pes); ++round) {
      for (int pe = 0; pe < pes; ++pe) {
        const int partner = bench::partner_in(round, pe, pes);
        ASSERT_TRUE(partner < pes && bench::partner_in(round, partner, pes) == pe);
        if (partner != pe) met.emplace(pe, partner);
      }
    }
    EXPECT_EQ(std::ssize(met), pes * (pes - 1));
    EXPECT_EQ(std::set(met.begin(), met.end()).size(), met.size());
  }
}

}  // namespace
}  // namespace railyard
