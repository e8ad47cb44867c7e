#include "tools/report/machine/machine_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "plan/paths/paths.hpp"
#include "plan/routes/gids.hpp"
#include "tools/report/machine/labels.hpp"
#include "tools/report/table.hpp"
#include "topology/formats/nccl_xml.hpp"

namespace railyard {
namespace {

constexpr std::string_view kLegend = R"(  X       the GPU itself                   PIX  at most one PCIe switch
  NV#     # NVLinks, direct or switched    PXB  several PCIe switches
  XGMI#   # XGMI links, if more than one   PHB  a CPU
  NVB     such links through another GPU   SYS  the link between two NUMA nodes
  *       one of this GPU's rails
)";

std::size_t allowed_nodes(const Machine& machine) { return std::ranges::count(machine.numa, true, &NumaNode::allowed); }

bool uses(const std::vector<Rail>& rails, const Nic& nic, std::optional<int> port = std::nullopt) {
  return std::ranges::any_of(rails,
                             [&](const Rail& r) { return r.nic == nic.name && r.port == port.value_or(r.port); });
}

template <class Test>
std::string gpus_where(const Machine& machine, std::string_view separator, Test test) {
  std::vector<std::size_t> gpus;
  for (std::size_t i = 0; i < machine.gpus.size(); ++i) {
    if (test(i)) gpus.push_back(i);
  }
  return fmt::format("{}", fmt::join(gpus, separator));
}

Table numa_table(const Machine& machine) {
  std::vector<std::size_t> shown;
  Table::Row header{"Node (OS id)"};
  for (std::size_t i = 0; i < machine.numa.size(); ++i) {
    if (!machine.numa[i].allowed) continue;
    if (!machine.numa[i].distances.empty()) header.push_back(fmt::format("NUMA {:02}", shown.size()));
    shown.push_back(i);
  }
  const bool has_distances = header.size() == shown.size() + 1;
  header.resize(has_distances ? header.size() : 1);
  header.insert(header.end(), {"#Cpus", "CPUs", "Closest GPU(s)"});
  Table table(std::move(header));
  for (std::size_t dense = 0; dense < shown.size(); ++dense) {
    const NumaNode& node = machine.numa[shown[dense]];
    Table::Row row{fmt::format("NUMA {:02} ({:02})", dense, node.id)};
    for (std::size_t i = 0; has_distances && i < shown.size(); ++i)
      row.push_back(std::to_string(node.distances[shown[i]]));
    row.insert(row.end(), {std::to_string(node.cpus.size()), format_cpu_list(node.cpus),
                           gpus_where(machine, " ", [&](std::size_t i) { return machine.gpus[i].numa == node.id; })});
    table.add(std::move(row));
  }
  return table;
}

Table gpu_table(const Machine& machine, const GpuRails& rails) {
  Table table({"GPU", "PCIe Bus ID", "NUMA", "Model", "Arch", "PCIe Link", "GPU Links", "Rails"});
  for (std::size_t i = 0; i < machine.gpus.size(); ++i) {
    const Gpu& gpu = machine.gpus[i];
    std::vector<std::string> names;
    names.reserve(rails[i].size());
    for (const Rail& rail : rails[i]) names.push_back(port_name(*find_nic(machine, rail.nic), rail.port));
    const std::string partitions = gpu.partitions > 1 ? fmt::format(" ({} partitions)", gpu.partitions) : "";
    table.add({std::to_string(i), to_string(gpu.bus), text_of(gpu.numa), gpu.model + partitions, gpu.arch,
               describe(gpu.pcie), describe_links(gpu), fmt::format("{}", fmt::join(names, " "))});
  }
  return table;
}

Table nic_table(const Machine& machine, const GpuRails& rails, std::optional<int> forced_gid) {
  Table table({"NIC", "Device Name", "Active", "PCIe Bus ID", "NUMA", "Closest GPU(s)", "GID Index", "GID Descriptor",
               "Network", "Speed"});
  for (std::size_t i = 0; i < machine.nics.size(); ++i) {
    const Nic& nic = machine.nics[i];
    if (nic.ports.empty()) table.add({std::to_string(i), nic.name, "No", text_of(nic.bus), text_of(nic.numa)});
    for (const Port& port : nic.ports) {
      const bool is_active = nic.usable && port.active;
      const Gid* gid = nullptr;
      if (is_active && port.link == LinkLayer::ethernet)
        gid = forced_gid ? find_gid(port, *forced_gid) : best_gid(port);
      const std::string bond = port.bond.empty() ? "" : fmt::format(" (bond of {})", fmt::join(port.bond, " "));
      table.add({std::to_string(i), port_name(nic, port.number),
                 is_active    ? "Yes"
                 : nic.usable ? "No"
                              : "No (cannot open)",
                 text_of(nic.bus), text_of(nic.numa),
                 gpus_where(machine, ",", [&](std::size_t gpu) { return uses(rails[gpu], nic, port.number); }),
                 gid != nullptr ? std::to_string(gid->index) : "N/A",
                 std::string(gid != nullptr ? gid_label(*gid) : "N/A"), network_name(nic, port) + bond,
                 describe_speed(port)});
    }
  }
  return table;
}

long long links_towards(const Gpu& gpu, const std::optional<BusId>& peer) {
  long long count = 0;
  for (const GpuLink& link : gpu.links) count += link.to == peer && !link.to_cpu ? link.count : 0;
  return count;
}

std::string gpu_cell(const Gpu& from, const Gpu& to, PathType type) {
  if (&from == &to) return "X";
  if (type != PathType::NVL || from.links.empty()) return std::string(to_string(type));
  long long count = links_towards(from, to.bus);
  if (count == 0) count = std::min(links_towards(from, std::nullopt), links_towards(to, std::nullopt));
  const bool is_xgmi = from.links.front().type == GpuLinkType::xgmi;
  return is_xgmi ? (count > 1 ? fmt::format("XGMI{}", count) : "XGMI") : fmt::format("NV{}", count);
}

Table path_matrix(const Machine& machine, const GpuRails& rails, std::string_view rail_mark) {
  Table::Row header{""};
  for (std::size_t i = 0; i < machine.gpus.size(); ++i) header.push_back(fmt::format("GPU{}", i));
  for (std::size_t i = 0; i < machine.nics.size(); ++i) header.push_back(fmt::format("NIC{}", i));
  Table table(std::move(header));
  const Paths paths(machine, machine.gpus.size());
  for (std::size_t i = 0; i < machine.gpus.size(); ++i) {
    Table::Row row{fmt::format("GPU{}", i)};
    for (std::size_t j = 0; j < machine.gpus.size(); ++j) {
      row.push_back(gpu_cell(machine.gpus[i], machine.gpus[j], paths.between(Paths::gpu(i), Paths::gpu(j)).type));
    }
    for (std::size_t j = 0; j < machine.nics.size(); ++j) {
      const PathType type = paths.between(Paths::gpu(i), paths.nic(j)).type;
      row.push_back(fmt::format("{}{}", to_string(type), uses(rails[i], machine.nics[j]) ? rail_mark : ""));
    }
    table.add(std::move(row));
  }
  return table;
}

}  // namespace

std::string machine_as_text(const Machine& machine, const GpuRails& rails, std::optional<int> forced_gid) {
  std::string text = "Detected Topology:\n==================\n";
  const std::string cpu = describe(machine.cpu);
  text += printable(fmt::format("  {}{}{}", machine.host, cpu.empty() ? "" : ": ", cpu)) + '\n';
  text += fmt::format("  {} configured NUMA node(s) [{} total], {} GPU(s), {} NIC(s)\n", allowed_nodes(machine),
                      machine.numa.size(), machine.gpus.size(), machine.nics.size());
  for (const Table& table : {numa_table(machine), gpu_table(machine, rails), nic_table(machine, rails, forced_gid)}) {
    if (!table.empty()) text += '\n' + table.text();
  }
  if (!machine.gpus.empty() || !machine.nics.empty()) text += '\n' + pcie_tree_as_text(machine);
  if (!machine.gpus.empty()) text += fmt::format("\n{}\n{}", path_matrix(machine, rails, "*").text("  "), kLegend);
  return text;
}

std::string machine_as_csv(const Machine& machine, const GpuRails& rails, std::optional<int> forced_gid) {
  return fmt::format("NumCpus,{}\nNumGpus,{}\nNumNics,{}\n\n{}\n{}\n{}\n{}", allowed_nodes(machine),
                     machine.gpus.size(), machine.nics.size(), numa_table(machine).csv(),
                     gpu_table(machine, rails).csv(), nic_table(machine, rails, forced_gid).csv(),
                     path_matrix(machine, rails, "").csv());
}

std::string machine_as_nccl_xml(const Machine& machine, const GpuRails& rails) {
  std::vector<RailGroup> groups;
  for (std::size_t i = 0; i < machine.gpus.size(); ++i) {
    groups.push_back({machine.gpus[i].bus});
    for (const Rail& rail : rails[i]) groups.back().members.push_back({rail.nic, rail.port});
  }
  return write_nccl_xml(machine, groups);
}

}  // namespace railyard
