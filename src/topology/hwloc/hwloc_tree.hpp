#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "topology/hwloc/hwloc_topology.hpp"
#include "topology/model/machine.hpp"
#include "topology/model/names.hpp"
#include "topology/model/placement.hpp"

namespace railyard {

// What live discovery and hwloc XML have in common.

/// The name, CPU type, hypervisor and NUMA nodes, with no devices yet.
Machine describe_host(const HwlocTopology& topology);

struct PciDevice {
  hwloc_obj_t object = nullptr;
  PciIdentity identity;
  PciPlace place;                     ///< Without its PCIe link: see with_links().
  std::vector<hwloc_obj_t> switches;  ///< The objects behind place.bridges.
};

std::vector<PciDevice> pci_devices(const HwlocTopology& topology);

/// None for any but a PCI device or a PCI-to-PCI bridge.
std::optional<BusId> bus_of(hwloc_obj_t object);

/// None if the object is equally near to all NUMA nodes.
std::optional<int> numa_node_of(const HwlocTopology& topology, hwloc_obj_t object);

using LinkFinder = std::function<std::optional<PcieLink>(hwloc_obj_t)>;

/// Returns the device's place with its link, and notes in `machine` the links of the switches above it.
PciPlace with_links(const PciDevice& device, const LinkFinder& link_above, Machine& machine);

}  // namespace railyard
