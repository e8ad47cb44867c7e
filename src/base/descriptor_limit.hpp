#pragma once

#include <cstddef>

namespace railyard {

/// Raises the soft limit on open descriptors, as far as the hard limit lets it, so that the program keeps as many as it
/// started with beside `count` of ours. Calls do not add up. Returns the limit then in force.
std::size_t allow_descriptors(std::size_t count);

/// Otherwise the next file opened would become stdin, stdout or stderr, and get the program's output. Reads and writes
/// of those still fail.
void occupy_closed_standard_descriptors();

}  // namespace railyard
