#include "plan/rails/user_choices.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "plan/routes/gids.hpp"

namespace railyard {
namespace {

bool matches(const PortPattern& pattern, const NetPort& port) {
  return pattern.matches(port.nic->name, port.port->number);
}

std::string list_names(const JobHost& host) {
  std::vector<std::string> names;
  names.reserve(host.table.ports.size());
  for (const NetPort& port : host.table.ports) names.push_back(port_name(port));
  return names.empty() ? "no NIC" : fmt::to_string(fmt::join(names, ", "));
}

bool exists(const Job& job, const PortPattern& pattern) {
  return std::ranges::any_of(job.hosts, [&](const JobHost& host) {
    return std::ranges::any_of(host.table.ports, [&](const NetPort& port) { return matches(pattern, port); });
  });
}

// NCCL matches names by prefix, so people who come from it tend to forget the wildcard. Hint at it.
std::string describe_miss(const Job& job, const PortPattern& pattern) {
  const PortPattern prefix{pattern.name + "*", pattern.port};
  const std::string hint =
      exists(job, prefix) ? fmt::format("write {} for all that begin so", to_string(prefix)) : "* is a wildcard";
  return fmt::format("{}, which no machine of the job has; {} has {}. Names are whole: {}", to_string(pattern),
                     job.hosts[0].name, list_names(job.hosts[0]), hint);
}

// `name` is a GPU's position or PCI address. On a machine with no GPU, a position refers to a PE.
RailConsumer* find_consumer(JobHost& host, const std::string& name) {
  if (const auto position = parse_number<std::size_t>(name)) {
    auto& consumers = (host.gpus.consumers.empty() ? host.cpu_pes : host.gpus).consumers;
    return *position < consumers.size() ? &consumers[*position] : nullptr;
  }
  const std::optional<BusId> bus = parse_bus_id(name);
  if (!bus)
    fail(ErrorKind::usage, "RAILYARD_NIC_MAP names the GPU \"{}\", but takes a position or a PCI address", name);
  const Gpu* gpu = find_gpu(host.machine, *bus);
  return gpu == nullptr ? nullptr : &host.gpus.consumers[gpu - host.machine.gpus.data()];
}

void map_ports(JobHost& host, RailConsumer& consumer, const PortPattern& pattern) {
  const NetPort* refused = nullptr;
  bool found = false;
  for (std::size_t i = 0; i < host.table.ports.size(); ++i) {
    NetPort& port = host.table.ports[i];
    if (!matches(pattern, port)) continue;
    if (port.unusable && port.unusable != Unusable::filtered) {
      refused = &port;
      continue;
    }
    found = port.mapped = true;
    if (std::ranges::count(consumer.mapped, i) == 0) consumer.mapped.push_back(i);
  }
  if (found) return;
  if (refused != nullptr) {
    fail(ErrorKind::usage, "RAILYARD_NIC_MAP names {}, which on {} {}; map another port", port_name(*refused),
         host.name, describe(*refused->unusable));
  }
  fail(ErrorKind::usage, "RAILYARD_NIC_MAP names {}, but {} has {}", to_string(pattern), host.name, list_names(host));
}

bool is_empty(const NicFilter& filter) { return filter.included.empty() && filter.excluded.empty(); }

bool are_same(const NicFilter& a, const NicFilter& b) {
  const auto same = [](const PortPattern& x, const PortPattern& y) { return x.name == y.name && x.port == y.port; };
  return std::ranges::equal(a.included, b.included, same) && std::ranges::equal(a.excluded, b.excluded, same);
}

}  // namespace

std::vector<std::optional<NicFilter>> filters_of_machines(std::size_t machines, const std::vector<PePlace>& places) {
  std::vector<std::optional<NicFilter>> filters(machines);
  for (const PePlace& place : places) {
    if (place.machine < machines && !is_empty(place.nics)) filters[place.machine] = place.nics;
  }
  for (const PePlace& place : places) {
    if (place.machine >= machines) continue;
    std::optional<NicFilter>& filter = filters[place.machine];
    if (filter && !are_same(*filter, place.nics)) filter.reset();
  }
  return filters;
}

void apply_own_filter(Job& job, JobPe& pe, bool is_machines) {
  const NicFilter& filter = pe.place.nics;
  if (is_empty(filter)) return;
  const auto number = &pe - job.pes.data();
  for (const PortPattern& pattern : filter.included) {
    if (!exists(job, pattern))
      fail(ErrorKind::usage, "RAILYARD_NICS of PE {} names {}", number, describe_miss(job, pattern));
  }
  JobHost& host = job.hosts[pe.place.machine];
  std::vector<std::size_t> ports;
  bool leaves_one = filter.included.empty();
  for (std::size_t i = 0; i < host.table.ports.size(); ++i) {
    const NetPort& port = host.port(i);
    if (!filter.passes(port.nic->name, port.port->number)) continue;
    leaves_one |= !port.unusable || port.unusable == Unusable::transport;
    if (!port.unusable) ports.push_back(i);
  }
  if (!leaves_one) {
    fail(ErrorKind::usage, "RAILYARD_NICS leaves PE {} with no usable port of {}, which has {}", number, host.name,
         list_names(host));
  }
  RailConsumer& consumer = (pe.gpu ? host.gpus : host.cpu_pes).consumers[pe.consumer_index];
  const auto has_named_for_it = [&](int other) {
    return &job.pes[other].consumer() == &consumer && !job.pes[other].named_ports.empty();
  };
  const bool is_in_nic_map = !consumer.mapped.empty() && std::ranges::none_of(host.pes, has_named_for_it);
  if (is_machines || is_in_nic_map || ports.empty()) return;

  const auto distance = [&](std::size_t port) { return consumer.locality[port].distance(); };
  const auto nearest = distance(std::ranges::min(ports, {}, distance));
  std::erase_if(ports, [&](std::size_t port) { return distance(port) != nearest; });
  for (const std::size_t port : ports) {
    host.table.ports[port].mapped = true;
    if (std::ranges::count(consumer.mapped, port) == 0) consumer.mapped.push_back(port);
  }
  pe.named_ports = std::move(ports);
}

void apply_nic_map(Job& job) {
  for (const NicMapping& mapping : job.settings.nic_map) {
    bool applied = false;
    for (JobHost& host : job.hosts) {
      RailConsumer* consumer = find_consumer(host, mapping.gpu);
      if (consumer == nullptr) continue;
      if (!consumer->mapped.empty())
        fail(ErrorKind::usage, "RAILYARD_NIC_MAP names GPU {} twice; join its ports with +", mapping.gpu);
      for (const PortPattern& pattern : mapping.ports) map_ports(host, *consumer, pattern);
      applied = true;
    }
    if (!applied) fail(ErrorKind::usage, "RAILYARD_NIC_MAP names GPU {}, which no machine of the job has", mapping.gpu);
  }
}

void check_nic_filter(const Job& job) {
  const std::vector<PortPattern>& included = job.settings.nics.included;
  if (included.empty() || job.hosts.empty()) return;
  for (const PortPattern& pattern : included) {
    if (!exists(job, pattern)) fail(ErrorKind::usage, "RAILYARD_NICS names {}", describe_miss(job, pattern));
  }
  for (const JobHost& host : job.hosts) {
    const bool leaves_one = std::ranges::any_of(host.table.ports, [&](const NetPort& port) {
      const bool passes = job.settings.nics.passes(port.nic->name, port.port->number);
      return port.mapped || (passes && (!port.unusable || port.unusable == Unusable::transport));
    });
    if (!leaves_one) {
      fail(ErrorKind::usage, "RAILYARD_NICS leaves {} with no usable port: {}", host.name,
           describe_unusable_ports(host));
    }
  }
}

std::vector<std::string> unmatched_exclusions(const Job& job) {
  std::vector<std::string> messages;
  for (const PortPattern& pattern : job.settings.nics.excluded) {
    if (!job.hosts.empty() && !exists(job, pattern))
      messages.push_back("RAILYARD_NICS excludes " + describe_miss(job, pattern));
  }
  return messages;
}

void check_gid_index(const Job& job) {
  if (!job.settings.gid_index) return;
  for (const JobPe& pe : job.pes) {
    for (const std::size_t rail : pe.rails) {
      const NetPort& port = pe.host->port(rail);
      const Gid* best = best_gid(*port.port);
      if (port.nic->api != NicApi::verbs || best == nullptr || find_gid(*port.port, *job.settings.gid_index) != nullptr)
        continue;
      fail(ErrorKind::usage,
           "RAILYARD_GID_INDEX is {}, but {} on {} has no such row. Its best is row {} ({}, {}); unset "
           "RAILYARD_GID_INDEX, and each pair of ports gets rows that match",
           *job.settings.gid_index, port_name(port), pe.host->name, best->index, gid_label(*best),
           format_gid(best->address));
    }
  }
}

}  // namespace railyard
