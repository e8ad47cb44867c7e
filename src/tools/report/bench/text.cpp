#include <fmt/core.h>

#include <algorithm>

#include "tools/report/bench/links.hpp"
#include "tools/report/table.hpp"

namespace railyard {
namespace {

constexpr std::size_t kWidestMatrix = 16;

/// Results that share a table have the same heading.
std::string heading_of(const BenchResult& result) { return result.test == "point" ? result.measure : result.test; }

std::string results_table(const BenchReport& report, const BenchResult& first) {
  const auto belongs = [&](const BenchResult& result) { return heading_of(result) == heading_of(first); };
  Table::Row header{heading_of(first), "route", "from", "size", unit_of(first.measure)};
  if (first.percentiles) {
    header.back() = fmt::format("{} {}", header.back(), kPercentileNames[0]);
    header.insert(header.end(), kPercentileNames.begin() + 1, kPercentileNames.end());
  }
  if (std::ranges::any_of(report.results, [&](const auto& result) { return belongs(result) && result.baseline; })) {
    header.insert(header.end(), {"baseline", "ratio"});
  }
  if (std::ranges::any_of(report.results,
                          [&](const auto& result) { return belongs(result) && result.bus_bandwidth; })) {
    header.emplace_back("bus GB/s");
  }
  Table table(header);
  for (const BenchResult& result : report.results) {
    if (!belongs(result)) continue;
    Table::Row row{result.operation, result.route, result.from, bench_size_text(result.bytes),
                   figure_text(result.value)};
    for (std::size_t i = 1; result.percentiles && i < kPercentileNames.size(); ++i) {
      row.push_back(figure_text((*result.percentiles)[i]));
    }
    if (const auto& baseline = result.baseline) {
      row.push_back(fmt::format("{} {}", baseline->name, figure_text(baseline->value)));
      row.push_back(fmt::format("{:.2f}", result.value / baseline->value));
    }
    if (result.bus_bandwidth) row.push_back(figure_text(*result.bus_bandwidth));
    table.add(std::move(row));
  }
  return table.text("  ");
}

std::string matrix_table(const BenchPairs& pairs, const LinkJudge& judge, LinkMeasure measure) {
  Table::Row header{fmt::format("pairs, {}", unit_of(name_of(measure)))};
  std::vector<Table::Row> rows;
  for (std::size_t pe = 0; pe < pairs.hosts.size(); ++pe) {
    header.push_back(fmt::format("to {}", pe));
    rows.emplace_back(pairs.hosts.size() + 1, "-").front() = fmt::format("from {} on {}", pe, pairs.hosts[pe]);
  }
  for (const BenchLink& link : pairs.links) {
    rows.at(link.from).at(link.to + 1) =
        figure_text(value_of(link, measure)) + (judge.is_slow(link, measure) ? "!" : "");
  }
  Table table(header);
  for (Table::Row& row : rows) table.add(std::move(row));
  return table.text("  ");
}

std::string csv_number(double value) { return fmt::format("{:.6g}", value); }

}  // namespace

std::string bench_table(const BenchReport& report) {
  std::string text =
      fmt::format("{} PEs on the {} target. The data of every round was checked.\n", report.pes, report.target);
  std::vector<std::string> headings;
  for (const BenchResult& result : report.results) {
    if (std::ranges::count(headings, heading_of(result)) != 0) continue;
    headings.push_back(heading_of(result));
    text += "\n" + results_table(report, result);
  }
  for (const BenchPairs& pairs : report.pairs) {
    const LinkJudge judge(pairs);
    for (const LinkMeasure measure : kLinkMeasures) {
      if (pairs.hosts.size() <= kWidestMatrix) text += "\n" + matrix_table(pairs, judge, measure);
    }
    text += "\n";
    for (const std::string& line : judge.findings()) text += line + ".\n";
  }
  return text;
}

std::string bench_csv(const BenchReport& report) {
  Table::Row header{"test",  "measure", "operation", "route",    "from",
                    "bytes", "value",   "unit",      "baseline", "baseline_value"};
  header.insert(header.end(), kPercentileNames.begin(), kPercentileNames.end());
  const std::size_t link_columns = header.size();
  header.insert(header.end(), {"from_pe", "from_host", "to_pe", "to_host", "slow"});
  Table table(header);
  for (const BenchResult& result : report.results) {
    Table::Row row{result.test,
                   result.measure,
                   result.operation,
                   result.route,
                   result.from,
                   std::to_string(result.bytes),
                   csv_number(result.value),
                   unit_of(result.measure),
                   result.baseline ? result.baseline->name : "",
                   result.baseline ? csv_number(result.baseline->value) : ""};
    if (result.percentiles) std::ranges::transform(*result.percentiles, std::back_inserter(row), csv_number);
    table.add(std::move(row));
  }
  for (const BenchPairs& pairs : report.pairs) {
    const LinkJudge judge(pairs);
    for (const BenchLink& link : pairs.links) {
      for (const LinkMeasure measure : kLinkMeasures) {
        const bool is_latency = measure == LinkMeasure::latency;
        Table::Row row{"pairs",
                       name_of(measure),
                       is_latency ? "p ping-pong" : "put",
                       link.route,
                       "kernel",
                       std::to_string(is_latency ? sizeof(double) : kLinkBytes),
                       csv_number(value_of(link, measure)),
                       unit_of(name_of(measure))};
        row.resize(link_columns);
        row.insert(row.end(), {std::to_string(link.from), pairs.hosts.at(link.from), std::to_string(link.to),
                               pairs.hosts.at(link.to), judge.is_slow(link, measure) ? "yes" : "no"});
        table.add(std::move(row));
      }
    }
  }
  return table.csv();
}

}  // namespace railyard
