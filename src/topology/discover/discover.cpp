#include "topology/discover/discover.hpp"

#include <fmt/core.h>
#include <numa.h>
#include <sys/utsname.h>

#include <algorithm>

#include "topology/discover/gpu_drivers.hpp"
#include "topology/discover/live_nics.hpp"
#include "topology/formats/machine_file.hpp"
#include "topology/hwloc/hwloc_tree.hpp"
#include "topology/model/coherent_gpus.hpp"
#include "topology/model/normalise.hpp"
#include "topology/model/overlay.hpp"

namespace railyard {
namespace {

PciPlace place_of(const PciDevice& device, const Sysfs& sysfs, Machine& machine) {
  const bool is_nic = !is_compute_gpu(device.identity);
  const auto link_above = [&](hwloc_obj_t object) {
    return sysfs.pcie_link(*bus_of(object), bus_of(object->parent), is_nic && object == device.object);
  };
  PciPlace place = with_links(device, link_above, machine);
  if (const auto numa = sysfs.numa_node(place.bus)) place.numa = numa;
  return place;
}

void add_rdma_devices(const std::vector<PciDevice>& devices, const Sysfs& sysfs, Machine& machine) {
  for (ListedNic& listed : list_rdma_devices(sysfs)) {
    Nic& nic = listed.nic;
    const auto device = std::ranges::find(devices, listed.pci_device, [](const PciDevice& d) { return d.place.bus; });
    if (device != devices.end()) {
      const bool is_software = !nic.bus;
      put_at(nic, place_of(*device, sysfs, machine));
      if (is_software) {
        nic.bus.reset();
        nic.pcie.reset();
      } else {
        identify(nic, device->identity);
      }
    } else if (listed.pci_device) {
      nic.numa = sysfs.numa_node(*listed.pci_device);
    }
    if (!nic.numa && machine.numa.size() == 1) nic.numa = machine.numa[0].id;
    machine.nics.push_back(std::move(nic));
  }
  if (!machine.nics.empty()) open_rdma_devices(machine);
  for (Nic& nic : machine.nics) find_bonds(sysfs, nic);
}

/// hwloc keeps no matrix for one node, nor one that it finds implausible.
void add_missing_distances(Machine& machine) {
  if (numa_available() < 0) return;
  for (NumaNode& from : machine.numa) {
    if (!from.distances.empty()) continue;
    for (const NumaNode& to : machine.numa) from.distances.push_back(numa_distance(from.id, to.id));
    if (std::ranges::count(from.distances, 0) > 0) from.distances.clear();
  }
}

}  // namespace

Machine discover_from_sysfs(const HwlocTopology& topology, const Sysfs& sysfs) {
  Machine machine = describe_host(topology);
  const std::vector<PciDevice> devices = pci_devices(topology);
  add_rdma_devices(devices, sysfs, machine);
  for (const PciDevice& device : devices) {
    if (is_compute_gpu(device.identity)) {
      machine.gpus.push_back(device_at<Gpu>(place_of(device, sysfs, machine)));
      identify(machine.gpus.back(), device.identity);
      identify_coherent(machine.gpus.back(), device.identity);
    } else if (is_slingshot(device.identity)) {
      Nic nic = describe_slingshot(sysfs, device.place.bus);
      put_at(nic, place_of(device, sysfs, machine));
      identify(nic, device.identity);
      machine.nics.push_back(std::move(nic));
    }
  }
  normalise(machine);
  return machine;
}

// Clones of one image may share a host name, and containers of one machine a boot id.
std::string machine_identity() {
  utsname names{};
  uname(&names);
  return fmt::format("{} {}", names.nodename, Sysfs("/proc/sys").text("kernel/random/boot_id"));
}

Machine discover(const Settings& settings) {
  // libibverbs obeys this variable, and both must see the same devices.
  const char* const sysfs = std::getenv("SYSFS_PATH");
  Machine machine = discover_from_sysfs(HwlocTopology::live(HwlocTopology::Parts::cpus_and_pci),
                                        Sysfs(sysfs != nullptr ? sysfs : "/sys"));
  add_missing_distances(machine);
  add_amd_gpus(machine);
#if defined(RAILYARD_HAS_NVML)
  add_nvidia_gpus(machine);
#endif
  normalise(machine);
  if (!settings.topo_file.empty()) apply_overlay(machine, read_overlay_file(settings.topo_file), settings.topo_file);
  return machine;
}

}  // namespace railyard
