#include "base/pe_ranges.hpp"

#include <fmt/format.h>

#include <vector>

namespace railyard {

std::string pe_ranges(const std::set<int>& pes) {
  constexpr std::size_t kMostRanges = 16;
  std::vector<std::string> ranges;
  auto next = pes.begin();
  while (next != pes.end() && ranges.size() < kMostRanges) {
    const int first = *next;
    int last = first;
    for (++next; next != pes.end() && *next == last + 1; ++next) ++last;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return fmt::format("PE{} {}{}", pes.size() == 1 ? "" : "s", fmt::join(ranges, ", "),
                     next == pes.end() ? "" : fmt::format(" and {} more", std::distance(next, pes.end())));
}

}  // namespace railyard
