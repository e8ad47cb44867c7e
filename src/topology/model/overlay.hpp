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

/// Takes from the file where devices sit, which a VM hides, and keeps from the live machine which devices exist and
/// their state. If none of the file's GPUs exist, all are added, for the CPU target to simulate. `source` names the
/// file in warnings.
void apply_overlay(Machine& live, const Overlay& file, const std::string& source);

}  // namespace railyard
