#include "topology/model/overlay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "topology/model/normalise.hpp"
#include "topology/model/placement.hpp"

namespace railyard {
namespace {

template <class Device, class Source>
void take_place(Device& device, const Source& file) {
  if (file.numa && device.numa && file.numa != device.numa) {  // Its old switches lie on the old node.
    device.bridges.clear();
    device.host_bridge.reset();
  }
  if (file.numa) device.numa = file.numa;
  if (!file.bridges.empty()) device.bridges = file.bridges;
  if (file.host_bridge) device.host_bridge = file.host_bridge;
  if (file.pcie) device.pcie = file.pcie;
}

/// Returns what the file lists and the machine lacks.
std::vector<std::string> overlay_gpus(Machine& live, const std::vector<Gpu>& gpus) {
  const auto exists = [&](const Gpu& gpu) { return find_gpu(live, gpu.bus) != nullptr; };
  const bool is_simulated = std::ranges::none_of(gpus, exists);
  const bool had_gpus = !live.gpus.empty();
  std::vector<std::string> absent;
  for (const Gpu& listed : gpus) {
    Gpu* gpu = find_gpu(live, listed.bus);
    if (gpu == nullptr) {
      if (is_simulated) live.gpus.push_back(listed);
      if (had_gpus) absent.push_back("GPU " + to_string(listed.bus));
      continue;
    }
    take_place(*gpu, listed);
    if (gpu->arch.empty()) gpu->arch = listed.arch;
    if (gpu->links.empty()) {
      gpu->links = listed.links;
    } else if (std::ranges::all_of(gpu->links, &GpuLink::to_cpu)) {  // Those are known even with no driver.
      std::ranges::remove_copy_if(listed.links, std::back_inserter(gpu->links), &GpuLink::to_cpu);
    }
    if (gpu->link_domain.empty()) gpu->link_domain = listed.link_domain;
    gpu->integrated |= listed.integrated;
    gpu->no_peer_access.insert(gpu->no_peer_access.end(), listed.no_peer_access.begin(), listed.no_peer_access.end());
  }
  return absent;
}

void overlay_nic(Nic& nic, const Nic& listed) {
  take_place(nic, listed);
  if (!nic.bus) nic.bus = listed.bus;
  for (Port& port : nic.ports) {
    const auto same = std::ranges::find(listed.ports, port.number, &Port::number);
    if (!port.gbps && same != listed.ports.end()) port.gbps = same->gbps;
  }
}

/// By address first: names change with the kernel and its udev rules, and vendors' files often have none.
std::vector<std::string> overlay_nics(Machine& live, const std::vector<Nic>& nics) {
  std::set<const Nic*> matched;
  const auto match = [&](auto is_same) {
    for (const Nic& listed : nics) {
      for (Nic& nic : live.nics) {
        if (matched.contains(&listed) || matched.contains(&nic) || !is_same(nic, listed)) continue;
        overlay_nic(nic, listed);
        matched.insert({&listed, &nic});
      }
    }
  };
  match([](const Nic& a, const Nic& b) { return a.bus && a.bus == b.bus && a.name == b.name; });
  match([](const Nic& a, const Nic& b) { return a.bus && a.bus == b.bus; });
  match([](const Nic& a, const Nic& b) { return a.name == b.name; });
  std::vector<std::string> absent;
  for (const Nic& listed : nics) {
    if (!matched.contains(&listed) && listed.api != NicApi::sockets) absent.push_back("NIC " + listed.name);
    // NCCL XML names a card by its first function alone.
    for (Nic& nic : live.nics) {
      const bool is_same_card = nic.bus && BusId{nic.bus->domain, nic.bus->bus, nic.bus->device, 0} == listed.bus;
      if (is_same_card && !matched.contains(&nic)) take_place(nic, listed);
    }
  }
  return absent;
}

/// Memory cannot be bound to a node that is not there.
std::set<int> forget_absent_nodes(Machine& live) {
  std::set<int> absent;
  for_each_device(live, [&](auto& device) {
    if (!device.numa || find_numa_node(live, *device.numa) != nullptr) return;
    absent.insert(*device.numa);
    device.numa.reset();
  });
  return absent;
}

}  // namespace

void apply_overlay(Machine& live, const Overlay& file, const std::string& source) {
  for (const std::string& warning : file.machine.warnings) warn(live, warning);
  std::vector<std::string> absent = overlay_gpus(live, file.machine.gpus);
  for (std::string& nic : overlay_nics(live, file.machine.nics)) absent.push_back(std::move(nic));
  bool placed_any = false;
  for (const PciPlace& place : file.unknown_devices) {
    for_each_device(live, [&](auto& device) {
      if (device.bus != place.bus) return;
      take_place(device, place);
      placed_any = true;
    });
  }
  // Such files also list devices that we ignore, so warn only if none of them matched.
  if (!placed_any && !file.unknown_devices.empty()) absent.emplace_back("any of the devices placed by address alone");
  for (const auto& [bus, link] : file.machine.switch_links) live.switch_links[bus] = link;
  for (const int node : forget_absent_nodes(live)) absent.push_back(fmt::format("NUMA node {}", node));
  if (!absent.empty()) {
    warn(live, fmt::format("RAILYARD_TOPO_FILE={} may be for another machine: this one does not have {}", source,
                           fmt::join(absent, ", ")));
  }
  normalise(live);
}

}  // namespace railyard
