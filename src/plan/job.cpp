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

// A plan must not depend on device names or on the order of discovery. Names only break ties between equal addresses.
Machine in_pci_order(Machine machine) {
  std::ranges::sort(machine.gpus, {}, &Gpu::bus);
  for (Nic& nic : machine.nics) std::ranges::sort(nic.ports, {}, &Port::number);
  std::ranges::sort(machine.nics, {}, [](const Nic& nic) {
    const int first_port = nic.bus && !nic.ports.empty() ? nic.ports.front().number : 0;
    return std::tuple(!nic.bus, nic.bus, first_port, std::string_view(nic.name));
  });
  return machine;
}

void name_hosts(std::deque<JobHost>& hosts) {
  std::map<std::string_view, int> name_counts;
  for (const JobHost& host : hosts) ++name_counts[host.machine.host];
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    const std::string& name = hosts[i].machine.host;
    hosts[i].name = name.empty()             ? fmt::format("machine {}", i)
                    : name_counts[name] == 1 ? name
                                             : fmt::format("{} (machine {})", name, i);
  }
}

// Gives each PE without a GPU a NUMA node. PEs whose cpusets span the same nodes are spread over those in blocks,
// starting with the nodes that have a NIC.
void add_cpu_pes(JobHost& host, std::vector<JobPe>& pes) {
  std::map<std::vector<int>, std::vector<JobPe*>> peers;
  for (const int pe : host.pes) {
    JobPe& job_pe = pes[pe];
    if (job_pe.gpu) continue;
    job_pe.consumer_index = host.cpu_pes.consumers.size();
    host.cpu_pes.consumers.emplace_back();
    peers[numa_nodes_of(host.machine, job_pe.place.cpus)].push_back(&job_pe);
  }
  for (const auto& [allowed, members] : peers) {
    std::vector<int> nodes = allowed;
    std::ranges::stable_partition(nodes, [&](int node) {
      return std::ranges::any_of(host.table.ports,
                                 [&](const NetPort& p) { return !p.unusable && p.nic->numa == node; });
    });
    const std::size_t used = std::min(nodes.size(), members.size());
    for (std::size_t i = 0; i < members.size(); ++i) {
      const auto numa = nodes.empty() ? std::nullopt : std::optional(nodes[i * used / members.size()]);
      host.cpu_pes.consumers[members[i]->consumer_index] = cpu_consumer(host.machine, host.paths, host.table, numa);
    }
  }
}

// Copies each consumer's rails to its PEs. Where several PEs share a GPU, its equally good rails are rotated, so that
// the PEs get different main rails.
void hand_out_rails(const JobHost& host, std::vector<JobPe>& pes) {
  std::vector<std::size_t> turns(host.machine.gpus.size());
  for (const int pe : host.pes) {
    JobPe& job_pe = pes[pe];
    auto& rails = job_pe.rails = job_pe.assignment().rails[job_pe.consumer_index];
    // PEs that share a GPU may each have named ports of their own.
    if (!job_pe.named_ports.empty()) rails = job_pe.named_ports;
    if (!job_pe.gpu || rails.empty() || !job_pe.consumer().mapped.empty()) continue;
    const auto worse = std::ranges::find_if(rails, [&](std::size_t port) {
      return host.port(port).gbs < host.port(rails[0]).gbs ||
             host.port(port).subnet_size < host.port(rails[0]).subnet_size ||
             job_pe.consumer().locality[port].distance() > job_pe.consumer().locality[rails[0]].distance();
    });
    std::rotate(rails.begin(), rails.begin() + turns[*job_pe.gpu]++ % (worse - rails.begin()), worse);
  }
}

}  // namespace

JobHost::JobHost(Machine source, std::size_t job_size, const Settings& settings)
    : machine(in_pci_order(std::move(source))), paths(machine, job_size), table(list_ports(machine, settings)) {
  gpus.consumers.reserve(machine.gpus.size());
  for (std::size_t gpu = 0; gpu < machine.gpus.size(); ++gpu) {
    gpus.consumers.push_back(gpu_consumer(machine, paths, table, gpu));
  }
}

std::size_t JobHost::find_port(std::string_view nic, int number) const {
  for (std::size_t i = 0; i < table.ports.size(); ++i) {
    if (port(i).nic->name == nic && port(i).port->number == number) return i;
  }
  fail(ErrorKind::usage, "{} has no port {}:{}", name, nic, number);
}

Job::Job(std::vector<Machine> machines, std::vector<PePlace> places, Settings job_settings)
    : settings(std::move(job_settings)) {
  const std::vector<std::optional<NicFilter>> filters = filters_of_machines(machines.size(), places);
  for (Machine& machine : machines) {
    Settings own = settings;
    own.nics = filters[hosts.size()].value_or(settings.nics);
    hosts.emplace_back(std::move(machine), places.size(), own);
  }
  name_hosts(hosts);

  pes.reserve(places.size());
  for (PePlace& place : places) {
    const int pe = static_cast<int>(pes.size());
    if (place.machine >= hosts.size()) {
      fail(ErrorKind::usage, "PE {} is on machine {}, but the job has {} machines", pe, place.machine, hosts.size());
    }
    JobHost& host = hosts[place.machine];
    host.pes.push_back(pe);
    JobPe& job_pe = pes.emplace_back(JobPe{.place = std::move(place), .host = &host});
    std::ranges::sort(job_pe.place.cpus);
    if (!job_pe.place.gpu) continue;
    const Gpu* gpu = find_gpu(host.machine, *job_pe.place.gpu);
    if (gpu == nullptr) {
      fail(ErrorKind::usage, "PE {} is on GPU {}, which {} does not have", pe, to_string(*job_pe.place.gpu), host.name);
    }
    job_pe.gpu = job_pe.consumer_index = gpu - host.machine.gpus.data();
  }

  std::vector<PortTable*> tables;
  for (JobHost& host : hosts) {
    add_cpu_pes(host, pes);
    if (!host.pes.empty()) tables.push_back(&host.table);
  }
  apply_nic_map(*this);
  check_nic_filter(*this);
  for (JobPe& pe : pes) apply_own_filter(*this, pe, filters[pe.place.machine].has_value());
  choose_network(tables, settings);
  for (JobHost& host : hosts) {
    for (ConsumerSet* consumer_set : {&host.gpus, &host.cpu_pes}) {
      if (!consumer_set->consumers.empty())
        consumer_set->assignment = assign_rails(consumer_set->consumers, host.table);
    }
    hand_out_rails(host, pes);
  }
  check_gid_index(*this);
  trace_wiring(*this);
}

const JobPe& Job::pe(int number) const {
  if (number < 0 || static_cast<std::size_t>(number) >= pes.size()) {
    fail(ErrorKind::usage, "there is no PE {}: the job has {} PEs, counted from 0", number, pes.size());
  }
  return pes[number];
}

}  // namespace railyard
