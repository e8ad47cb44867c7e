#include <fmt/format.h>

#include <algorithm>

#include "plan/job.hpp"
#include "plan/paths/access.hpp"

namespace railyard {
namespace {

constexpr std::size_t kPortsToName = 6;

std::string describe_place(const Seat& seat, std::size_t port) {
  const Client& client = seat.client();
  const NetPort& net = seat.host->port(port);
  if (std::ranges::count(seat.rails, port) == 0) return "borrowed from another GPU's rails";
  if (!client.mapped.empty()) return "named in RAILYARD_NIC_MAP";
  if (seat.gpu && seat.host->paths.is_overridden(*seat.gpu, net.nic_index)) {
    return "its address says that Hyper-V hides a PCIe switch that it shares with the GPU";
  }
  const Reach& reach = client.reach[port];
  if (reach.tier == Tier::pcie_switch) return "shares a PCIe switch with the GPU";
  if (reach.tier == Tier::numa_node) {
    if (!seat.gpu) return "on the PE's NUMA node";
    return reach.other_host_bridge ? "on the GPU's NUMA node" : "under the GPU's host bridge";
  }
  if (!client.numa || !net.nic->numa) return "no usable port is known to be nearer";
  return fmt::format("no usable port is on NUMA node {}", *client.numa);
}

std::string describe_speed(const Seat& seat, std::size_t port) {
  const NetPort& net = seat.host->port(port);
  const std::optional<double> wire = net.port->gbps;
  std::string text = wire ? fmt::format("{:g} Gb/s", *wire) : "speed unknown";
  if (!net.port->bond.empty()) text += fmt::format(" over the bond of {}", fmt::join(net.port->bond, " and "));
  if (const auto link = seat.host->table.cards[net.card].gbs) {
    text += fmt::format(" behind a {:g} Gb/s PCIe link with other ports", *link * 8);
  } else if (wire && net.gbs * 8 < *wire) {
    text += fmt::format(", of which PCIe carries {:g}", net.gbs * 8);
  }
  if (const int users = seat.assignment().users[port]; users > 1) {
    text += fmt::format(", shared by {} {}", users, seat.gpu ? "GPUs" : "PEs");
  }
  return text;
}

}  // namespace

Rail describe_rail(const Seat& seat, std::size_t port, const Settings& settings) {
  const Host& host = *seat.host;
  const NetPort& net = host.port(port);
  const Assignment& assignment = seat.assignment();
  Rail rail{.nic = net.nic->name,
            .bus = net.nic->bus,
            .port = net.port->number,
            .numa = host.paths.numa(host.paths.nic(net.nic_index)),
            .path = seat.client().reach[port].path.type,
            .why = fmt::format("{}; {}", describe_place(seat, port), describe_speed(seat, port)),
            .gbps = 8 * (assignment.users[port] > 0 ? assignment.shares[port] : net.gbs)};
  if (seat.gpu) {
    const Verdict gdr = judge_gdr(host.machine, host.paths, *seat.gpu, net.nic_index, net.port_index, settings);
    rail.gdr = gdr.allowed;
    if (!gdr.allowed) rail.why += fmt::format("; no GDR: {}", gdr.why);
  }
  // NICs get a trial on an unlisted GPU, since nothing is known of their paths to it.
  if (rail.gdr || seat.place.unlisted_gpu) {
    const Gpu unknown{};
    const Gpu& gpu = seat.gpu ? host.machine.gpus[*seat.gpu] : unknown;
    rail.flush = needs_flush(gpu, seat.place.orders_rdma_writes, settings);
    rail.flush_completions = needs_flush_of_completions(gpu, settings);
  }
  return rail;
}

std::vector<std::vector<Rail>> gpu_rails(const Host& host, const Settings& settings) {
  std::vector<std::vector<Rail>> rails(host.machine.gpus.size());
  for (std::size_t gpu = 0; gpu < rails.size(); ++gpu) {
    const Seat seat{.host = &host, .gpu = gpu, .client_index = gpu, .rails = host.gpus.assignment.rails[gpu]};
    for (const std::size_t port : seat.rails) rails[gpu].push_back(describe_rail(seat, port, settings));
  }
  return rails;
}

std::string describe_unfit_ports(const Host& host) {
  std::vector<std::string> clauses;
  std::size_t unnamed = 0;
  for (const NetPort& port : host.table.ports) {
    if (!port.unfit || port.unfit == Unfit::no_rdma) continue;
    if (clauses.size() == kPortsToName) {
      ++unnamed;
    } else {
      clauses.push_back(fmt::format("{} {}", port_name(port), describe(*port.unfit)));
    }
  }
  if (unnamed > 0) clauses.push_back(fmt::format("and {} more", unnamed));
  return clauses.empty() ? "it has no RDMA NIC" : fmt::to_string(fmt::join(clauses, ", "));
}

}  // namespace railyard
