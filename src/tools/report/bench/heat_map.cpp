#include <fmt/core.h>

#include <algorithm>

#include "tools/report/bench/panels.hpp"

namespace railyard {
namespace {

/// In a larger job, a cell stands for a square of links and shows the slowest.
constexpr std::size_t kMostCells = 64;
constexpr std::size_t kMostLabels = 16;

const char* colour_of(const LinkJudge& judge, const BenchLink& link, LinkMeasure measure) {
  if (judge.is_slow(link, measure)) return "#f4796b";
  if (judge.speed(link, measure) < 0.85) return "#fde7b0";
  return link.route == "direct" ? "#b6d7f2" : "#dcebf8";
}

}  // namespace

void draw_heat_map(Canvas& canvas, const BenchPairs& pairs, LinkMeasure measure, const Box& box) {
  const LinkJudge judge(pairs);
  const std::size_t each = (pairs.hosts.size() + kMostCells - 1) / kMostCells;
  const std::size_t cells = (pairs.hosts.size() + each - 1) / each;
  std::vector<const BenchLink*> slowest(cells * cells);
  for (const BenchLink& link : pairs.links) {
    const BenchLink*& shown = slowest.at(link.from / each * cells + link.to / each);
    if (shown == nullptr || judge.speed(link, measure) < judge.speed(*shown, measure)) shown = &link;
  }

  const char* const unit = unit_of(name_of(measure));
  canvas.text(box.x, box.y + 14, fmt::format("pairs: {} from row to column, {}; red is slow", name_of(measure), unit),
              box.width, kPanelTitle);
  const double left = box.x + 110;
  const double top = box.y + 42;
  const double side = (box.bottom() - top - 12) / static_cast<double>(cells);
  const auto offset = [&](std::size_t cell) { return side * static_cast<double>(cell); };
  for (std::size_t cell = 0; cell < cells; cell += (cells + kMostLabels - 1) / kMostLabels) {
    const double centre = offset(cell) + side / 2;
    canvas.text(left + centre, top - 6, std::to_string(cell * each), 30, {});
    canvas.text(left - 5, top + centre + 3, fmt::format("{} {}", cell * each, pairs.hosts[cell * each]), 105,
                {.anchor = "end"});
  }
  for (std::size_t cell = 0; cell < slowest.size(); ++cell) {
    if (slowest[cell] == nullptr) continue;
    const BenchLink& link = *slowest[cell];
    const double x = left + offset(cell % cells);
    const double y = top + offset(cell / cells);
    const std::string figure = figure_text(value_of(link, measure));
    canvas.path(fmt::format("M{0:.1f} {1:.1f}h{2:.1f}v{2:.1f}h-{2:.1f}z", x, y, side),
                {colour_of(judge, link, measure), "#ffffff", 0.5},
                fmt::format("PE {} on {} to PE {} on {}, {}: {} {}", link.from, pairs.hosts[link.from], link.to,
                            pairs.hosts[link.to], link.route, figure, unit));
    if (side >= 30) canvas.text(x + side / 2, y + side / 2 + 3, figure, side, {.colour = "#1f2328"});
  }
}

}  // namespace railyard
