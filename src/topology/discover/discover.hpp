#pragma once

#include "base/settings.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

class HwlocTopology;
class Sysfs;

/// The live machine, with RAILYARD_TOPO_FILE laid over it. The caller shows Machine::warnings.
Machine discover(const Settings& settings);

/// A string that all processes of one machine share, and no process of another.
std::string machine_identity();

/// The part of discovery that needs no driver: CPUs, the PCIe tree, and the GPUs and NICs on it.
Machine discover_from_sysfs(const HwlocTopology& topology, const Sysfs& sysfs);

}  // namespace railyard
