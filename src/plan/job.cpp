#include "plan/job.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.hpp"
#include "plan/cores.hpp"
#include "plan/rails/network_choice.hpp"
#include "plan/rails/user_choices.hpp"

namespace railyard {
namespace {

// Names and the order of discovery must not matter; a name serves only where the address does not tell.
Machine in_pci_order(Machine machine) {
  std::ranges::sort(machine.gpus, {}, &Gpu::bus);
  for (Nic& nic : machine.nics) std::ranges::sort(nic.ports, {}, &Port::number);
  std::ranges::sort(machine.nics, {}, [](const Nic& nic) {
    const int first_port = nic.bus && !nic.ports.empty() ? nic.ports.front().number : 0;
    return std::tuple(!nic.bus, nic.bus, first_port, std::string_view(nic.name));
  });
  return machine;
}

void name_hosts(std::deque<Host>& hosts) {
  std::map<std::string_view, int> bearers;
  for (const Host& host : hosts) ++bearers[host.machine.host];
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const std::string& name = hosts[i].machine.host;
    hosts[i].name = name.empty()         ? fmt::format("machine {}", i)
                    : bearers[name] == 1 ? name
                                         : fmt::format("{} (machine {})", name, i);
  }
}

// PEs that may run on the same NUMA nodes are dealt over them in blocks, the nodes with a NIC first.
void add_processes(Host& host, std::vector<Seat>& seats) {
  std::map<std::vector<int>, std::vector<Seat*>> peers;
  for (const int pe : host.pes) {
    Seat& seat = seats[pe];
    if (seat.gpu) continue;
    seat.client_index = host.processes.clients.size();
    host.processes.clients.emplace_back();
    peers[numa_nodes_of(host.machine, seat.place.cpus)].push_back(&seat);
  }
  for (const auto& [allowed, members] : peers) {
    std::vector<int> nodes = allowed;
    std::ranges::stable_partition(nodes, [&](int node) {
      return std::ranges::any_of(host.table.ports, [&](const NetPort& p) { return !p.unfit && p.nic->numa == node; });
    });
    const std::size_t used = std::min(nodes.size(), members.size());
    for (std::size_t i = 0; i < members.size(); ++i) {
      const auto numa = nodes.empty() ? std::nullopt : std::optional(nodes[i * used / members.size()]);
      host.processes.clients[members[i]->client_index] = process_client(host.machine, host.paths, host.table, numa);
    }
  }
}

// PEs on one GPU take turns at leading with those of its rails that are as good as the main one.
void hand_out_rails(const Host& host, std::vector<Seat>& seats) {
  std::vector<std::size_t> turns(host.machine.gpus.size());
  for (const int pe : host.pes) {
    Seat& seat = seats[pe];
    auto& rails = seat.rails = seat.assignment().rails[seat.client_index];
    if (!seat.gpu || rails.empty() || !seat.client().mapped.empty()) continue;
    const auto worse = std::ranges::find_if(rails, [&](std::size_t port) {
      return host.port(port).gbs < host.port(rails[0]).gbs ||
             host.port(port).subnet_size < host.port(rails[0]).subnet_size ||
             seat.client().reach[port].distance() > seat.client().reach[rails[0]].distance();
    });
    std::rotate(rails.begin(), rails.begin() + turns[*seat.gpu]++ % (worse - rails.begin()), worse);
  }
}

}  // namespace

Host::Host(Machine source, std::size_t job_size, const Settings& settings)
    : machine(in_pci_order(std::move(source))), paths(machine, job_size), table(list_ports(machine, settings)) {
  gpus.clients.reserve(machine.gpus.size());
  for (std::size_t gpu = 0; gpu < machine.gpus.size(); ++gpu) {
    gpus.clients.push_back(gpu_client(machine, paths, table, gpu));
  }
}

std::size_t Host::find_port(std::string_view nic, int number) const {
  for (std::size_t i = 0; i < table.ports.size(); ++i) {
    if (port(i).nic->name == nic && port(i).port->number == number) return i;
  }
  fail(ErrorKind::usage, "{} has no port {}:{}", name, nic, number);
}

Job::Job(std::vector<Machine> machines, std::vector<PePlace> pes, Settings job_settings)
    : settings(std::move(job_settings)) {
  for (Machine& machine : machines) hosts.emplace_back(std::move(machine), pes.size(), settings);
  name_hosts(hosts);

  seats.reserve(pes.size());
  for (PePlace& place : pes) {
    const int pe = static_cast<int>(seats.size());
    if (place.machine >= hosts.size()) {
      fail(ErrorKind::usage, "PE {} is on machine {}, but the job has {} machines", pe, place.machine, hosts.size());
    }
    Host& host = hosts[place.machine];
    host.pes.push_back(pe);
    Seat& seat = seats.emplace_back(Seat{.place = std::move(place), .host = &host});
    std::ranges::sort(seat.place.cpus);
    if (!seat.place.gpu) continue;
    const Gpu* gpu = find_gpu(host.machine, *seat.place.gpu);
    if (gpu == nullptr) {
      fail(ErrorKind::usage, "PE {} is on GPU {}, which {} does not have", pe, to_string(*seat.place.gpu), host.name);
    }
    seat.gpu = seat.client_index = gpu - host.machine.gpus.data();
  }

  std::vector<PortTable*> tables;
  for (Host& host : hosts) {
    add_processes(host, seats);
    if (!host.pes.empty()) tables.push_back(&host.table);
  }
  apply_nic_map(*this);
  check_nic_filter(*this);
  choose_fabric(tables, settings);
  for (Host& host : hosts) {
    for (Contest* contest : {&host.gpus, &host.processes}) {
      if (!contest->clients.empty()) contest->assignment = assign_rails(contest->clients, host.table);
    }
    hand_out_rails(host, seats);
  }
  check_gid_index(*this);
}

const Seat& Job::seat(int pe) const {
  if (pe < 0 || static_cast<std::size_t>(pe) >= seats.size()) {
    fail(ErrorKind::usage, "there is no PE {}: the job has {} PEs, counted from 0", pe, seats.size());
  }
  return seats[pe];
}

}  // namespace railyard
