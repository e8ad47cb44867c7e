#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace railyard {

struct BenchBaseline {
  std::string name;
  double value = 0;
};

inline constexpr std::array kPercentileNames = {"p50", "p90", "p99", "max"};
using Percentiles = std::array<double, kPercentileNames.size()>;

struct BenchResult {
  std::string test;
  std::string measure;  ///< latency, rate or bandwidth, which settles the unit of the values
  std::string route;
  std::string from;
  std::string operation;
  std::size_t bytes = 0;
  double value = 0;  ///< Of the best round; with percentiles, the median.
  std::optional<BenchBaseline> baseline;
  std::optional<Percentiles> percentiles;
  std::optional<double> bus_bandwidth;  ///< Of a collective, in GB/s.
};

inline constexpr std::size_t kLinkBytes = 1 << 20;

/// From one PE to another, in kernels: half a round trip of one word, and puts of kLinkBytes.
struct BenchLink {
  int from = 0;
  int to = 0;
  std::string route;
  double latency = 0;
  double bandwidth = 0;
};

/// All ordered pairs of one job's PEs.
struct BenchPairs {
  std::vector<std::string> hosts;  ///< Of each PE.
  std::vector<BenchLink> links;
};

struct BenchReport {
  std::string target;
  int pes = 2;
  std::vector<BenchResult> results;
  std::vector<BenchPairs> pairs;
  std::vector<std::string> routes;  ///< Of each job that ran: direct, network or mixed.
  std::vector<std::string> skipped_routes;
};

/// Converts the time of one operation to the result's unit.
double figure_of(const BenchResult& result, double seconds);

/// Nearest-rank percentiles, so each is one of the samples. `samples` must not be empty.
Percentiles percentiles_of(std::vector<double> samples);

const char* unit_of(std::string_view measure);
std::string bench_size_text(std::size_t bytes);
std::string figure_text(double value);

std::string bench_table(const BenchReport& report);
std::string bench_csv(const BenchReport& report);
std::string bench_json(const BenchReport& report);
std::string bench_svg(const BenchReport& report);
BenchReport parse_bench_json(const std::string& text);

}  // namespace railyard
