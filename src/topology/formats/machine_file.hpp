#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "topology/formats/snapshot.hpp"
#include "topology/model/machine.hpp"
#include "topology/model/placement.hpp"

namespace railyard {

/// A snapshot, NCCL or RCCL XML, or hwloc XML, told apart by content. Throws a usage error that names the file and
/// the place. A machine that has no name takes the file's. The caller shows Machine::warnings.
Machine read_machine_file(const std::string& path);

/// The same with its condition, which only a snapshot can hold.
Snapshot read_whole_file(const std::string& path);

/// The same for text in memory, which `source` names in messages.
Machine read_machine(std::string_view text, const std::string& source);

/// A file that may describe only part of a machine.
struct Overlay {
  Machine machine;
  std::vector<PciPlace> unknown_devices;  ///< NCCL XML can place a device without saying what it is.
  Condition condition;
};

Overlay read_overlay_file(const std::string& path);
Overlay read_overlay(std::string_view text, const std::string& source);

}  // namespace railyard
