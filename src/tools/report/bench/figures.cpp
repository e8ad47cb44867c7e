#include <fmt/core.h>

#include <algorithm>

#include "tools/report/bench/report.hpp"

namespace railyard {

double figure_of(const BenchResult& result, double seconds) {
  if (result.measure == "latency") return seconds * 1e6;
  return result.measure == "rate" ? 1e-6 / seconds : static_cast<double>(result.bytes) * 1e-9 / seconds;
}

Percentiles percentiles_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  const auto at = [&](std::size_t percent) { return samples.at((samples.size() * percent + 99) / 100 - 1); };
  return {at(50), at(90), at(99), at(100)};
}

const char* unit_of(std::string_view measure) {
  if (measure == "latency") return "us";
  return measure == "rate" ? "Mops/s" : "GB/s";
}

std::string bench_size_text(std::size_t bytes) {
  if (bytes == 0) return "-";
  if (bytes % (1 << 20) == 0) return fmt::format("{} MiB", bytes >> 20);
  return bytes % (1 << 10) == 0 ? fmt::format("{} KiB", bytes >> 10) : fmt::format("{} B", bytes);
}

std::string figure_text(double value) {
  return value < 99.95 ? fmt::format("{:#.3g}", value) : fmt::format("{:.0f}", value);
}

}  // namespace railyard
