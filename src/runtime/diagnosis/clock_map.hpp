#pragma once

#include <cmath>
#include <cstdint>

namespace railyard {

/// Takes the times of one clock to those of another, along the line through the first and the latest pair of readings.
/// With no reading the clocks are the same.
class ClockMap {
 public:
  struct Reading {
    std::uint64_t from = 0;
    std::uint64_t to = 0;  ///< In nanoseconds.
  };

  bool is_identity() const { return first_.to == 0; }

  void add(Reading reading) {
    if (is_identity()) {
      first_ = reading;
      return;
    }
    if (reading.from <= first_.from || reading.to <= first_.to) return;
    const auto nanoseconds = static_cast<double>(reading.to - first_.to);
    const double megahertz = 1000 * static_cast<double>(reading.from - first_.from) / nanoseconds;
    // A reading is off by microseconds. Over less than a second that is more than a crystal is off its nominal rate.
    const bool is_nominal = nanoseconds < 1e9 && std::abs(megahertz - std::round(megahertz)) < megahertz / 100;
    rate_ = 1000 / (is_nominal ? nominal(megahertz) : megahertz);
  }

  std::uint64_t operator()(std::uint64_t time) const {
    if (is_identity()) return time;
    return first_.to + std::llround(static_cast<double>(static_cast<std::int64_t>(time - first_.from)) * rate_);
  }

 private:
  static double nominal(double megahertz) { return std::abs(megahertz - 1000) < 10 ? 1000 : std::round(megahertz); }

  Reading first_;
  double rate_ = 1;
};

}  // namespace railyard
