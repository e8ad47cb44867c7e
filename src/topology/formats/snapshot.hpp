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

/// Replaces each invalid byte with U+FFFD, as writing a snapshot does. Readers apply it to NIC names, so that their
/// order and uniqueness survive a snapshot.
std::string to_valid_utf8(std::string_view text);

/// `source` names the text in messages.
Snapshot read_whole_snapshot(std::string_view text, const std::string& source);
Machine read_snapshot(std::string_view text, const std::string& source);

}  // namespace railyard
