#pragma once

#include "tools/report/bench/links.hpp"
#include "tools/report/machine/canvas.hpp"

// The parts of the benchmark's picture. Each draws within its box.
namespace railyard {

inline constexpr Font kPanelTitle{12, "#1f2328", true, "start"};

/// Values over a row of labels, on a logarithmic scale.
struct Chart {
  struct Point {
    std::size_t label;
    double value;
  };

  struct Series {
    std::string name;
    Ink ink;
    std::vector<Point> points;
  };

  std::string title;
  bool joined = true;  ///< The labels have an order, so a line may join the points.
  std::vector<std::string> labels;
  std::vector<Series> series;

  void add(const std::string& name, const Ink& ink, const std::string& label, double value);
};

void draw_chart(Canvas& canvas, const Chart& chart, const Box& box);

/// A row for each sender and a column for each receiver. The colour shows a link's speed against the median of its
/// kind.
void draw_heat_map(Canvas& canvas, const BenchPairs& pairs, LinkMeasure measure, const Box& box);

}  // namespace railyard
