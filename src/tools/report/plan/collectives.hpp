#pragma once

#include "plan/plan.hpp"

namespace railyard {

/// A line for each collective of all PEs, which says what algorithm each range of sizes takes on that PE.
std::vector<std::string> describe_collectives(const Plan& plan, int pe);

}  // namespace railyard
