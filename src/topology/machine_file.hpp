#pragma once

#include <string>
#include <string_view>

#include "topology/machine.hpp"

namespace railyard {

/// A snapshot, NCCL or RCCL XML, or hwloc XML, told apart by content. Throws a usage error that names the file and
/// the place. A machine that has no name takes the file's. The caller shows Machine::warnings.
Machine read_machine_file(const std::string& path);

/// The same for text in memory, which `source` names in messages.
Machine read_machine(std::string_view text, const std::string& source);

}  // namespace railyard
