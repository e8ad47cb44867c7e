#pragma once

#include <string>
#include <string_view>

#include "topology/machine.hpp"

namespace railyard {

std::string write_snapshot(const Machine& machine);

/// `source` names the text in messages.
Machine read_snapshot(std::string_view text, const std::string& source);

}  // namespace railyard
