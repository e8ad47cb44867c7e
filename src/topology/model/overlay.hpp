#pragma once

#include <string>

#include "topology/formats/machine_file.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

/// The file says where devices sit, which a VM hides. The live machine says which exist and what state they are in.
/// A file none of whose GPUs exist adds them all, for the CPU target to take on. `source` names the file in warnings.
void apply_overlay(Machine& live, const Overlay& file, const std::string& source);

}  // namespace railyard
