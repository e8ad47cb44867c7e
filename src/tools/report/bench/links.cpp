#include "tools/report/bench/links.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace railyard {
namespace {

// A link that has lost half its lanes or half its rate must stand out, and ordinary noise must not.
constexpr double kLeastBandwidth = 2.0 / 3;
constexpr double kLongestLatency = 2;

constexpr std::size_t kMostNamed = 16;

/// The median. Of two middle values it takes the better, so that of just two links the bad one stands out.
double middle(std::vector<const BenchLink*>& links, LinkMeasure measure) {
  const auto place = links.begin() + (std::ssize(links) - (measure == LinkMeasure::latency ? 1 : 0)) / 2;
  std::ranges::nth_element(links, place, {}, [&](const BenchLink* link) { return value_of(*link, measure); });
  return value_of(**place, measure);
}

}  // namespace

LinkJudge::LinkJudge(const BenchPairs& pairs) : pairs_(pairs) {
  std::map<std::string, std::vector<const BenchLink*>> kinds;
  for (const BenchLink& link : pairs.links) kinds[kind_of(link)].push_back(&link);
  for (auto& [kind, links] : kinds) {
    medians_[kind] = {.latency = middle(links, LinkMeasure::latency),
                      .bandwidth = middle(links, LinkMeasure::bandwidth)};
  }
}

std::string LinkJudge::kind_of(const BenchLink& link) const {
  return link.route + (pairs_.hosts.at(link.from) == pairs_.hosts.at(link.to) ? ", one host" : ", two hosts");
}

double LinkJudge::median(const BenchLink& link, LinkMeasure measure) const {
  return value_of(medians_.at(kind_of(link)), measure);
}

double LinkJudge::speed(const BenchLink& link, LinkMeasure measure) const {
  const double ratio = value_of(link, measure) / median(link, measure);
  return measure == LinkMeasure::latency ? 1 / ratio : ratio;
}

bool LinkJudge::is_slow(const BenchLink& link, LinkMeasure measure) const {
  return speed(link, measure) < (measure == LinkMeasure::latency ? 1 / kLongestLatency : kLeastBandwidth);
}

bool LinkJudge::is_slow(const BenchLink& link) const {
  return std::ranges::any_of(kLinkMeasures, [&](LinkMeasure measure) { return is_slow(link, measure); });
}

std::vector<const BenchLink*> LinkJudge::slow_links() const {
  std::multimap<double, const BenchLink*> by_speed;
  for (const BenchLink& link : pairs_.links) {
    if (!is_slow(link)) continue;
    by_speed.emplace(std::min(speed(link, LinkMeasure::latency), speed(link, LinkMeasure::bandwidth)), &link);
  }
  std::vector<const BenchLink*> slow;
  slow.reserve(by_speed.size());
  for (const auto& [relative, link] : by_speed) slow.push_back(link);
  return slow;
}

std::vector<std::string> LinkJudge::findings() const {
  const auto name = [&](int pe) { return fmt::format("PE {} on {}", pe, printable(pairs_.hosts.at(pe))); };
  std::vector<std::string> lines;
  lines.reserve(medians_.size());
  for (const auto& [kind, link] : medians_) {
    lines.push_back(
        fmt::format("Median ({}): {} GB/s, {} us", kind, figure_text(link.bandwidth), figure_text(link.latency)));
  }
  const std::vector<const BenchLink*> slow = slow_links();
  lines.push_back(fmt::format("Slow for their kind: {} of {} links", slow.size(), pairs_.links.size()));

  // A bad NIC or GPU slows all of a PE's links of one kind, in one direction at least.
  std::map<std::pair<int, std::string>, std::pair<int, int>> slow_and_all;
  for (const BenchLink& link : pairs_.links) {
    for (const int pe : {link.from, link.to}) {
      auto& [slow_here, all] = slow_and_all[{pe, kind_of(link)}];
      slow_here += is_slow(link) ? 1 : 0;
      ++all;
    }
  }
  for (const auto& [place, counts] : slow_and_all) {
    if (counts.first < 3 || 2 * counts.first < counts.second) continue;
    lines.push_back(fmt::format("Suspect {}: {} of its {} links ({}) are slow", name(place.first), counts.first,
                                counts.second, place.second));
  }

  for (std::size_t i = 0; i < std::min(slow.size(), kMostNamed); ++i) {
    const BenchLink& link = *slow[i];
    const LinkMeasure measure = is_slow(link, LinkMeasure::bandwidth) ? LinkMeasure::bandwidth : LinkMeasure::latency;
    lines.push_back(fmt::format("Slow: {} to {} ({}), {} {} where the median is {}", name(link.from), name(link.to),
                                link.route, figure_text(value_of(link, measure)), unit_of(name_of(measure)),
                                figure_text(median(link, measure))));
  }
  if (slow.size() > kMostNamed)
    lines.push_back(fmt::format("CSV and JSON list the other {}", slow.size() - kMostNamed));
  return lines;
}

}  // namespace railyard
