#include "plan/rails/consumer.hpp"

namespace railyard {
namespace {

// NUMA distances on the kernel's (ACPI SLIT) scale, where a node is 10 from itself.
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

RailConsumer consumer_at(const Machine& machine, const Paths& paths, const PortTable& table, Paths::Node node) {
  RailConsumer consumer{.numa = paths.numa(node)};
  const std::vector<Path> found = paths.from(node);
  consumer.locality.reserve(table.ports.size());
  for (const NetPort& port : table.ports) {
    const Paths::Node target = paths.port(port.nic_index, port.port_index);
    const std::optional<int> numa = paths.numa(target);
    consumer.locality.push_back({.tier = numa && numa == consumer.numa ? Tier::numa_node : Tier::machine,
                                 .numa_distance = numa_distance(machine, consumer.numa, numa),
                                 .path = found[target]});
  }
  return consumer;
}

}  // namespace

RailConsumer gpu_consumer(const Machine& machine, const Paths& paths, const PortTable& table, std::size_t gpu) {
  RailConsumer consumer = consumer_at(machine, paths, table, Paths::gpu(gpu));
  const std::optional<BusId>& host_bridge = machine.gpus[gpu].host_bridge;
  for (std::size_t i = 0; i < table.ports.size(); ++i) {
    Locality& locality = consumer.locality[i];
    if (locality.path.type <= PathType::PXB) locality = {Tier::pcie_switch, kLocal, false, locality.path};
    if (host_bridge && host_bridge == table.ports[i].nic->host_bridge) locality.other_host_bridge = false;
  }
  return consumer;
}

RailConsumer cpu_consumer(const Machine& machine, const Paths& paths, const PortTable& table, std::optional<int> numa) {
  return consumer_at(machine, paths, table, paths.cpu(numa));
}

}  // namespace railyard
