#include "tools/report/plan/collectives.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <railyard/detail/algorithm_choice.hpp>
#include <ranges>

namespace railyard {
namespace {

using detail::Collective;
using detail::TeamShape;

struct CollectiveRow {
  const char* name;
  Collective kind;
  const char* direct;
  const char* flat;
};

constexpr CollectiveRow kCollectiveRows[] = {
    {"reduce", Collective::reduce, "reduce-scatter and gather", "recursive halving and doubling"},
    {"reduce_scatter", Collective::reduce_scatter, "each reads all sources", "each reads all sources"},
    {"broadcast", Collective::broadcast, "each reads the root", "a binomial tree"},
    {"fcollect", Collective::fcollect, "each writes to all", "Bruck's doubling"},
    {"all_to_all", Collective::all_to_all, "each writes to all", "each writes to all"}};

TeamShape shape_of_world(const Plan& plan) {
  std::map<int, int> sizes;
  for (const int island : plan.islands()) ++sizes[island];
  return {plan.pe_count(), static_cast<int>(sizes.size()), std::ranges::min(sizes | std::views::values)};
}

std::string_view algorithm_for(const CollectiveRow& row, TeamShape shape, std::size_t bytes, bool has_multicast) {
  if (shape.groups != 1) return detail::takes_two_levels(row.kind, shape, bytes) ? "two levels" : row.flat;
  if (detail::is_eager(row.kind, shape.members, bytes)) return "one step";
  return row.kind == Collective::reduce && has_multicast ? "NVLink multicast, if the driver allows it" : row.direct;
}

/// A choice changes only just above a multiple of 8 bytes, and never changes back.
std::string describe_sizes(const CollectiveRow& row, TeamShape shape, bool has_multicast) {
  constexpr std::size_t kWords = std::size_t{1} << 30;
  const auto for_words = [&](std::size_t words) { return algorithm_for(row, shape, 8 * words, has_multicast); };
  const std::string_view small = for_words(1);
  const auto sizes = std::views::iota(std::size_t{1}, kWords);
  const auto large = std::ranges::partition_point(sizes, [&](std::size_t words) { return for_words(words) == small; });
  if (large == sizes.end()) return std::string(small);
  return fmt::format("{} up to {} B, then {}", small, 8 * (*large - 1), for_words(*large));
}

}  // namespace

std::vector<std::string> describe_collectives(const Plan& plan, int pe) {
  const TeamShape shape = shape_of_world(plan);
  const bool has_multicast = plan.wants_multicast(pe);
  std::vector<std::string> lines;
  if (shape.groups != 1 && shape.groups != shape.members) {
    lines.push_back(fmt::format("{} groups of PEs that map each other; with two levels, {} of each take the network",
                                shape.groups, shape.owners));
  }
  for (const CollectiveRow& row : kCollectiveRows) {
    lines.push_back(fmt::format("{}: {}", row.name, describe_sizes(row, shape, has_multicast)));
  }
  return lines;
}

}  // namespace railyard
