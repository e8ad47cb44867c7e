#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace railyard {

/// Rows of text under a header, for a terminal or as CSV.
class Table {
 public:
  using Row = std::vector<std::string>;

  explicit Table(Row header) : rows_{std::move(header)} {}

  /// Cells left out are empty.
  void add(Row row);
  bool empty() const { return rows_.size() == 1; }

  /// Aligned columns with `separator` between them, and a rule under the header.
  std::string text(std::string_view separator = " | ") const;

  /// As RFC 4180 quotes it. A cell that a spreadsheet would run as a formula gets an apostrophe in front.
  std::string csv() const;

 private:
  std::vector<Row> rows_;
};

/// In code points.
std::size_t width_of(std::string_view text);

}  // namespace railyard
