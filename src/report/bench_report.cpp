#include "report/bench_report.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "report/table.hpp"

namespace railyard {
namespace {

using Json = nlohmann::ordered_json;

const char* unit_of(std::string_view measure) {
  if (measure == "latency") return "us";
  return measure == "rate" ? "Mops/s" : "GB/s";
}

std::string size_text(std::size_t bytes) {
  if (bytes % (1 << 20) == 0) return fmt::format("{} MiB", bytes >> 20);
  return bytes % (1 << 10) == 0 ? fmt::format("{} KiB", bytes >> 10) : fmt::format("{} B", bytes);
}

std::string figure_text(double value) {
  return value < 100 ? fmt::format("{:#.3g}", value) : fmt::format("{:.0f}", value);
}

}  // namespace

double figure_of(const BenchResult& result, double seconds) {
  if (result.measure == "latency") return seconds * 1e6;
  return result.measure == "rate" ? 1e-6 / seconds : static_cast<double>(result.bytes) * 1e-9 / seconds;
}

std::string bench_table(const BenchReport& report) {
  std::string text =
      fmt::format("Two PEs on the {} target. Best rounds; the data of every round was checked.\n", report.target);
  for (const std::string_view measure : {"latency", "rate", "bandwidth"}) {
    const bool has_baselines = measure != "rate";
    Table::Row header{std::string(measure), "route", "from", "size", unit_of(measure)};
    if (has_baselines) header.insert(header.end(), {"baseline", "ratio"});
    Table table(header);
    for (const BenchResult& result : report.results) {
      if (result.measure != measure) continue;
      Table::Row row{result.operation, result.route, result.from, size_text(result.bytes), figure_text(result.value)};
      if (const auto& baseline = result.baseline) {
        row.push_back(fmt::format("{} {}", baseline->name, figure_text(baseline->value)));
        row.push_back(fmt::format("{:.2f}", result.value / baseline->value));
      }
      table.add(std::move(row));
    }
    text += "\n" + table.text("  ");
  }
  return text;
}

std::string bench_json(const BenchReport& report) {
  Json results = Json::array();
  for (const BenchResult& result : report.results) {
    results.push_back({{"measure", result.measure},
                       {"operation", result.operation},
                       {"route", result.route},
                       {"from", result.from},
                       {"bytes", result.bytes},
                       {"value", result.value},
                       {"unit", unit_of(result.measure)}});
    if (const auto& baseline = result.baseline) {
      results.back()["baseline"] = {
          {"name", baseline->name}, {"value", baseline->value}, {"ratio", result.value / baseline->value}};
    }
  }
  const Json document{
      {"railyard", 1}, {"target", report.target}, {"results", results}, {"skipped_routes", report.skipped_routes}};
  return document.dump(2) + "\n";
}

BenchReport parse_bench_json(const std::string& text) try {
  const Json document = Json::parse(text);
  BenchReport report{document.at("target"), {}, document.at("skipped_routes")};
  for (const Json& result : document.at("results")) {
    report.results.push_back({result.at("measure"), result.at("route"), result.at("from"), result.at("operation"),
                              result.at("bytes"), result.at("value")});
    if (result.contains("baseline")) {
      report.results.back().baseline = {result["baseline"].at("name"), result["baseline"].at("value")};
    }
  }
  return report;
} catch (const Json::exception& error) {
  fail(ErrorKind::system, "cannot read the benchmark's results: {}", error.what());
}

}  // namespace railyard
