#include "plan/paths/graph.hpp"

#include <algorithm>
#include <tuple>

#include "plan/paths/link_speeds.hpp"

namespace railyard {
namespace {

struct PcieDevice {
  Graph::Node node;
  std::optional<int> numa;
  const std::vector<BusId>* bridges;
  double gbs;
};

// The bandwidth of a NIC's PCIe link. If that is unknown, assume that it does not limit the ports.
double uplink_gbs(const Nic& nic) {
  double wires = 0;
  for (const Port& port : nic.ports) wires += port_gbs(nic, port);
  return nic_link_gbs(nic).value_or(std::max(wires, pcie_gbs(nic.pcie)));
}

bool is_better(const Path& candidate, const Path& stored) {
  if (stored.type == PathType::DIS) return true;
  return std::tie(candidate.hops, stored.gbs, candidate.type) < std::tie(stored.hops, candidate.gbs, stored.type);
}

}  // namespace

Graph::Graph(const Machine& machine) : cpu_gbs_(cpu_link_gbs(machine.cpu)) {
  vertices_.resize(machine.gpus.size(), {.kind = Kind::gpu});
  add_cpus(machine);
  add_pcie_trees(machine);
  add_gpu_links(machine);
}

Graph::Node Graph::cpu(std::optional<int> numa) const {
  const auto found = cpus_.find(numa);
  return (found == cpus_.end() ? cpus_.begin() : found)->second;
}

Graph::Node Graph::add(Kind kind, Node cpu) {
  vertices_.push_back({.kind = kind, .cpu = cpu});
  return vertices_.size() - 1;
}

void Graph::join(Node a, Node b, PathType type, double gbs) {
  vertices_[a].edges.push_back({b, type, gbs});
  vertices_[b].edges.push_back({a, type, gbs});
}

void Graph::add_cpus(const Machine& machine) {
  for (const NumaNode& node : machine.numa) cpus_[node.id];
  for (const Gpu& gpu : machine.gpus) cpus_[gpu.numa];
  for (const Nic& nic : machine.nics) cpus_[nic.numa];
  cpus_.erase(std::nullopt);
  if (cpus_.size() != 1) cpus_[std::nullopt];
  for (auto& [numa, node] : cpus_) {
    node = add(Kind::cpu, vertices_.size());
    vertices_[node].numa = numa;
  }
}

void Graph::add_pcie_trees(const Machine& machine) {
  std::vector<PcieDevice> devices;
  devices.reserve(machine.gpus.size() + machine.nics.size());
  for (const Gpu& gpu : machine.gpus) devices.push_back({devices.size(), gpu.numa, &gpu.bridges, pcie_gbs(gpu.pcie)});
  for (const Nic& nic : machine.nics) {
    nics_.push_back(add(Kind::nic, 0));
    devices.push_back({nics_.back(), nic.numa, &nic.bridges, uplink_gbs(nic)});
    for (const Port& port : nic.ports) join(nics_.back(), add(Kind::port, 0), PathType::LOC, port_gbs(nic, port));
  }

  // A switch takes its NUMA node from the first device below it that has one. If its uplink is unknown, assume the
  // widest link of the devices below it.
  std::map<BusId, std::optional<int>> numa_of_switch;
  std::map<BusId, double> widest_below;
  for (const PcieDevice& device : devices) {
    for (const BusId& bridge : *device.bridges) {
      if (!numa_of_switch[bridge]) numa_of_switch[bridge] = device.numa;
      widest_below[bridge] = std::max(widest_below[bridge], device.gbs);
    }
  }

  std::map<std::pair<Node, BusId>, Node> switches;
  for (const PcieDevice& device : devices) {
    const Node root = cpu(device.bridges->empty() ? device.numa : numa_of_switch[device.bridges->front()]);
    Node parent = root;
    for (const BusId& bridge : *device.bridges) {
      const auto [entry, is_new] = switches.try_emplace({parent, bridge}, vertices_.size());
      if (is_new) {
        const auto link = machine.switch_links.find(bridge);
        const double gbs = link == machine.switch_links.end() ? widest_below[bridge] : pcie_gbs(link->second);
        join(parent, add(Kind::pcie_switch, root), parent == root ? PathType::PHB : PathType::PXB, gbs);
      }
      parent = entry->second;
    }
    vertices_[device.node].cpu = root;
    for (const Edge& to_port : vertices_[device.node].edges) vertices_[to_port.to].cpu = root;
    join(parent, device.node, parent == root ? PathType::PHB : PathType::PIX, device.gbs);
  }
}

void Graph::add_gpu_links(const Machine& machine) {
  std::map<std::pair<Node, Node>, double> widths;
  std::map<std::string_view, Node> switch_of_domain;
  for (Node from = 0; from < machine.gpus.size(); ++from) {
    const Gpu& gpu = machine.gpus[from];
    for (const GpuLink& link : gpu.links) {
      const Gpu* peer = link.to ? find_gpu(machine, *link.to) : nullptr;
      if (link.hops > 1 || link.count < 1 || (link.to && (peer == nullptr || peer == &gpu))) continue;
      if (!link.to && !link.to_cpu && !switch_of_domain.contains(gpu.link_domain)) {
        switch_of_domain[gpu.link_domain] = add(Kind::link_switch, cpu_above(from));
      }
      const Node to = link.to         ? static_cast<Node>(peer - machine.gpus.data())
                      : !link.to_cpu  ? switch_of_domain[gpu.link_domain]
                      : link.cpu_numa ? cpu(link.cpu_numa)
                                      : cpu_above(from);
      if (is_c2c(gpu, link)) {
        // One way only, so that two GPUs on one CPU never prefer it to their NVLinks.
        vertices_[from].edges.push_back({to, PathType::PHB, c2c_gbs(link)});
        continue;
      }
      widths[{from, to}] += link.count * gpu_link_gbs(gpu, link.type);
    }
  }
  // Where the two ends of a link disagree, use the narrower, so that paths are symmetric.
  for (const auto& [ends, gbs] : widths) {
    const auto reverse = widths.find({ends.second, ends.first});
    if (reverse == widths.end()) {
      join(ends.first, ends.second, PathType::NVL, gbs);
    } else if (ends.first < ends.second) {
      join(ends.first, ends.second, PathType::NVL, std::min(gbs, reverse->second));
    }
  }
}

std::vector<Path> Graph::search(Node origin) const {
  std::vector<Path> paths(vertices_.size());
  paths[origin] = {.type = PathType::LOC, .gbs = kLocalGbs};
  std::vector<Node> queue{origin};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const Node node = queue[next];
    const Path here = paths[node];
    const bool relays = node != origin && vertices_[node].kind == Kind::gpu;
    if (relays && (here.hops != 1 || here.type != PathType::NVL)) continue;

    const auto follow = [&](const Edge& edge) {
      if (relays && vertices_[edge.to].kind != Kind::gpu) return;
      Path onward{std::max(here.type, edge.type), here.hops + 1, std::min(here.gbs, edge.gbs)};
      if (relays) onward = {PathType::NVB, onward.hops, onward.gbs, static_cast<int>(node)};
      if (paths[edge.to].type == PathType::DIS) queue.push_back(edge.to);
      if (is_better(onward, paths[edge.to])) paths[edge.to] = onward;
    };
    std::ranges::for_each(vertices_[node].edges, follow);
    if (vertices_[node].kind == Kind::cpu && here.type != PathType::SYS) {
      for (const auto& [numa, other] : cpus_) follow({other, PathType::SYS, cpu_gbs_});
    }
  }
  return paths;
}

}  // namespace railyard
