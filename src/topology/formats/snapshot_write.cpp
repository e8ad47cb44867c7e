#include <cmath>
#include <nlohmann/json.hpp>

#include "topology/formats/snapshot.hpp"

namespace railyard {
namespace {

using OrderedJson = nlohmann::ordered_json;

OrderedJson json_of(const BusId& bus) { return to_string(bus); }
OrderedJson json_of(const CpuSet& cpus) { return format_cpu_list(cpus); }
OrderedJson json_of(const std::string& text) { return text; }
OrderedJson json_of(bool flag) { return flag; }
OrderedJson json_of(Iommu mode) { return to_string(mode); }
OrderedJson json_of(OpenFault fault) { return to_string(fault); }
OrderedJson json_of(int number) { return number; }
OrderedJson json_of(double number) {
  return number == std::floor(number) ? OrderedJson(std::llround(number)) : OrderedJson(number);
}
OrderedJson json_of(const PcieLink& link) { return {{"gts", json_of(link.gts)}, {"width", link.width}}; }
OrderedJson json_of(const NumaNode& node);
OrderedJson json_of(const GpuLink& link);
OrderedJson json_of(const Gpu& gpu);
OrderedJson json_of(const Gid& gid);
OrderedJson json_of(const Port& port);
OrderedJson json_of(const Nic& nic);
OrderedJson json_of(const PciCondition& device);
OrderedJson json_of(const NicCondition& nic);

template <class Item>
OrderedJson list_of(const std::vector<Item>& items) {
  OrderedJson list = OrderedJson::array();
  for (const Item& item : items) list.push_back(json_of(item));
  return list;
}

// Each leaves out what is unknown or empty.

template <class Value>
void put(OrderedJson& object, const char* key, const std::optional<Value>& value) {
  if (value) object[key] = json_of(*value);
}

template <class Item>
void put(OrderedJson& object, const char* key, const std::vector<Item>& items) {
  if (!items.empty()) object[key] = list_of(items);
}

void put(OrderedJson& object, const char* key, const std::string& text) {
  if (!text.empty()) object[key] = text;
}

template <class Device>
void put_place(OrderedJson& object, const Device& device) {
  put(object, "numa", device.numa);
  put(object, "host_bridge", device.host_bridge);
  put(object, "bridges", device.bridges);
  put(object, "pcie", device.pcie);
}

OrderedJson json_of(const Cpu& cpu) {
  OrderedJson object = OrderedJson::object();
  put(object, "arch", cpu.arch);
  put(object, "vendor", cpu.vendor);
  put(object, "family", cpu.family);
  put(object, "model", cpu.model);
  put(object, "name", cpu.name);
  return object;
}

OrderedJson json_of(const NumaNode& node) {
  OrderedJson object = {{"id", node.id}, {"cpus", json_of(node.cpus)}};
  put(object, "socket", node.socket);
  if (!node.allowed) object["allowed"] = false;
  put(object, "distances", node.distances);
  put(object, "cores", node.cores);
  return object;
}

OrderedJson json_of(const GpuLink& link) {
  OrderedJson object = {{"type", to_string(link.type)}, {"to", link.to_cpu ? "cpu" : "switch"}, {"count", link.count}};
  put(object, "to", link.to);
  put(object, "bus", link.switch_bus);
  put(object, "numa", link.cpu_numa);
  put(object, "mb_per_s", link.megabytes_per_second);
  if (link.hops != 1) object["hops"] = link.hops;
  return object;
}

OrderedJson json_of(const Gpu& gpu) {
  OrderedJson object = {{"bus", json_of(gpu.bus)}};
  put_place(object, gpu);
  if (gpu.vendor != GpuVendor::unknown) object["vendor"] = to_string(gpu.vendor);
  put(object, "arch", gpu.arch);
  put(object, "model", gpu.model);
  put(object, "uuid", gpu.uuid);
  put(object, "serial", gpu.serial);
  if (gpu.partitions != 1) object["partitions"] = gpu.partitions;
  if (!gpu.gdr) object["gdr"] = false;
  if (gpu.integrated) object["integrated"] = true;
  if (gpu.lost) object["lost"] = true;
  put(object, "link_domain", gpu.link_domain);
  // In a link domain, leaving the key out would imply a link to the switch. So would links to GPUs alone.
  std::vector<GpuLink> links = gpu.links;
  const auto to_gpu = std::ranges::find_if(links, [](const GpuLink& link) { return link.to.has_value(); });
  if (!gpu.link_domain.empty() && !has_switch_link(gpu) && to_gpu != links.end())
    links.push_back({.type = to_gpu->type, .count = 0});
  if (!links.empty() || !gpu.link_domain.empty()) object["links"] = list_of(links);
  put(object, "no_peer_access", gpu.no_peer_access);
  return object;
}

OrderedJson json_of(const Gid& gid) {
  OrderedJson object = {{"index", gid.index}, {"type", to_string(gid.type)}, {"address", format_gid(gid.address)}};
  put(object, "prefix", gid.prefix);
  put(object, "netdev", gid.netdev);
  return object;
}

OrderedJson json_of(const Port& port) {
  OrderedJson object = {{"port", port.number}, {"active", port.active}};
  if (port.link) object["link"] = to_string(*port.link);
  put(object, "gbps", port.gbps);
  put(object, "mtu", port.mtu);
  put(object, "lid", port.lid);
  put(object, "bond", port.bond);
  put(object, "gids", port.gids);
  return object;
}

OrderedJson json_of(const Nic& nic) {
  OrderedJson object = {{"name", nic.name}};
  put(object, "bus", nic.bus);
  if (nic.shares_bus) object["shares_bus"] = true;
  put_place(object, nic);
  if (!nic.usable) object["usable"] = false;
  if (nic.api != NicApi::verbs || !nic.provider.empty()) object["api"] = to_string(nic.api);
  put(object, "provider", nic.provider);
  put(object, "model", nic.model);
  put(object, "guid", nic.guid);
  if (!nic.gdr) object["gdr"] = false;
  if (nic.virtual_function) object["virtual_function"] = true;
  object["ports"] = list_of(nic.ports);
  return object;
}

OrderedJson json_of(const PciCondition& device) {
  OrderedJson object = {{"bus", json_of(device.bus)}};
  put(object, "trained", device.trained);
  put(object, "most", device.most);
  if (device.acs) object["acs"] = list_of(*device.acs);
  put(object, "iommu", device.iommu);
  return object;
}

OrderedJson json_of(const NicCondition& nic) {
  OrderedJson object = {{"name", nic.name}};
  put(object, "fault", nic.fault);
  put(object, "dma_buf", nic.dma_buf);
  return object;
}

OrderedJson json_of(const Condition& condition) {
  OrderedJson object = OrderedJson::object();
  put(object, "locked_kib", condition.locked_kib);
  if (condition.locked_kib == Condition::kUnlimited) object["locked_kib"] = "unlimited";
  put(object, "ipc_lock", condition.ipc_lock);
  put(object, "numa_balancing", condition.numa_balancing);
  put(object, "peer_memory", condition.peer_memory);
  put(object, "dma_buf", condition.dma_buf);
  put(object, "cpus", format_cpu_list(condition.cpus));
  if (!condition.every_gpu) object["every_gpu"] = false;
  put(object, "devices", condition.devices);
  put(object, "nics", condition.nics);
  return object;
}

/// Each object in a list gets a line of its own, so that a snapshot can be edited and compared by line.
void print(std::string& text, const OrderedJson& value, std::size_t depth) {
  const bool is_list_of_objects = value.is_array() && !value.empty() && value.front().is_object();
  if (!value.is_structured()) {
    text += value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
    return;
  }
  const std::string new_line = "\n" + std::string(2 * (depth + 1), ' ');
  const bool one_a_line = is_list_of_objects || depth == 0;
  text += value.is_object() ? '{' : '[';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) text += one_a_line ? "," : ", ";
    if (one_a_line) text += new_line;
    if (value.is_object()) text += '"' + item.key() + "\": ";
    print(text, *item, depth + (one_a_line ? 1 : 0));
  }
  if (depth == 0) text += '\n';
  text += value.is_object() ? '}' : ']';
}

}  // namespace

std::string to_valid_utf8(std::string_view text) {
  std::string quoted;
  print(quoted, text, 0);
  return OrderedJson::parse(quoted);
}

std::string write_snapshot(const Machine& machine, const Condition& condition) {
  OrderedJson root = {{"railyard", 1}, {"host", machine.host}};
  put(root, "hypervisor", machine.hypervisor);
  root["cpu"] = json_of(machine.cpu);
  root["numa"] = list_of(machine.numa);
  for (const auto& [bus, link] : machine.switch_links) {
    root["switches"].push_back({{"bus", json_of(bus)}, {"pcie", json_of(link)}});
  }
  root["gpus"] = list_of(machine.gpus);
  root["nics"] = list_of(machine.nics);
  if (!machine.lists_nics) root["lists_nics"] = false;
  if (condition != Condition{}) root["condition"] = json_of(condition);
  std::string text;
  print(text, root, 0);
  return text + '\n';
}

}  // namespace railyard
