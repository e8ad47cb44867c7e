#pragma once

#include "tools/report/trace/summary.hpp"

namespace railyard::trace {

/// Shows the largest `rows` of each table.
std::string summary_text(const Summary& summary, std::size_t rows);
std::string summary_csv(const Summary& summary);

/// A warning for each way in which the trace is not whole.
std::vector<std::string> gaps_in(const Summary& summary);

}  // namespace railyard::trace
