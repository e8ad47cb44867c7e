#include "plan/builder.hpp"

#include <fmt/format.h>

#include <numeric>

namespace railyard::test {
namespace {

std::vector<BusId> addresses_of(const std::vector<int>& buses) {
  std::vector<BusId> ids;
  ids.reserve(buses.size());
  for (const int bus : buses) ids.push_back(at(bus));
  return ids;
}

}  // namespace

Machine machine(int numa_nodes, std::string cpu_vendor) {
  Machine made{.host = "box", .cpu = {.arch = "x86_64", .vendor = std::move(cpu_vendor)}};
  for (int id = 0; id < numa_nodes; ++id) {
    CpuSet cpus(16);
    std::iota(cpus.begin(), cpus.end(), 16 * id);
    made.numa.push_back({.id = id, .cpus = cpus});
  }
  return made;
}

Gpu& add_gpu(Machine& machine, int bus, std::optional<int> numa, const std::vector<int>& switches) {
  return machine.gpus.emplace_back(Gpu{.bus = at(bus), .numa = numa, .bridges = addresses_of(switches)});
}

Nic& add_nic(Machine& machine, std::string name, int bus, std::optional<int> numa, const std::vector<int>& switches,
             double gbps) {
  return machine.nics.emplace_back(Nic{.name = std::move(name),
                                       .bus = at(bus),
                                       .numa = numa,
                                       .bridges = addresses_of(switches),
                                       .ports = {{.link = LinkLayer::infiniband, .gbps = gbps}}});
}

void link(Machine& machine, int a, int b, int count, GpuLinkType type) {
  machine.gpus[a].links.push_back({type, machine.gpus[b].bus, count});
  machine.gpus[b].links.push_back({type, machine.gpus[a].bus, count});
}

Port& roce(Nic& nic, const std::vector<std::string>& addresses) {
  Port& port = nic.ports.back();
  port.link = LinkLayer::ethernet;
  port.gids.clear();
  for (const std::string& text : addresses) {
    const std::size_t slash = text.find('/');
    const auto prefix = slash == std::string::npos ? std::nullopt : std::optional(std::stoi(text.substr(slash + 1)));
    for (const GidType type : {GidType::roce_v1, GidType::roce_v2}) {
      port.gids.push_back(
          {static_cast<int>(port.gids.size()), type, parse_gid(text.substr(0, slash)).value(), prefix, "eth0"});
    }
  }
  return port;
}

Machine railed_machine(int gpus, std::string cpu_vendor) {
  Machine made = machine(2, std::move(cpu_vendor));
  for (int i = 0; i < gpus; ++i) {
    const int top = 0x10 * (i + 1);
    add_gpu(made, top + 2, 2 * i / gpus, {top});
    add_nic(made, fmt::format("rail{}", i), top + 3, 2 * i / gpus, {top});
  }
  return made;
}

Machine subnet_railed_machine(int gpus, int host) {
  Machine made = railed_machine(gpus);
  made.host = fmt::format("host{}", host);
  for (int i = 0; i < gpus; ++i)
    roce(made.nics[i], {fmt::format("fe80::{}:{}", host, i), fmt::format("198.18.{}.{}/24", i, host)});
  return made;
}

Settings settings_of(const Environment& settings) {
  Environment prefixed;
  for (const auto& [name, value] : settings) prefixed["RAILYARD_" + name] = value;
  EXPECT_THAT(unknown_settings(prefixed), testing::IsEmpty());
  return parse_settings(prefixed);
}

Plan plan_of(const std::vector<Machine>& machines, const Environment& settings) {
  return plan(machines, place_pes(machines), settings_of(settings));
}

std::vector<std::string> rails_of(const Plan& plan) {
  std::vector<std::string> all;
  for (int pe = 0; pe < plan.pe_count(); ++pe) {
    std::vector<std::string> names;
    for (const Rail& rail : plan.pe(pe).rails) {
      names.push_back(rail.port == 1 ? rail.nic : fmt::format("{}:{}", rail.nic, rail.port));
    }
    all.push_back(fmt::to_string(fmt::join(names, "+")));
  }
  return all;
}

std::string pair_of(const RailPair& pair) {
  const auto row = [](std::optional<int> index) { return index ? fmt::format("/{}", *index) : ""; };
  return pair.nic + row(pair.gid_index) + ">" + pair.peer_nic + row(pair.peer_gid_index);
}

std::vector<std::string> warning_codes(const Plan& plan) {
  std::vector<std::string> codes;
  for (const Warning& warning : plan.warnings()) {
    // Most machines here have no PCIe switch. warnings_test.cpp tests this code.
    if (warning.code != "gdr-off") codes.push_back(warning.code);
  }
  return codes;
}

}  // namespace railyard::test
