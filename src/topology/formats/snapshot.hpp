#pragma once

#include <string>
#include <string_view>

#include "topology/model/condition.hpp"

namespace railyard {

struct Snapshot {
  Machine machine;
  Condition condition;
};

std::string write_snapshot(const Machine& machine, const Condition& condition = {});

/// With U+FFFD for each byte that is not UTF-8, as a snapshot holds it. NICs are told apart and sorted by such names.
std::string to_valid_utf8(std::string_view text);

/// `source` names the text in messages.
Snapshot read_whole_snapshot(std::string_view text, const std::string& source);
Machine read_snapshot(std::string_view text, const std::string& source);

}  // namespace railyard
