#pragma once

#include <map>

#include "tools/report/bench/report.hpp"

namespace railyard {

enum class LinkMeasure { bandwidth, latency };
inline constexpr std::array kLinkMeasures = {LinkMeasure::bandwidth, LinkMeasure::latency};

inline const char* name_of(LinkMeasure measure) { return measure == LinkMeasure::latency ? "latency" : "bandwidth"; }

inline double value_of(const BenchLink& link, LinkMeasure measure) {
  return measure == LinkMeasure::latency ? link.latency : link.bandwidth;
}

/// Compares each link with the median of its kind. Links are of one kind if they take the same route and either both
/// stay on one host or both leave it.
class LinkJudge {
 public:
  explicit LinkJudge(const BenchPairs& pairs);

  /// 1 at the median, and 0.5 for half its bandwidth or twice its latency.
  double speed(const BenchLink& link, LinkMeasure measure) const;

  double median(const BenchLink& link, LinkMeasure measure) const;

  bool is_slow(const BenchLink& link, LinkMeasure measure) const;
  bool is_slow(const BenchLink& link) const;

  /// The slowest first.
  std::vector<const BenchLink*> slow_links() const;

  /// Sentences on the medians, on each PE most of whose links are slow, and on the slowest links.
  std::vector<std::string> findings() const;

 private:
  std::string kind_of(const BenchLink& link) const;

  const BenchPairs& pairs_;
  std::map<std::string, BenchLink> medians_;
};

}  // namespace railyard
