#pragma once

#include "tools/report/bench/report.hpp"

// What `railyard bench` and the programs behind it take from their command lines.
namespace railyard {

inline constexpr std::array<std::string_view, 6> kBenchTests = {"point",       "tail",    "traffic",
                                                                "collectives", "experts", "pairs"};

/// Parses a comma-separated list of tests, and returns them in running order. Throws for an unknown name or an empty
/// list.
std::vector<std::string> parse_bench_tests(std::string_view list);

/// Where a report goes: to stdout in `format`, and to each file in the format of its extension.
struct BenchOutput {
  std::string format = "text";
  std::vector<std::string> files;

  /// Throws for a format that does not exist.
  void check_formats() const;

  /// Throws for a file that cannot be written, so that a long run does not find out at its end.
  void check_files() const;

  void write(const BenchReport& report) const;
};

}  // namespace railyard
