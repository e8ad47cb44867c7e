#pragma once

#include <string>
#include <vector>

#include "topology/model/condition.hpp"
#include "topology/model/machine.hpp"
#include "topology/model/placement.hpp"

namespace railyard {

/// A file that may describe only part of a machine.
struct Overlay {
  Machine machine;
  std::vector<PciPlace> unknown_devices;  ///< NCCL XML can place a device without saying what it is.
  Condition condition;
};

/// The file says where devices sit, which a VM hides. The live machine says which exist and what state they are in.
/// A file none of whose GPUs exist adds them all, for the CPU target to take on. `source` names the file in warnings.
void apply_overlay(Machine& live, const Overlay& file, const std::string& source);

}  // namespace railyard
