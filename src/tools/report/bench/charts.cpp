#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tools/report/bench/panels.hpp"

namespace railyard {

void Chart::add(const std::string& name, const Ink& ink, const std::string& label, double value) {
  const std::size_t place = std::ranges::find(labels, label) - labels.begin();
  if (place == labels.size()) labels.push_back(label);
  const auto found = std::ranges::find(series, name, &Series::name);
  (found != series.end() ? *found : series.emplace_back(Series{name, ink})).points.push_back({place, value});
}

void draw_chart(Canvas& canvas, const Chart& chart, const Box& box) {
  const Box area{box.x + 44, box.y + 28, box.width - 60, box.height - 62};
  double lowest = INFINITY;
  double highest = 0;
  for (const Chart::Series& series : chart.series) {
    for (const Chart::Point& point : series.points) {
      lowest = std::min(lowest, point.value);
      highest = std::max(highest, point.value);
    }
  }
  const auto bottom = static_cast<int>(std::floor(std::log10(lowest)));
  const int top = static_cast<int>(std::floor(std::log10(highest))) + 1;
  const double step = area.width / static_cast<double>(chart.labels.size());
  const auto x_of = [&](std::size_t label) { return area.x + step * (static_cast<double>(label) + 0.5); };
  const auto y_of = [&](double power) { return area.bottom() - area.height * (power - bottom) / (top - bottom); };

  canvas.text(box.x, box.y + 14, chart.title, box.width - 10, kPanelTitle);
  for (int power = bottom; power <= top; ++power) {
    canvas.path(fmt::format("M{} {:.1f}h{}", area.x, y_of(power), area.width), {.stroke = "#d0d7de"});
    canvas.text(area.x - 5, y_of(power) + 3, fmt::format("{:g}", std::pow(10, power)), 40, {.anchor = "end"});
  }
  for (std::size_t label = 0; label < chart.labels.size(); ++label) {
    // Crowded labels alternate between two lines.
    const bool staggers = chart.labels.size() > (chart.joined ? 5 : 3);
    const double drop = staggers && label % 2 == 1 ? 26 : 14;
    canvas.text(x_of(label), area.bottom() + drop, chart.labels[label], staggers ? 1.9 * step : step, {});
  }

  for (const Chart::Series& series : chart.series) {
    std::string line;
    for (const Chart::Point& point : series.points) {
      const double x = x_of(point.label);
      const double y = y_of(std::log10(point.value));
      line += fmt::format("{}{:.1f} {:.1f}", line.empty() ? 'M' : 'L', x, y);
      canvas.box({x - 3, y - 3, 6, 6}, {series.ink.dashed ? "none" : series.ink.stroke, series.ink.stroke},
                 fmt::format("{}, {}: {}", series.name, chart.labels[point.label], figure_text(point.value)));
    }
    if (chart.joined) canvas.path(line, series.ink, series.name);
  }
}

}  // namespace railyard
