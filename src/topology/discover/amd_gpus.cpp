#include <algorithm>

#include "base/error.hpp"
#include "topology/discover/amd_nodes.hpp"
#include "topology/discover/gpu_drivers.hpp"
#include "topology/model/normalise.hpp"

namespace railyard {
namespace {

/// The driver's weight is 15 for each XGMI hop, but 41 for a single hop between partitioned GPUs.
int hops_of(const AmdLink& link) { return link.weight == 41 ? 1 : std::max<int>(1, link.weight / 15); }

GpuLink xgmi_link(const BusId& to, const AmdLink& link) {
  GpuLink result{.type = GpuLinkType::xgmi, .to = to, .hops = hops_of(link)};
  // The driver's minimum bandwidth is that of one link, and its maximum that of all parallel links.
  if (link.least_mb_per_s > 0) result.count = std::max<int>(1, link.most_mb_per_s / link.least_mb_per_s);
  if (link.most_mb_per_s > 0) result.megabytes_per_second = static_cast<int>(link.most_mb_per_s);
  return result;
}

/// The PCI function that a node is, or is a partition of. Partitions have made-up function numbers, but an SR-IOV
/// virtual function really is at its address.
BusId device_of(const AmdGpuNode& node, const Machine& machine) {
  if (find_gpu(machine, node.bus) != nullptr) return node.bus;
  return {node.bus.domain, node.bus.bus, node.bus.device, 0};
}

std::optional<int> nearest_numa(const AmdGpuNode& gpu, const AmdNodes& nodes, const Machine& machine) {
  std::vector<int> ids;
  for (const NumaNode& node : machine.numa) {
    if (!node.cpus.empty()) ids.push_back(node.id);
  }
  // The driver numbers its CPU nodes without gaps, so they map to NUMA nodes only if the lists are equally long.
  if (ids.size() != nodes.cpus.size()) return std::nullopt;

  std::multimap<std::uint32_t, int> by_weight;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (const auto link = gpu.links.find(nodes.cpus[i]); link != gpu.links.end()) {
      by_weight.emplace(link->second.weight, ids[i]);
    }
  }
  return by_weight.empty() ? std::nullopt : std::optional(by_weight.begin()->second);
}

/// HSA's data wins for the GPUs that it shows. Those hidden from it keep the data from the driver's files.
[[maybe_unused]] void merge_hsa_agents(AmdNodes& nodes, const AmdNodes& agents) {
  for (auto& [id, node] : nodes.gpus) {
    // The runtime renumbers the nodes when a control group hides some, so only addresses can be compared.
    const auto agent_at = [&](const BusId& bus) {
      return std::ranges::find_if(agents.gpus, [&](const auto& entry) { return entry.second.bus == bus; });
    };
    const auto agent = agent_at(node.bus);
    if (agent == agents.gpus.end()) continue;
    node.arch = agent->second.arch;
    node.model = agent->second.model;
    if (!agent->second.uuid.empty()) node.uuid = agent->second.uuid;

    const auto take_link = [&](std::uint32_t node_id, std::uint32_t agent_id) {
      node.links.erase(node_id);
      const auto link = agent->second.links.find(agent_id);
      if (link != agent->second.links.end()) node.links[node_id] = link->second;
    };
    for (const auto& [peer_id, peer] : nodes.gpus) {
      if (const auto other = agent_at(peer.bus); other != agents.gpus.end()) take_link(peer_id, other->first);
    }
    for (std::size_t i = 0; i < std::min(nodes.cpus.size(), agents.cpus.size()); ++i) {
      take_link(nodes.cpus[i], agents.cpus[i]);
    }
  }
}

/// Folds partitions into their GPUs.
void add_amd_nodes(Machine& machine, const AmdNodes& nodes) {
  std::map<BusId, std::vector<std::uint32_t>> devices;
  for (const auto& [id, node] : nodes.gpus) devices[device_of(node, machine)].push_back(id);

  for (const auto& [bus, partitions] : devices) {
    const AmdGpuNode& node = nodes.gpus.at(partitions.front());
    Gpu& gpu = find_or_add_gpu(machine, bus);
    gpu.partitions = static_cast<int>(partitions.size());
    gpu.vendor = GpuVendor::amd;
    gpu.uuid = node.uuid;
    if (!node.arch.empty()) gpu.arch = node.arch;
    if (!node.model.empty()) gpu.model = node.model;
    if (!gpu.numa) gpu.numa = nearest_numa(node, nodes, machine);

    gpu.links.clear();
    gpu.no_peer_access.clear();
    for (const auto& [peer_bus, peer_partitions] : devices) {
      if (peer_bus == bus) continue;
      const auto link = node.links.find(peer_partitions.front());
      if (link == node.links.end()) {
        if (node.lists_all_peers) gpu.no_peer_access.push_back(peer_bus);
      } else if (link->second.xgmi) {
        gpu.links.push_back(xgmi_link(peer_bus, link->second));
      }
    }
  }
}

}  // namespace

void add_amd_gpus(Machine& machine) {
  AmdNodes nodes = read_kfd_nodes();
  if (nodes.gpus.empty()) return;
#ifdef RAILYARD_HAS_HSA
  try {
    if (may_read_hsa_agents()) merge_hsa_agents(nodes, read_hsa_agents());
  } catch (const Error& error) {
    warn(machine, fmt::format("the AMD GPUs are described from the driver's files alone: {}. Check that "
                              "ROCm is installed and that you may open /dev/kfd (group render)",
                              error.what()));
  }
#endif
  add_amd_nodes(machine, nodes);
}

}  // namespace railyard
