#include <fmt/core.h>

#include <algorithm>

#include "tools/report/bench/panels.hpp"

namespace railyard {
namespace {

constexpr double kPageMargin = 20;
constexpr double kPageWidth = 990;
constexpr std::size_t kChartsAcross = 3;
constexpr double kChartHeight = 210;

/// Colours that most of the colour-blind can tell apart.
Ink ink_of(const BenchResult& result) {
  if (result.from == "stream") return {.stroke = "#444444", .width = 1.5};
  const bool in_kernel = result.from == "kernel";
  if (result.route == "direct") return {.stroke = in_kernel ? "#0072b2" : "#56b4e9", .width = 1.5};
  if (result.route == "network") return {.stroke = in_kernel ? "#d55e00" : "#e69f00", .width = 1.5};
  return {.stroke = in_kernel ? "#009e73" : "#cc79a7", .width = 1.5};
}

/// An operation gets a chart of its own if it has percentiles or several sizes. The others share one.
std::vector<Chart> charts_of(const BenchReport& report) {
  std::vector<Chart> charts;
  for (const BenchResult& result : report.results) {
    const bool stands_alone =
        result.percentiles || std::ranges::any_of(report.results, [&](const BenchResult& other) {
          return other.test == result.test && other.operation == result.operation && other.bytes != result.bytes;
        });
    const std::string title = fmt::format("{}: {}, {}", result.test, stands_alone ? result.operation : result.measure,
                                          unit_of(result.measure));
    const auto found = std::ranges::find(charts, title, &Chart::title);
    Chart& chart = found != charts.end() ? *found : charts.emplace_back(Chart{title, stands_alone});

    const std::string name = fmt::format("{}, {}", result.route, result.from);
    Ink ink = ink_of(result);
    for (std::size_t i = 0; result.percentiles && i < kPercentileNames.size(); ++i) {
      chart.add(name, ink, kPercentileNames[i], (*result.percentiles)[i]);
    }
    if (result.percentiles) continue;
    const std::string label = stands_alone ? bench_size_text(result.bytes) : result.operation;
    chart.add(name, ink, label, result.value);
    ink.dashed = true;
    if (result.baseline) chart.add(name + ", baseline", ink, label, result.baseline->value);
  }
  return charts;
}

/// Returns the y of the legend's lower edge.
double draw_legend(Canvas& canvas, const std::vector<Chart>& charts, double top) {
  constexpr std::size_t kAcross = 6;
  std::map<std::string, Ink> inks;
  for (const Chart& chart : charts) {
    for (const Chart::Series& series : chart.series) inks[series.name] = series.ink;
  }
  double y = top;
  std::size_t place = 0;
  for (const auto& [name, ink] : inks) {
    if (place % kAcross == 0) y += 16;
    const double x = kPageMargin + kPageWidth / kAcross * static_cast<double>(place++ % kAcross);
    canvas.path(fmt::format("M{} {}h18", x, y - 3), ink);
    canvas.text(x + 22, y, name, kPageWidth / kAcross - 24, {.anchor = "start"});
  }
  return y + 12;
}

}  // namespace

std::string bench_svg(const BenchReport& report) {
  const std::string title = fmt::format("Railyard: {} PEs on the {} target", report.pes, report.target);
  Canvas canvas(title);
  canvas.text(kPageMargin, 30, title, kPageWidth, {16, kPanelTitle.colour, true, "start"});
  const std::vector<Chart> charts = charts_of(report);
  double y = draw_legend(canvas, charts, 36);
  for (std::size_t place = 0; place < charts.size(); ++place) {
    const double width = kPageWidth / kChartsAcross;
    if (place % kChartsAcross == 0) y += kChartHeight;
    const double x = kPageMargin + width * static_cast<double>(place % kChartsAcross);
    draw_chart(canvas, charts[place], {x, y - kChartHeight, width, kChartHeight});
  }
  for (const BenchPairs& pairs : report.pairs) {
    const double height = 54 + std::min(48 * static_cast<double>(pairs.hosts.size()), 370.0);
    double x = kPageMargin;
    for (const LinkMeasure measure : kLinkMeasures) {
      draw_heat_map(canvas, pairs, measure, {x, y, kPageWidth / 2, height});
      x += kPageWidth / 2;
    }
    y += height;
    for (const std::string& line : LinkJudge(pairs).findings()) {
      canvas.text(kPageMargin, y += 15, line, kPageWidth, {.size = 11, .anchor = "start"});
    }
    y += 15;
  }
  return canvas.finish(kPageWidth + 2 * kPageMargin, y + kPageMargin);
}

}  // namespace railyard
