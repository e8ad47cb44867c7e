#pragma once

#include <optional>
#include <vector>

#include "topology/model/machine.hpp"

namespace railyard {

/// A node of the PCIe tree that the devices' `bridges` lists describe.
struct TreeNode {
  enum class Kind { numa_node, host_bridge, pcie_switch, gpu, nic };

  Kind kind = Kind::numa_node;
  std::optional<int> numa;         ///< Of a NUMA node; absent for the one that holds the devices with none.
  std::optional<BusId> bus;        ///< Absent for a NUMA node, and for a NIC that has no address.
  std::size_t index = 0;           ///< A device's index in Machine::gpus or Machine::nics.
  std::vector<TreeNode> children;  ///< By address.

  bool is_device() const { return kind == Kind::gpu || kind == Kind::nic; }
};

/// One root for each NUMA node, by id, and a last one if some devices have no node.
std::vector<TreeNode> pcie_tree(const Machine& machine);

}  // namespace railyard
