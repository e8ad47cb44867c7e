#include "tools/report/trace/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/pe_ranges.hpp"
#include "base/text.hpp"
#include "tools/report/table.hpp"

namespace railyard::trace {
namespace {

struct Section {
  const char* title;
  Table table;
  std::size_t left_out = 0;
};

/// The heaviest rows first.
template <class Map, class Weight, class Cells>
Section section_of(const char* title, Table::Row header, const Map& entries, std::size_t rows, Weight weight,
                   Cells cells) {
  std::vector<const typename Map::value_type*> sorted;
  sorted.reserve(entries.size());
  for (const auto& entry : entries) sorted.push_back(&entry);
  std::ranges::stable_sort(sorted, std::greater(),
                           [&](const auto* entry) { return weight(entry->first, entry->second); });
  sorted.resize(std::min(rows, sorted.size()));
  Section section{title, Table(std::move(header)), entries.size() - sorted.size()};
  for (const auto* const entry : sorted) section.table.add(cells(entry->first, entry->second));
  return section;
}

std::string milliseconds(double microseconds) { return fmt::format("{:.3f}", microseconds / 1000); }

Table::Row traffic_cells(const Summary::Way& way, const Summary::Traffic& traffic) {
  using std::to_string;
  return {to_string(way.from),
          to_string(way.to),
          std::string(way.rail),
          to_string(traffic.puts),
          to_string(traffic.gets),
          to_string(traffic.atomics),
          fmt::format("{:.0f}", traffic.bytes),
          to_string(traffic.failovers)};
}

Table::Row wait_cells(const Summary::Waiter& waiter, const Summary::Waiting& waiting) {
  const std::string awaited = waiter.awaited == Summary::kNeverEnded ? "never ended"
                              : waiter.awaited == Summary::kUnknown  ? "-"
                                                                     : std::to_string(waiter.awaited);
  return {std::to_string(waiter.pe),   awaited,
          std::string(waiter.call),    std::to_string(waiting.count),
          milliseconds(waiting.total), milliseconds(waiting.longest)};
}

std::vector<Section> sections_of(const Summary& summary, std::size_t rows) {
  const auto traffic_weight = [](const Summary::Way& way, const Summary::Traffic& traffic) {
    return std::tuple(traffic.failovers, way.from != way.to, traffic.bytes);
  };
  return {section_of("Who talks to whom", {"PE", "Peer", "Route", "Puts", "Gets", "Atomics", "Bytes"},
                     summary.of_program, rows, traffic_weight, traffic_cells),
          section_of("What the host gave each rail",
                     {"PE", "Peer", "Rail", "Puts", "Gets", "Atomics", "Bytes", "Failovers"}, summary.of_network, rows,
                     traffic_weight, traffic_cells),
          section_of(
              "Who waits for whom", {"PE", "For PE", "In", "Waits", "Total ms", "Longest ms"}, summary.waits, rows,
              [](const Summary::Waiter& waiter, const Summary::Waiting& waiting) {
                return std::pair(waiter.awaited == Summary::kNeverEnded, waiting.total);
              },
              wait_cells)};
}

}  // namespace

std::vector<std::string> gaps_in(const Summary& summary) {
  std::set<int> missing;
  for (int pe = 0; pe < summary.pe_count; ++pe) {
    if (!summary.recorded_pes.contains(pe)) missing.insert(pe);
  }
  std::set<int> droppers;
  double dropped = 0;
  for (const auto& [pe, events] : summary.dropped) {
    droppers.insert(pe);
    dropped += static_cast<double>(events);
  }
  std::vector<std::string> gaps;
  if (!missing.empty())
    gaps.push_back(fmt::format("the trace has nothing of {}: killed, or in a file of its own", pe_ranges(missing)));
  if (!droppers.empty()) {
    gaps.push_back(fmt::format("{} dropped {:.0f} events, so the sums are too low; raise RAILYARD_TRACE_EVENTS",
                               pe_ranges(droppers), dropped));
  }
  return gaps;
}

std::string summary_text(const Summary& summary, std::size_t rows) {
  std::string text = fmt::format("{}, {} in {} ms\n", counted(summary.pe_count, "PE"), counted(summary.events, "event"),
                                 milliseconds(summary.last_time));
  for (const Section& section : sections_of(summary, rows)) {
    if (section.table.empty()) continue;
    text += fmt::format("\n{}\n{}", section.title, section.table.text());
    if (section.left_out != 0)
      text += fmt::format("and {}; --format csv prints all\n", counted(section.left_out, "smaller row"));
  }
  return text;
}

std::string summary_csv(const Summary& summary) {
  std::string text;
  for (const Section& section : sections_of(summary, SIZE_MAX))
    text += (text.empty() ? "" : "\n") + section.table.csv();
  return text;
}

}  // namespace railyard::trace
