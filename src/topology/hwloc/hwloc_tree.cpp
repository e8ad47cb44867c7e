#include "topology/hwloc/hwloc_tree.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"

namespace railyard {
namespace {

Cpu describe_cpu(const HwlocTopology& topology) {
  hwloc_obj_t root = hwloc_get_root_obj(topology.get());
  hwloc_obj_t package = hwloc_get_obj_by_type(topology.get(), HWLOC_OBJ_PACKAGE, 0);
  if (package == nullptr) package = root;
  return {cpu_arch_name(info_of(root, "Architecture")), cpu_vendor_name(info_of(package, "CPUVendor")),
          parse_number<std::uint16_t>(info_of(package, "CPUFamilyNumber")),
          parse_number<std::uint16_t>(info_of(package, "CPUModelNumber")), std::string(info_of(package, "CPUModel"))};
}

void add_distances(const HwlocTopology& topology, std::vector<NumaNode>& nodes) {
  const HwlocMatrix matrix = numa_latencies(topology);
  std::map<int, std::size_t> position;
  for (std::size_t i = 0; i < matrix.objects.size(); ++i) position[matrix.objects[i]->os_index] = i;
  if (!std::ranges::all_of(nodes, [&](const NumaNode& node) { return position.contains(node.id); })) return;
  for (NumaNode& from : nodes) {
    for (const NumaNode& to : nodes) {
      from.distances.push_back(std::min<hwloc_uint64_t>(matrix.at(position[from.id], position[to.id]), 0xffff));
    }
  }
}

std::vector<NumaNode> numa_nodes(const HwlocTopology& topology) {
  std::vector<hwloc_obj_t> objects = topology.objects(HWLOC_OBJ_NUMANODE);
  std::ranges::sort(objects, {}, &hwloc_obj::os_index);
  std::vector<NumaNode> nodes;
  // hwloc gives a memory-only node (HBM, CXL, a GPU's) the CPUs near it. Each CPU belongs to the first node that lists
  // it.
  std::map<int, std::size_t> owner;
  for (hwloc_obj_t object : objects) {
    NumaNode node{.id = static_cast<int>(object->os_index)};
    for (const int cpu : members_of(object->cpuset)) {
      if (owner.emplace(cpu, nodes.size()).second) node.cpus.push_back(cpu);
    }
    hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(topology.get(), HWLOC_OBJ_PACKAGE, object);
    if (package != nullptr) node.socket = package->logical_index;
    node.allowed = hwloc_bitmap_isset(hwloc_topology_get_allowed_nodeset(topology.get()), object->os_index) != 0;
    nodes.push_back(std::move(node));
  }
  for (hwloc_obj_t core : topology.objects(HWLOC_OBJ_CORE)) {
    CpuSet threads = members_of(core->cpuset);
    if (!threads.empty() && owner.contains(threads[0])) nodes[owner[threads[0]]].cores.push_back(std::move(threads));
  }
  add_distances(topology, nodes);
  return nodes;
}

bool is_below(hwloc_obj_t object, hwloc_obj_t top) {
  while (object != nullptr && object != top) object = object->parent;
  return object != nullptr;
}

/// The group of CPUs that a NUMA node belongs to.
hwloc_obj_t holder_of(hwloc_obj_t node) {
  while (hwloc_obj_type_is_memory(node->type) != 0) node = node->parent;
  return node;
}

bool is_pci_bridge(hwloc_obj_t object) { return object->type == HWLOC_OBJ_BRIDGE && bus_of(object); }

/// Whether a bridge is the upstream port of a PCIe switch. hwloc does not record port types, and counting levels fails
/// where a VM omits the root port. But only device 0 can sit at the end of a PCIe link, so another device number below
/// the bridge shows that the bus there is a switch's internal bus.
bool is_upstream_port(hwloc_obj_t bridge, bool is_below_a_link) {
  std::set<unsigned> devices;
  std::set<unsigned> classes;
  for (hwloc_obj_t child = bridge->io_first_child; child != nullptr; child = child->next_sibling) {
    const auto bus = bus_of(child);
    if (!bus) continue;
    if (is_pci_bridge(child) && (is_below_a_link || bus->device != 0)) return true;
    devices.insert(bus->device);
    classes.insert(child->attr->pcidev.class_id);
  }
  return devices.size() > 1 && classes.size() > 1;  // One card's many functions also fill several device numbers.
}

void collect(hwloc_obj_t parent, const PciDevice& above, bool is_below_a_link, std::vector<PciDevice>& devices) {
  for (hwloc_obj_t child = parent->io_first_child; child != nullptr; child = child->next_sibling) {
    PciDevice here = above;
    if (child->type == HWLOC_OBJ_PCI_DEVICE) {
      const auto& pci = child->attr->pcidev;
      here.object = child;
      here.identity = {pci.class_id, pci.vendor_id, pci.device_id};
      here.place.bus = *bus_of(child);
      devices.push_back(std::move(here));
    } else if (is_pci_bridge(child)) {
      const bool is_switch = is_upstream_port(child, is_below_a_link);
      if (is_switch) {
        here.place.bridges.push_back(*bus_of(child));
        here.switches.push_back(child);
      }
      collect(child, here, !is_switch, devices);
    } else if (child->type == HWLOC_OBJ_BRIDGE) {
      const auto& below = child->attr->bridge.downstream.pci;
      here.place.host_bridge = BusId{below.domain, below.secondary_bus, 0, 0};
      collect(child, here, false, devices);
    }
  }
}

}  // namespace

Machine describe_host(const HwlocTopology& topology) {
  hwloc_obj_t root = hwloc_get_root_obj(topology.get());
  Machine machine;
  machine.host = info_of(root, "HostName");
  machine.cpu = describe_cpu(topology);
  machine.numa = numa_nodes(topology);
  if (info_of(root, "DMIBIOSVersion").starts_with("Hyper-V UEFI Release")) machine.hypervisor = "hyper-v";
  return machine;
}

std::vector<PciDevice> pci_devices(const HwlocTopology& topology) {
  std::vector<PciDevice> devices;
  for (int depth = 0; depth < hwloc_topology_get_depth(topology.get()); ++depth) {
    for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_obj_by_depth(topology.get(), depth, object));) {
      if (object->io_arity > 0) collect(object, {.place = {.numa = numa_node_of(topology, object)}}, false, devices);
    }
  }
  return devices;
}

std::optional<BusId> bus_of(hwloc_obj_t object) {
  const bool is_bridge = object->type == HWLOC_OBJ_BRIDGE && object->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI;
  if (!is_bridge && object->type != HWLOC_OBJ_PCI_DEVICE) return std::nullopt;
  const auto& pci = is_bridge ? object->attr->bridge.upstream.pci : object->attr->pcidev;
  return BusId{pci.domain, pci.bus, pci.dev, pci.func};
}

std::optional<int> numa_node_of(const HwlocTopology& topology, hwloc_obj_t object) {
  // Go by the tree and not by cpusets: a file exported inside a cgroup lists some nodes with no CPUs.
  std::vector<hwloc_obj_t> below;
  for (; below.empty() && object != nullptr; object = object->parent) {
    for (hwloc_obj_t node : topology.objects(HWLOC_OBJ_NUMANODE)) {
      if (is_below(node, object)) below.push_back(node);
    }
  }
  if (below.empty()) return std::nullopt;
  hwloc_obj_t first = *std::ranges::min_element(below, {}, &hwloc_obj::os_index);
  const auto is_elsewhere = [&](hwloc_obj_t node) { return !is_below(first, holder_of(node)); };
  const bool is_whole_machine = std::cmp_equal(below.size(), hwloc_get_nbobjs_by_type(topology.get(), first->type));
  if (is_whole_machine && std::ranges::any_of(below, is_elsewhere)) return std::nullopt;
  return first->os_index;
}

PciPlace with_links(const PciDevice& device, const LinkFinder& link_above, Machine& machine) {
  for (hwloc_obj_t bridge : device.switches) {
    if (machine.switch_links.contains(*bus_of(bridge))) continue;
    if (const auto link = link_above(bridge)) machine.switch_links[*bus_of(bridge)] = *link;
  }
  PciPlace place = device.place;
  place.pcie = link_above(device.object);
  return place;
}

}  // namespace railyard
