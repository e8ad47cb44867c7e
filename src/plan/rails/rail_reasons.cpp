#include <fmt/format.h>

#include <algorithm>

#include "plan/job.hpp"
#include "plan/paths/access.hpp"

namespace railyard {
namespace {

constexpr std::size_t kPortsToName = 6;

std::string describe_place(const JobPe& pe, std::size_t port) {
  const RailConsumer& consumer = pe.consumer();
  const NetPort& net = pe.host->port(port);
  if (std::ranges::count(pe.rails, port) == 0) return "borrowed from another GPU's rails";
  if (!pe.named_ports.empty()) return "named in this PE's RAILYARD_NICS";
  if (!consumer.mapped.empty()) return "named in RAILYARD_NIC_MAP";
  if (pe.gpu && pe.host->paths.is_overridden(*pe.gpu, net.nic_index)) {
    return "its address says that Hyper-V hides a PCIe switch that it shares with the GPU";
  }
  const Locality& locality = consumer.locality[port];
  if (locality.tier == Tier::pcie_switch) return "shares a PCIe switch with the GPU";
  if (locality.tier == Tier::numa_node) {
    if (!pe.gpu) return "on the PE's NUMA node";
    return locality.other_host_bridge ? "on the GPU's NUMA node" : "under the GPU's host bridge";
  }
  if (!consumer.numa || !net.nic->numa) return "no usable port is known to be nearer";
  return fmt::format("no usable port is on NUMA node {}", *consumer.numa);
}

std::string describe_speed(const JobPe& pe, std::size_t port) {
  const NetPort& net = pe.host->port(port);
  const std::optional<double> wire = net.port->gbps;
  std::string text = wire ? fmt::format("{:g} Gb/s", *wire) : "speed unknown";
  if (!net.port->bond.empty()) text += fmt::format(" over the bond of {}", fmt::join(net.port->bond, " and "));
  if (const auto link = pe.host->table.cards[net.card].gbs) {
    text += fmt::format(" behind a {:g} Gb/s PCIe link with other ports", *link * 8);
  } else if (wire && net.gbs * 8 < *wire) {
    text += fmt::format(", of which PCIe carries {:g}", net.gbs * 8);
  }
  if (const int load = pe.assignment().load[port]; load > 1) {
    text += fmt::format(", shared by {} {}", load, pe.gpu ? "GPUs" : "PEs");
  }
  return text;
}

}  // namespace

Rail describe_rail(const JobPe& pe, std::size_t port, const Settings& settings) {
  const JobHost& host = *pe.host;
  const NetPort& net = host.port(port);
  const Assignment& assignment = pe.assignment();
  Rail rail{.nic = net.nic->name,
            .bus = net.nic->bus,
            .port = net.port->number,
            .numa = host.paths.numa(host.paths.nic(net.nic_index)),
            .path = pe.consumer().locality[port].path.type,
            .why = fmt::format("{}; {}", describe_place(pe, port), describe_speed(pe, port)),
            .gbps = 8 * (assignment.load[port] > 0 ? assignment.shares[port] : net.gbs)};
  if (pe.gpu) {
    const Verdict gdr = judge_gdr(host.machine, host.paths, *pe.gpu, net.nic_index, net.port_index, settings);
    rail.gdr = gdr.allowed;
    if (!gdr.allowed) rail.why += fmt::format("; no GDR: {}", gdr.why);
  }
  // The paths to an unlisted GPU are unknown, so the runtime tries GDR anyway and needs to know whether to flush.
  if (rail.gdr || pe.place.unlisted_gpu) {
    const Gpu unknown{};
    const Gpu& gpu = pe.gpu ? host.machine.gpus[*pe.gpu] : unknown;
    rail.flush_writes = needs_flush(gpu, rail.path, pe.place.orders_rdma_writes, settings);
    rail.flush_completions = needs_flush_of_completions(gpu, rail.path, settings);
  }
  return rail;
}

std::vector<std::vector<Rail>> gpu_rails(const JobHost& host, const Settings& settings) {
  std::vector<std::vector<Rail>> rails(host.machine.gpus.size());
  for (std::size_t gpu = 0; gpu < rails.size(); ++gpu) {
    const JobPe pe{.host = &host, .gpu = gpu, .consumer_index = gpu, .rails = host.gpus.assignment.rails[gpu]};
    for (const std::size_t port : pe.rails) rails[gpu].push_back(describe_rail(pe, port, settings));
  }
  return rails;
}

std::string describe_unusable_ports(const JobHost& host) {
  std::vector<std::string> clauses;
  std::size_t unnamed = 0;
  for (const NetPort& port : host.table.ports) {
    if (!port.unusable || port.unusable == Unusable::no_rdma) continue;
    if (clauses.size() == kPortsToName) {
      ++unnamed;
    } else {
      clauses.push_back(fmt::format("{} {}", port_name(port), describe(*port.unusable)));
    }
  }
  if (unnamed > 0) clauses.push_back(fmt::format("and {} more", unnamed));
  return clauses.empty() ? "it has no RDMA NIC" : fmt::to_string(fmt::join(clauses, ", "));
}

}  // namespace railyard
