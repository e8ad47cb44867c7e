#pragma once

#include <set>
#include <string>

namespace railyard {

/// As in "PE 3" or "PEs 0-2, 7". A long list is cut short.
std::string pe_ranges(const std::set<int>& pes);

}  // namespace railyard
