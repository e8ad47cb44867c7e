#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "topology/discover/sysfs.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

struct ListedNic {
  Nic nic;
  std::optional<BusId> pci_device;  ///< Its PCI device; for Soft-RoCE, which has none, that of its interface.
};

/// Every RDMA device that the kernel lists, with its ports but not their GIDs. None is usable until it is opened.
std::vector<ListedNic> list_rdma_devices(const Sysfs& sysfs);

/// A Slingshot NIC has no verbs device.
Nic describe_slingshot(const Sysfs& sysfs, const BusId& bus);

/// Tries to open each verbs NIC and EFA, and gives those that open their MTUs and GID tables.
void open_rdma_devices(Machine& machine);

/// Whether this build has libibverbs.
bool has_verbs();

/// Whether the NIC's provider and driver can register a dma-buf; unknown if it does not open.
std::optional<bool> supports_dma_buf(const std::string& nic);

/// Marks each port whose GIDs lie on a bond, or on a VLAN over one, and gives it the speed of the whole bond.
void find_bonds(const Sysfs& sysfs, Nic& nic);

}  // namespace railyard
