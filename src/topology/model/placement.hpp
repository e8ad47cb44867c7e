#pragma once

#include <optional>
#include <vector>

#include "topology/model/machine.hpp"

namespace railyard {

/// Where a PCI device sits: the fields that a Gpu and a Nic have in common.
struct PciPlace {
  BusId bus;
  std::optional<int> numa;
  std::vector<BusId> bridges;
  std::optional<BusId> host_bridge;
  std::optional<PcieLink> pcie;
};

template <class Device>
void put_at(Device& device, const PciPlace& place) {
  device.bus = place.bus;
  device.numa = place.numa;
  device.bridges = place.bridges;
  device.host_bridge = place.host_bridge;
  device.pcie = place.pcie;
}

template <class Device>
Device device_at(const PciPlace& place) {
  Device device;
  put_at(device, place);
  return device;
}

/// Calls `visit` with each GPU and then each NIC.
template <class MachineOrConst, class Visit>
void for_each_device(MachineOrConst& machine, Visit visit) {
  for (auto& gpu : machine.gpus) visit(gpu);
  for (auto& nic : machine.nics) visit(nic);
}

}  // namespace railyard
