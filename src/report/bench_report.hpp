#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace railyard {

struct BenchBaseline {
  std::string name;
  double value = 0;
};

struct BenchResult {
  std::string measure;  ///< latency, rate or bandwidth, which settles the unit of the values
  std::string route;
  std::string from;
  std::string operation;
  std::size_t bytes = 0;
  double value = 0;
  std::optional<BenchBaseline> baseline;
};

struct BenchReport {
  std::string target;
  std::vector<BenchResult> results;
  std::vector<std::string> skipped_routes;
};

/// The value, in the result's unit, of an operation that takes so long.
double figure_of(const BenchResult& result, double seconds);

std::string bench_table(const BenchReport& report);
std::string bench_json(const BenchReport& report);
BenchReport parse_bench_json(const std::string& text);

}  // namespace railyard
