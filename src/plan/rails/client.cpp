#include "plan/rails/client.hpp"

namespace railyard {
namespace {

// On the kernel's scale, where a node is 10 from itself.
constexpr int kLocal = 10;
constexpr int kPerhapsLocal = 11;
constexpr int kSameSocket = 12;
constexpr int kRemote = 20;

int numa_distance(const Machine& machine, std::optional<int> from, std::optional<int> to) {
  if (!from || !to) return kPerhapsLocal;
  if (from == to) return kLocal;
  const NumaNode* a = find_numa_node(machine, *from);
  const NumaNode* b = find_numa_node(machine, *to);
  if (a == nullptr || b == nullptr) return kRemote;
  if (a->distances.size() == machine.numa.size()) return a->distances[b - machine.numa.data()];
  return a->socket && a->socket == b->socket ? kSameSocket : kRemote;
}

Client client_at(const Machine& machine, const Paths& paths, const PortTable& table, Paths::Node node) {
  Client client{.numa = paths.numa(node)};
  const std::vector<Path> found = paths.from(node);
  client.reach.reserve(table.ports.size());
  for (const NetPort& port : table.ports) {
    const Paths::Node target = paths.port(port.nic_index, port.port_index);
    const std::optional<int> numa = paths.numa(target);
    client.reach.push_back({.tier = numa && numa == client.numa ? Tier::numa_node : Tier::machine,
                            .numa_distance = numa_distance(machine, client.numa, numa),
                            .path = found[target]});
  }
  return client;
}

}  // namespace

Client gpu_client(const Machine& machine, const Paths& paths, const PortTable& table, std::size_t gpu) {
  Client client = client_at(machine, paths, table, Paths::gpu(gpu));
  const std::optional<BusId>& host_bridge = machine.gpus[gpu].host_bridge;
  for (std::size_t i = 0; i < table.ports.size(); ++i) {
    Reach& reach = client.reach[i];
    if (reach.path.type <= PathType::PXB) reach = {Tier::pcie_switch, kLocal, false, reach.path};
    if (host_bridge && host_bridge == table.ports[i].nic->host_bridge) reach.other_host_bridge = false;
  }
  return client;
}

Client process_client(const Machine& machine, const Paths& paths, const PortTable& table, std::optional<int> numa) {
  return client_at(machine, paths, table, paths.cpu(numa));
}

}  // namespace railyard
