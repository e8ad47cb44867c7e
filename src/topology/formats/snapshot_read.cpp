#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "topology/formats/json_field.hpp"
#include "topology/formats/snapshot.hpp"
#include "topology/model/limits.hpp"
#include "topology/model/names.hpp"
#include "topology/model/normalise.hpp"

namespace railyard {
namespace {

constexpr double kHighestSpeed = 1e5;

/// "RoCE v2" and "roce_v2" are both "roce-v2".
std::string letters_of(std::string_view text) {
  std::string letters = lowercase(text);
  std::erase_if(letters, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return letters;
}

template <class Enum>
std::optional<Enum> choice_in(const JsonField& field, std::initializer_list<Enum> choices) {
  if (!field) return std::nullopt;
  std::string names;
  for (const Enum choice : choices) {
    if (letters_of(field.text()) == letters_of(to_string(choice))) return choice;
    names += fmt::format("{}\"{}\"", names.empty() ? "" : " or ", to_string(choice));
  }
  field.expected(names);
}

BusId bus_in(const JsonField& field) {
  const auto bus = parse_bus_id(field.text());
  if (!bus) field.expected("a PCI address such as \"0000:0c:00.0\"");
  return *bus;
}

std::optional<BusId> optional_bus_in(const JsonField& field) {
  return field.text().empty() ? std::nullopt : std::optional(bus_in(field));
}

std::vector<BusId> buses_in(const JsonField& field, std::size_t limit) {
  std::vector<BusId> buses;
  for (const JsonField& item : field.items(limit)) buses.push_back(bus_in(item));
  return buses;
}

std::optional<int> numa_in(const JsonField& field) {
  const auto numa = field.integer(-1, kMaxNumaNodes - 1);
  return numa == -1 ? std::nullopt : numa;
}

CpuSet cpus_in(const JsonField& field) {
  std::string list = field.is_list() ? "" : field.text();
  if (field.is_list()) {
    for (const JsonField& item : field.items(kMaxCpus)) list += item.text() + ',';
  }
  auto cpus = parse_cpu_list(list);
  if (!cpus) field.expected(fmt::format("CPU numbers below {}, as in \"0-47,96-143\"", kMaxCpus));
  return *std::move(cpus);
}

std::optional<bool> flag_in(const JsonField& field) { return field ? std::optional(field.flag(false)) : std::nullopt; }

/// Refuses the second use of a number, a name or an address.
class Unique {
 public:
  void claim(const std::string& what, const JsonField& field) {
    const auto [first, is_new] = places_.emplace(what, field.place());
    if (!is_new) field.refuse(fmt::format("{} is already that of {}", what, first->second));
  }

 private:
  std::map<std::string, std::string> places_;
};

class SnapshotReader {
 public:
  Snapshot read(const JsonField& root) {
    const JsonField version = root["railyard"];
    if (!version) root.refuse("not a Railyard snapshot: \"railyard\": 1 is missing");
    if (version.integer() != 1) version.expected("1, the only snapshot version that this Railyard reads");
    if (root["pes"]) root.refuse("this is a plan, not a snapshot; `railyard topo --format json` writes one");
    allow(root,
          {"railyard", "host", "hypervisor", "cpu", "numa", "switches", "gpus", "nics", "lists_nics", "condition"});
    machine_.host = root["host"].text();
    machine_.hypervisor = lowercase(root["hypervisor"].text());
    read_cpu(root["cpu"]);
    const std::vector<JsonField> nodes = root["numa"].items(kMaxNumaNodes);
    for (const JsonField& node : nodes) read_numa_node(node, nodes.size());
    for (const JsonField& entry : root["switches"].items(kMaxPciDevices)) read_switch(entry);
    for (const JsonField& gpu : root["gpus"].items(kMaxGpus)) read_gpu(gpu);
    for (const JsonField& nic : root["nics"].items(kMaxNics)) read_nic(nic);
    machine_.lists_nics = root["lists_nics"].flag(true);
    add_implied_switch_links();
    Condition condition = read_condition(root["condition"]);
    normalise(machine_);
    return {std::move(machine_), std::move(condition)};
  }

 private:
  void allow(const JsonField& object, std::initializer_list<std::string_view> keys) {
    for (const std::string& place : object.other_keys(keys)) warn(machine_, "ignored the unknown key " + place);
  }

  void read_cpu(const JsonField& cpu) {
    allow(cpu, {"arch", "vendor", "family", "model", "name"});
    machine_.cpu = {cpu_arch_name(cpu["arch"].text()), cpu_vendor_name(cpu["vendor"].text()), cpu["family"].integer(),
                    cpu["model"].integer(), cpu["name"].text()};
  }

  void read_numa_node(const JsonField& field, std::size_t nodes) {
    allow(field, {"id", "cpus", "cores", "distances", "socket", "allowed"});
    NumaNode node;
    node.id = field["id"].integer(0, kMaxNumaNodes - 1).value_or(machine_.numa.size());
    unique_.claim(fmt::format("the id {}", node.id), field);
    node.cpus = cpus_in(field["cpus"]);
    for (const JsonField& core : field["cores"].items(kMaxCpus)) {
      node.cores.push_back(cpus_in(core));
      threads_ += node.cores.back().size();
      if (threads_ > kMaxCpus) core.refuse(fmt::format("the cores have more threads than the limit of {}", kMaxCpus));
    }
    const JsonField distances = field["distances"];
    for (const JsonField& item : distances.items(kMaxNumaNodes)) node.distances.push_back(item.integer().value_or(0));
    if (!node.distances.empty() && node.distances.size() != nodes) distances.expected("one for each NUMA node");
    node.socket = field["socket"].integer();
    node.allowed = field["allowed"].flag(true);
    machine_.numa.push_back(std::move(node));
  }

  std::optional<PcieLink> read_pcie(const JsonField& field) {
    if (!field) return std::nullopt;
    allow(field, {"gts", "width"});
    return PcieLink{field["gts"].number(kHighestSpeed).value_or(0), field["width"].integer(0, 32).value_or(0)};
  }

  void read_switch(const JsonField& field) {
    allow(field, {"bus", "pcie"});
    const BusId bus = bus_in(field.required("bus"));
    unique_.claim("the switch address " + to_string(bus), field);
    if (const auto link = read_pcie(field["pcie"])) machine_.switch_links[bus] = *link;
  }

  template <class Device>
  Device read_place(const JsonField& field) {
    Device device;
    device.numa = numa_in(field["numa"]);
    device.host_bridge = optional_bus_in(field["host_bridge"]);
    device.bridges = buses_in(field["bridges"], kMaxNesting);
    device.pcie = read_pcie(field["pcie"]);
    device.model = field["model"].text();
    device.gdr = field["gdr"].flag(true);
    return device;
  }

  GpuLink read_link(const JsonField& field, const Gpu& gpu) {
    allow(field, {"type", "to", "count", "mb_per_s", "hops", "bus", "numa"});
    GpuLink link;
    const bool is_nvidia = gpu.vendor == GpuVendor::nvidia || gpu.arch.starts_with("sm_");
    link.type = choice_in(field["type"], {GpuLinkType::xgmi, GpuLinkType::nvlink, GpuLinkType::c2c})
                    .value_or(is_nvidia ? GpuLinkType::nvlink : GpuLinkType::xgmi);
    const JsonField to = field.required("to");
    const std::string end = lowercase(to.text());
    if (end == "switch") {
      link.switch_bus = optional_bus_in(field["bus"]);
    } else if (end == "cpu") {
      link.to_cpu = true;
      link.cpu_numa = numa_in(field["numa"]);
    } else {
      link.to = parse_bus_id(end);
      if (!link.to) to.expected(R"(a GPU's PCI address, "switch" or "cpu")");
    }
    if (link.type == GpuLinkType::c2c && !link.to_cpu) to.expected(R"("cpu", where a C2C link ends)");
    link.count = field["count"].integer().value_or(1);
    link.megabytes_per_second = field["mb_per_s"].integer();
    link.hops = field["hops"].integer(1).value_or(1);
    return link;
  }

  void read_gpu(const JsonField& field) {
    allow(field, {"bus", "numa", "host_bridge", "bridges", "pcie", "vendor", "arch", "model", "uuid", "serial",
                  "partitions", "gdr", "links", "no_peer_access", "link_domain", "integrated", "lost"});
    auto gpu = read_place<Gpu>(field);
    gpu.bus = bus_in(field.required("bus"));
    unique_.claim("the address " + to_string(gpu.bus), field);
    gpu.vendor = choice_in(field["vendor"], {GpuVendor::amd, GpuVendor::nvidia, GpuVendor::unknown})
                     .value_or(GpuVendor::unknown);
    gpu.arch = gpu_arch_name(field["arch"].text());
    gpu.uuid = field["uuid"].text();
    gpu.serial = field["serial"].text();
    gpu.partitions = field["partitions"].integer(1).value_or(1);
    for (const JsonField& link : field["links"].items(kMaxPciDevices)) gpu.links.push_back(read_link(link, gpu));
    gpu.no_peer_access = buses_in(field["no_peer_access"], kMaxGpus);
    gpu.link_domain = field["link_domain"].text();
    gpu.integrated = field["integrated"].flag(false);
    gpu.lost = field["lost"].flag(false);
    if (!gpu.link_domain.empty()) {
      const auto is_no_switch_link = [](const GpuLink& link) { return !link.to && !link.to_cpu && link.count == 0; };
      const auto ends_at_a_gpu = [](const GpuLink& link) { return link.to.has_value(); };
      const bool denies_switch = std::erase_if(gpu.links, is_no_switch_link) != 0;
      const bool leaves_switch_out = !field["links"] || std::ranges::any_of(gpu.links, ends_at_a_gpu);
      if (leaves_switch_out && !denies_switch) without_switch_link_.push_back(machine_.gpus.size());
    }
    machine_.gpus.push_back(std::move(gpu));
  }

  /// A file may name a domain and leave out the links to its switch. But where others of the domain list theirs, or
  /// "links" holds only the CPU's, none, or a count of 0 to the switch, the GPU has lost them.
  void add_implied_switch_links() {
    std::set<std::string_view> with_links;
    for (const Gpu& gpu : machine_.gpus) {
      if (has_switch_link(gpu)) with_links.insert(gpu.link_domain);
    }
    for (const std::size_t index : without_switch_link_) {
      Gpu& gpu = machine_.gpus[index];
      if (with_links.contains(gpu.link_domain)) continue;
      const bool is_amd = gpu.vendor == GpuVendor::amd || gpu.arch.starts_with("gfx");
      gpu.links.push_back({.type = is_amd ? GpuLinkType::xgmi : GpuLinkType::nvlink});
    }
  }

  Gid read_gid(const JsonField& field, const Port& port) {
    allow(field, {"index", "type", "address", "prefix", "netdev"});
    Gid gid;
    gid.index = field["index"].integer().value_or(port.gids.size());
    gid.type = choice_in(field["type"], {GidType::ib, GidType::roce_v1, GidType::roce_v2})
                   .value_or(port.link == LinkLayer::infiniband ? GidType::ib : GidType::roce_v2);
    if (const JsonField text = field["address"]) {
      const auto address = parse_gid(text.text());
      if (!address) text.expected("an IPv4 or IPv6 address");
      gid.address = *address;
    }
    gid.prefix = field["prefix"].integer(0, is_ipv4(gid.address) ? 32 : 128);
    gid.netdev = field["netdev"].text();
    return gid;
  }

  Port read_port(const JsonField& field, int position) {
    allow(field, {"port", "active", "link", "gbps", "mtu", "lid", "bond", "gids"});
    Port port;
    port.number = field["port"].integer(0, kMaxPorts).value_or(position);
    port.active = field["active"].flag(true);
    port.link = choice_in(field["link"], {LinkLayer::ethernet, LinkLayer::infiniband});
    port.gbps = field["gbps"].number(kHighestSpeed);
    port.mtu = field["mtu"].integer();
    port.lid = field["lid"].integer();
    for (const JsonField& member : field["bond"].items(kMaxPorts)) port.bond.push_back(member.text());
    Unique indices;
    for (const JsonField& gid : field["gids"].items(kMaxGids)) {
      if (++gids_ > kMaxGidsInAll) gid.refuse(fmt::format("more GIDs in all than the limit of {}", kMaxGidsInAll));
      port.gids.push_back(read_gid(gid, port));
      indices.claim(fmt::format("the index {}", port.gids.back().index), gid);
      const LinkLayer link = port.gids.back().type == GidType::ib ? LinkLayer::infiniband : LinkLayer::ethernet;
      if (port.link.value_or(link) != link) warn(machine_, gid.place() + ": its type does not fit the port's link");
      if (!port.link) port.link = link;
    }
    return port;
  }

  void read_nic(const JsonField& field) {
    allow(field, {"name", "bus", "shares_bus", "numa", "host_bridge", "bridges", "pcie", "usable", "api", "provider",
                  "model", "guid", "gdr", "ports", "virtual_function"});
    auto nic = read_place<Nic>(field);
    nic.name = field.required("name").text();
    if (nic.name.empty()) field["name"].expected("a name");
    unique_.claim("the name " + nic.name, field);
    nic.bus = optional_bus_in(field["bus"]);
    if (nic.bus && !field["shares_bus"].flag(false)) unique_.claim("the address " + to_string(*nic.bus), field);
    nic.usable = field["usable"].flag(true);
    nic.provider = lowercase(field["provider"].text());
    nic.api = choice_in(field["api"], {NicApi::verbs, NicApi::fabric, NicApi::sockets})
                  .value_or(nic.provider.empty() ? NicApi::verbs : NicApi::fabric);
    nic.guid = field["guid"].text();
    nic.virtual_function = field["virtual_function"].flag(false);
    Unique numbers;
    for (const JsonField& port : field["ports"].items(kMaxPorts)) {
      nic.ports.push_back(read_port(port, nic.ports.size() + 1));
      numbers.claim(fmt::format("the number {}", nic.ports.back().number), port);
    }
    if (!field["ports"]) nic.ports.emplace_back();
    machine_.nics.push_back(std::move(nic));
  }

  Condition read_condition(const JsonField& field) {
    allow(field, {"locked_kib", "ipc_lock", "numa_balancing", "peer_memory", "dma_buf", "cpus", "every_gpu", "devices",
                  "nics"});
    const JsonField locked = field["locked_kib"];
    Condition condition{
        .locked_kib = lowercase(locked.text()) == "unlimited" ? Condition::kUnlimited : locked.integer(),
        .ipc_lock = flag_in(field["ipc_lock"]),
        .numa_balancing = flag_in(field["numa_balancing"]),
        .peer_memory = flag_in(field["peer_memory"]),
        .dma_buf = flag_in(field["dma_buf"]),
        .cpus = cpus_in(field["cpus"]),
        .every_gpu = field["every_gpu"].flag(true)};
    for (const JsonField& device : field["devices"].items(kMaxPciDevices)) {
      allow(device, {"bus", "trained", "most", "acs", "iommu"});
      condition.devices.push_back({bus_in(device.required("bus")), read_pcie(device["trained"]),
                                   read_pcie(device["most"]),
                                   device["acs"] ? std::optional(buses_in(device["acs"], kMaxNesting)) : std::nullopt,
                                   choice_in(device["iommu"], {Iommu::off, Iommu::passthrough, Iommu::translating})});
    }
    for (const JsonField& nic : field["nics"].items(kMaxNics)) {
      using enum OpenFault;
      allow(nic, {"name", "fault", "dma_buf"});
      condition.nics.push_back(
          {nic.required("name").text(),
           choice_in(nic["fault"], {no_verbs_module, no_device_file, no_access, no_provider, built_without_verbs}),
           flag_in(nic["dma_buf"])});
    }
    return condition;
  }

  Machine machine_;
  Unique unique_;
  std::vector<std::size_t> without_switch_link_;  ///< The GPUs whose link domain may imply one.
  std::size_t threads_ = 0;
  std::size_t gids_ = 0;
};

}  // namespace

Snapshot read_whole_snapshot(std::string_view text, const std::string& source) {
  return SnapshotReader().read(JsonField::parse(text, source));
}

Machine read_snapshot(std::string_view text, const std::string& source) {
  return read_whole_snapshot(text, source).machine;
}

}  // namespace railyard
