#include "topology/model/normalise.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "topology/model/placement.hpp"

namespace railyard {
namespace {

constexpr std::size_t kMaxWarnings = 20;
constexpr std::uint32_t kMadeUpDomain = 0xffff;  // As in the cloud vendors' files.

void sort_numa_nodes(Machine& machine) {
  for_each_device(machine, [&](const auto& device) {
    if (device.numa && find_numa_node(machine, *device.numa) == nullptr) machine.numa.push_back({.id = *device.numa});
  });
  std::map<int, std::size_t> position;
  for (std::size_t i = 0; i < machine.numa.size(); ++i) position[machine.numa[i].id] = i;
  for (NumaNode& node : machine.numa) {
    std::vector<int> distances;
    if (node.distances.size() == position.size()) {
      for (const auto& [id, i] : position) distances.push_back(node.distances[i]);
    }
    node.distances = std::move(distances);
    std::ranges::sort(node.cores);
    if (std::ranges::all_of(node.cores, [](const CpuSet& core) { return core.size() < 2; })) node.cores.clear();
  }
  std::ranges::sort(machine.numa, {}, &NumaNode::id);
}

void sort_devices(Machine& machine) {
  std::ranges::sort(machine.gpus, {}, &Gpu::bus);
  std::ranges::sort(machine.nics, {}, [](const Nic& nic) {
    return std::tuple(!nic.bus, nic.bus, nic.name.size(), std::string_view(nic.name));
  });
  for (std::size_t i = 0; i < machine.nics.size(); ++i) {
    Nic& nic = machine.nics[i];
    const auto has_its_bus = [&](const auto& device) { return nic.bus && nic.bus == device.bus; };
    nic.shares_bus = (i > 0 && has_its_bus(machine.nics[i - 1])) || std::ranges::any_of(machine.gpus, has_its_bus);
    std::ranges::sort(nic.ports, {}, &Port::number);
    for (Port& port : nic.ports) std::ranges::sort(port.gids, {}, &Gid::index);
  }
}

// A list copied from lspci also holds downstream ports. An upstream port is alone on its bus, as device 0.
void drop_downstream_ports(Machine& machine) {
  const auto bus_of = [](const BusId& id) { return std::pair(id.domain, id.bus); };
  std::set<std::pair<std::uint32_t, std::uint8_t>> internal_buses;
  for_each_device(machine, [&](const auto& device) {
    for (std::size_t i = 1; i < device.bridges.size(); ++i) {
      const BusId& id = device.bridges[i];
      if (id.domain < kMadeUpDomain && id.device != 0) internal_buses.insert(bus_of(id));
    }
  });
  for_each_device(machine, [&](auto& device) {
    auto& bridges = device.bridges;
    if (bridges.empty()) return;
    const auto is_downstream = [&](const BusId& id) { return internal_buses.contains(bus_of(id)); };
    bridges.erase(std::remove_if(bridges.begin() + 1, bridges.end(), is_downstream), bridges.end());
  });
}

// Two switches are the same only if their addresses and the switches above them are.
void separate_switches(Machine& machine) {
  SwitchAddresses addresses;
  std::map<std::pair<std::optional<BusId>, BusId>, BusId> known;
  std::map<BusId, PcieLink> links;
  for_each_device(machine, [&](auto& device) {
    std::optional<BusId> above;
    for (BusId& bridge : device.bridges) {
      const auto [entry, is_new] = known.try_emplace({above, bridge});
      if (is_new) entry->second = addresses.claim(bridge, machine);
      const auto link = machine.switch_links.find(bridge);
      if (link != machine.switch_links.end()) links[entry->second] = link->second;
      above = bridge = entry->second;
    }
  });
  machine.switch_links = std::move(links);
}

auto far_end(const GpuLink& link) {
  return std::tuple(!link.to, link.to, link.to_cpu, link.cpu_numa, link.switch_bus, link.type, link.hops);
}

int saturating_sum(int a, int b) { return std::min<long long>(0LL + a + b, std::numeric_limits<int>::max()); }

void merge_parallel_links(Gpu& gpu) {
  std::ranges::sort(gpu.links, {}, far_end);
  std::vector<GpuLink> merged;
  for (const GpuLink& link : gpu.links) {
    if (merged.empty() || far_end(merged.back()) != far_end(link)) {
      merged.push_back(link);
      continue;
    }
    merged.back().count = saturating_sum(merged.back().count, link.count);
    auto& total = merged.back().megabytes_per_second;
    if (total && link.megabytes_per_second) {
      total = saturating_sum(*total, *link.megabytes_per_second);
    } else {
      total.reset();
    }
  }
  gpu.links = std::move(merged);
}

void pair_links(Machine& machine) {
  std::map<BusId, Gpu*> gpus;
  for (Gpu& gpu : machine.gpus) gpus[gpu.bus] = &gpu;
  std::set<std::tuple<BusId, BusId, GpuLinkType>> listed;
  for (Gpu& gpu : machine.gpus) {
    const auto is_stray = [&](const BusId& peer) {
      if (!gpus.contains(peer)) {
        warn(machine, fmt::format("ignored what is said of {}, which is not among the GPUs", to_string(peer)));
      }
      return peer == gpu.bus || !gpus.contains(peer);
    };
    std::erase_if(gpu.links, [&](const GpuLink& link) { return link.count < 1 || (link.to && is_stray(*link.to)); });
    std::erase_if(gpu.no_peer_access, is_stray);
    merge_parallel_links(gpu);
    for (const GpuLink& link : gpu.links) {
      if (link.to) listed.emplace(gpu.bus, *link.to, link.type);
    }
  }
  for (const Gpu& gpu : machine.gpus) {
    for (GpuLink link : gpu.links) {
      if (!link.to || !listed.emplace(*link.to, gpu.bus, link.type).second) continue;
      Gpu* peer = gpus[*std::exchange(link.to, gpu.bus)];
      peer->links.push_back(link);
    }
  }
  for (Gpu& gpu : machine.gpus) {
    std::ranges::sort(gpu.links, {}, far_end);
    const std::set<BusId> refused(gpu.no_peer_access.begin(), gpu.no_peer_access.end());
    gpu.no_peer_access.assign(refused.begin(), refused.end());
  }
}

// MI250X may have XGMI to its CPU too, but has memory of its own.
bool looks_like_mi300a(const Gpu& gpu) {
  return lowercase(gpu.model).find("mi300a") != std::string::npos ||
         (gpu.arch.starts_with("gfx94") && std::ranges::any_of(gpu.links, &GpuLink::to_cpu));
}

}  // namespace

void normalise(Machine& machine) {
  sort_numa_nodes(machine);
  sort_devices(machine);
  drop_downstream_ports(machine);
  separate_switches(machine);
  for_each_device(machine, [](auto& device) {
    if (device.pcie == PcieLink{}) device.pcie.reset();
  });
  for (Gpu& gpu : machine.gpus) {
    if (gpu.arch.starts_with("gfx")) gpu.vendor = GpuVendor::amd;
    if (gpu.arch.starts_with("sm_")) gpu.vendor = GpuVendor::nvidia;
    gpu.integrated |= looks_like_mi300a(gpu);
  }
  pair_links(machine);
}

void warn(Machine& machine, std::string message) {
  auto& warnings = machine.warnings;
  if (warnings.size() > kMaxWarnings || std::ranges::count(warnings, message) > 0) return;
  warnings.push_back(warnings.size() < kMaxWarnings ? std::move(message) : "further warnings are left out");
}

BusId SwitchAddresses::claim(const BusId& wanted, Machine& machine) {
  BusId address = wanted;
  while (!taken_.insert(address).second) {
    address = {kMadeUpDomain + made_up_ / 256, static_cast<std::uint8_t>(made_up_), 0, 0};
    ++made_up_;
  }
  if (address != wanted) {
    warn(machine, fmt::format("several switches have the address {}; one of them is shown as {}", to_string(wanted),
                              to_string(address)));
  }
  return address;
}

}  // namespace railyard
