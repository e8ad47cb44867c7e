#include "tools/report/table.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace railyard {
namespace {

std::string csv_cell(std::string_view cell) {
  std::string text = printable(cell);
  const bool is_formula = text.size() > 1 && text.find_first_of("=+-@") == 0 && !parse_number<double>(text);
  if (is_formula) text.insert(0, 1, '\'');
  if (text.find_first_of(",\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string csv_line(const Table::Row& cells) {
  std::string line;
  for (const std::string& cell : cells) line.append(&cell == &cells.front() ? "" : ",").append(csv_cell(cell));
  return line + '\n';
}

}  // namespace

void Table::add(Row row) {
  row.resize(rows_.front().size());
  rows_.push_back(std::move(row));
}

std::string Table::text(std::string_view separator) const {
  std::vector<std::size_t> widths(rows_.front().size());
  for (const Row& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string joint(separator);
  std::ranges::replace(joint, ' ', '-');
  std::ranges::replace(joint, '|', '+');
  std::string text;
  for (const Row& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text.append(i > 0 ? separator : "").append(printable(row[i])).append(widths[i] - width_of(row[i]), ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
    if (&row != &rows_.front()) continue;
    for (std::size_t i = 0; i < widths.size(); ++i) text.append(i > 0 ? joint : "").append(widths[i], '-');
    text += '\n';
  }
  return text;
}

std::string Table::csv() const {
  std::string text;
  for (const Row& row : rows_) text += csv_line(row);
  return text;
}

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace railyard
