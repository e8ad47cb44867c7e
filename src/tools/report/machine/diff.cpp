#include "tools/report/machine/diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "plan/routes/gids.hpp"
#include "tools/report/machine/labels.hpp"

namespace railyard {
namespace {

/// By property. An empty value is unknown.
using Facts = std::map<std::string, std::string>;

struct Part {
  std::string title;
  std::string address;
  std::string name;  ///< Matches it to the other machine's part if the addresses differ.
  Facts facts;
};

std::string yes_or_no(bool value) { return value ? "yes" : "no"; }

std::string list_of(const std::vector<std::string>& items) {
  return items.empty() ? "none" : fmt::format("{}", fmt::join(items, " "));
}

std::string list_of(const std::vector<BusId>& buses) {
  std::vector<std::string> items(buses.size());
  std::ranges::transform(buses, items.begin(), [](const BusId& bus) { return to_string(bus); });
  return list_of(items);
}

template <class Device>
Facts place_of(const Device& device) {
  return {{"address", text_of(std::optional(device.bus))},
          {"NUMA node", text_of(device.numa)},
          {"host bridge", device.host_bridge ? host_bridge_name(*device.host_bridge) : ""},
          {"switches", list_of(device.bridges)},
          {"PCIe link", describe(device.pcie)},
          {"model", device.model},
          {"GDR", yes_or_no(device.gdr)}};
}

std::vector<Part> host_parts(const Machine& machine) {
  const Cpu& cpu = machine.cpu;
  std::vector<Part> parts{{"machine",
                           "machine",
                           "",
                           {{"CPU architecture", cpu.arch},
                            {"CPU vendor", cpu.vendor},
                            {"CPU family", text_of(cpu.family)},
                            {"CPU model", text_of(cpu.model)},
                            {"CPU name", cpu.name},
                            {"hypervisor", machine.hypervisor.empty() ? "none" : machine.hypervisor}}}};
  for (const NumaNode& node : machine.numa) {
    const std::string title = fmt::format("NUMA node {}", node.id);
    parts.push_back({title,
                     title,
                     "",
                     {{"CPUs", format_cpu_list(node.cpus)},
                      {"socket", text_of(node.socket)},
                      {"distances", fmt::format("{}", fmt::join(node.distances, " "))}}});
  }
  for (const auto& [bus, link] : machine.switch_links) {
    parts.push_back({"switch " + to_string(bus), to_string(bus), "", {{"PCIe link", describe(link)}}});
  }
  return parts;
}

std::string far_end_of(const GpuLink& link) {
  if (link.to) return to_string(*link.to);
  return link.to_cpu ? "the CPU" : link.switch_bus ? "switch " + to_string(*link.switch_bus) : "switches";
}

std::vector<Part> gpu_parts(const Machine& machine) {
  std::vector<Part> parts;
  for (const Gpu& gpu : machine.gpus) {
    Facts facts = place_of(gpu);
    facts.insert({{"architecture", gpu.arch},
                  {"partitions", std::to_string(gpu.partitions)},
                  {"in a link domain", yes_or_no(!gpu.link_domain.empty())},  // its name differs from rack to rack
                  {"no peer access to", list_of(gpu.no_peer_access)}});
    for (const GpuLink& link : gpu.links) {
      std::string& value = facts[fmt::format("{} to {}", link_name(link.type), far_end_of(link))];
      value = std::to_string(link.count);
      if (link.megabytes_per_second) value += fmt::format(", {} MB/s", *link.megabytes_per_second);
      if (link.hops > 1) value += fmt::format(", {} hops", link.hops);
    }
    parts.push_back({"GPU " + to_string(gpu.bus), to_string(gpu.bus), std::to_string(parts.size()), std::move(facts)});
  }
  return parts;
}

void add_port(Facts& facts, const Nic& nic, const Port& port) {
  const std::string prefix = fmt::format("port {} ", port.number);
  facts[prefix + "state"] = port.active ? "active" : "down";
  facts[prefix + "network"] = network_name(nic, port);
  facts[prefix + "speed"] = describe_speed(port);
  facts[prefix + "MTU"] = text_of(port.mtu);
  facts[prefix + "bond"] = list_of(port.bond);
  for (const Gid& gid : port.gids) {
    const std::string bits = gid.prefix ? fmt::format(" /{}", *gid.prefix) : "";
    // IP subnets may differ from rack to rack, but two InfiniBand subnets cannot talk.
    const std::string kind =
        gid.type == GidType::ib ? "InfiniBand in " + describe_subnet(gid) : std::string(gid_label(gid));
    facts[fmt::format("{}GID {}", prefix, gid.index)] = fmt::format("{}{}", kind, bits);
  }
}

std::vector<Part> nic_parts(const Machine& machine) {
  std::vector<Part> parts;
  for (const Nic& nic : machine.nics) {
    Facts facts = place_of(nic);
    facts.insert({{"name", nic.name}, {"can be opened", yes_or_no(nic.usable)}});
    for (const Port& port : nic.ports) add_port(facts, nic, port);
    const std::string title = nic.bus ? fmt::format("NIC {} ({})", to_string(*nic.bus), nic.name) : "NIC " + nic.name;
    parts.push_back({title, text_of(nic.bus), nic.name, std::move(facts)});
  }
  return parts;
}

void compare_facts(const Part& first, const Part& second, std::vector<Difference>& differences) {
  Facts properties = first.facts;
  properties.insert(second.facts.begin(), second.facts.end());
  for (const auto& entry : properties) {
    const auto value_in = [&](const Part& part) -> std::string {
      const auto found = part.facts.find(entry.first);
      return found == part.facts.end() ? "none" : found->second.empty() ? "unknown" : found->second;
    };
    if (value_in(first) != value_in(second)) {
      differences.push_back({first.title, entry.first, value_in(first), value_in(second)});
    }
  }
}

void compare_parts(const std::vector<Part>& first, const std::vector<Part>& second,
                   std::vector<Difference>& differences) {
  std::map<const Part*, const Part*> twins;
  std::set<const Part*> taken;
  const auto match = [&](auto key_of) {
    std::multimap<std::string, const Part*> free;
    for (const Part& part : second) {
      if (!taken.contains(&part) && !key_of(part).empty()) free.emplace(key_of(part), &part);
    }
    for (const Part& part : first) {
      const auto twin = free.lower_bound(key_of(part));
      if (twins.contains(&part) || twin == free.end() || twin->first != key_of(part)) continue;
      taken.insert(twins[&part] = twin->second);
      free.erase(twin);
    }
  };
  match([](const Part& part) { return part.address + ' ' + part.name; });
  match([](const Part& part) { return part.address; });
  match([](const Part& part) { return part.name; });
  for (const Part& part : first) {
    if (twins.contains(&part)) {
      compare_facts(part, *twins[&part], differences);
    } else {
      differences.push_back({part.title, "present", "yes", "no"});
    }
  }
  for (const Part& part : second) {
    if (!taken.contains(&part)) differences.push_back({part.title, "present", "no", "yes"});
  }
}

}  // namespace

std::vector<Difference> compare(const Machine& first, const Machine& second) {
  std::vector<Difference> differences;
  for (const auto parts_of : {host_parts, gpu_parts, nic_parts}) {
    compare_parts(parts_of(first), parts_of(second), differences);
  }
  return differences;
}

}  // namespace railyard
