#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace railyard {

/// Several costs, compared lexicographically: no amount of a later one outweighs an earlier one.
using Cost = std::array<std::int64_t, 6>;

struct Choice {
  std::size_t bin;
  Cost cost;
};

/// Puts each item into one of the bins that it may choose, at the least total cost. The k-th item in a bin costs
/// `slots[bin][k]` on top of its choice; those costs must not be negative or fall, and the slots must suffice.
/// Returns each item's bin. This is a minimum-cost flow, by successive shortest paths.
std::vector<std::size_t> match(const std::vector<std::vector<Choice>>& items,
                               const std::vector<std::vector<Cost>>& slots);

}  // namespace railyard
