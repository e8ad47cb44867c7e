#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "topology/formats/snapshot.hpp"
#include "topology/model/machine.hpp"
#include "topology/model/overlay.hpp"

namespace railyard {

/// A snapshot, NCCL or RCCL XML, hwloc XML or a GPU tool's matrix, told apart by content. Throws a usage error that
/// names the file and the place. A machine that has no name takes the file's. Of several hosts it gives the first, with
/// a warning. The caller shows Machine::warnings.
Machine read_machine_file(const std::string& path);

/// The same with its condition, which only a snapshot can hold.
Snapshot read_whole_file(const std::string& path);

/// The same for text in memory, which `source` names in messages.
Machine read_machine(std::string_view text, const std::string& source);

/// The same with every host of the file, in its order. Only an NCCL dump can hold several.
std::vector<Snapshot> read_every_whole_file(const std::string& path);
std::vector<Machine> read_every_machine_file(const std::string& path);
std::vector<Machine> read_every_machine(std::string_view text, const std::string& source);

/// The same for a file that may describe only part of a machine. Refuses made-up addresses.
Overlay read_overlay_file(const std::string& path);
Overlay read_overlay(std::string_view text, const std::string& source);

}  // namespace railyard
