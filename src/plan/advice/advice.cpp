#include "plan/advice/advice.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <climits>
#include <map>
#include <set>

#include "plan/job.hpp"
#include "plan/paths/access.hpp"
#include "plan/paths/link_speeds.hpp"
#include "plan/routes/routes.hpp"

namespace railyard {
namespace {

// The path that stages data in the host memory of the CPU above `at`.
Path divert(const Paths& paths, Paths::Node from, Paths::Node to, Paths::Node at) {
  return splice(paths.between(from, paths.cpu_above(at)), paths.between(paths.cpu_above(at), to));
}

class Adviser {
 public:
  Adviser(const Job& job, const JobPe& job_pe)
      : job_(job), host_(*job_pe.host), machine_(host_.machine), gpu_(*job_pe.gpu) {
    for (const int pe : host_.pes) {
      if (const auto gpu = job.pe(pe).gpu) ++pes_on_[*gpu];
    }
    find_domain();
  }

  Advice advice() const {
    Advice advice{.trimmed_ports = trimmed_ports(), .all_linked = true, .channels = channels()};
    std::set<BusId> relays;
    for (std::size_t port = 0; port < host_.table.ports.size(); ++port) {
      if (host_.port(port).unusable && !host_.port(port).mapped) continue;
      const PortAdvice& added = advice.ports.emplace_back(advise_port(port));
      if (added.relay && added.gdr_read) relays.insert(*added.relay);
    }
    advice.pxn_relays.assign(relays.begin(), relays.end());
    for (const auto& [gpu, pes] : pes_on_) {
      if (between(gpu_, gpu).type == PathType::NVB) advice.nvb_peers.push_back(machine_.gpus[gpu].bus);
    }
    for (const std::size_t gpu : domain_) {
      advice.domain.push_back(machine_.gpus[gpu].bus);
      advice.local_pes += pes_on_.at(gpu);
      advice.all_linked &= host_.paths.are_linked(gpu_, gpu);
    }
    advice.gdr_all = !advice.all_linked && std::ranges::all_of(domain_, [&](std::size_t gpu) {
      return !rails(gpu).empty() && reads_by_gdr(gpu, gpu, rails(gpu).front());
    });
    const bool eight_and_eight = is_gfx94x(machine_.gpus[gpu_]) && domain_.size() == 8 && advice.ports.size() == 8;
    advice.force_intra = job_.settings.enable_intranet.value_or(eight_and_eight);
    const bool whole_job = static_cast<std::size_t>(advice.local_pes) == job_.pes.size();
    advice.keep_nics = !whole_job || advice.gdr_all || advice.force_intra;
    return advice;
  }

 private:
  Path between(std::size_t a, std::size_t b) const { return host_.paths.between(Paths::gpu(a), Paths::gpu(b)); }
  const Path& to_port(std::size_t gpu, std::size_t port) const { return host_.gpus.consumers[gpu].locality[port].path; }
  const std::vector<std::size_t>& rails(std::size_t gpu) const { return host_.gpus.assignment.rails[gpu]; }

  void find_domain() {
    boost::disjoint_sets_with_storage<> domains(machine_.gpus.size());
    for (const auto& [a, pes_on_a] : pes_on_) {
      for (const auto& [b, pes_on_b] : pes_on_) {
        if (domains.find_set(a) == domains.find_set(b)) continue;
        if (allows_p2p(machine_, host_.paths, a, b, job_.settings)) domains.union_set(a, b);
      }
    }
    for (const auto& [gpu, pes] : pes_on_) {
      if (domains.find_set(gpu) == domains.find_set(gpu_)) domain_.push_back(gpu);
    }
  }

  bool writes_by_gdr(std::size_t gpu, std::size_t port) const {
    const NetPort& net = host_.port(port);
    return judge_gdr(machine_, host_.paths, gpu, net.nic_index, net.port_index, job_.settings).allowed;
  }

  // `sender` is the GPU itself, or the GPU that relays for it.
  bool reads_by_gdr(std::size_t gpu, std::size_t sender, std::size_t port) const {
    return writes_by_gdr(sender, port) && favours_gdr_reads(machine_, host_.paths, gpu, job_.settings);
  }

  // The first of the job's GPUs that has the port as a rail.
  std::optional<std::size_t> owner_of(std::size_t port) const {
    for (const auto& [gpu, pes] : pes_on_) {
      if (std::ranges::count(rails(gpu), port) > 0) return gpu;
    }
    return std::nullopt;
  }

  std::optional<std::size_t> relay_to(std::size_t port) const {
    const auto owner = job_.settings.pxn_disable ? std::nullopt : owner_of(port);
    if (!owner || owner == gpu_) return std::nullopt;
    const Path& own = to_port(gpu_, port);
    const Path& relayed = to_port(*owner, port);
    const bool possible = relayed.type <= PathType::PXB && between(*owner, gpu_).type <= PathType::NVL;
    return possible && (relayed.gbs > own.gbs || own.type > PathType::PXB) ? owner : std::nullopt;
  }

  PortAdvice advise_port(std::size_t port) const {
    const NetPort& net = host_.port(port);
    const std::optional<std::size_t> relay = relay_to(port);
    const std::size_t sender = relay.value_or(gpu_);
    PortAdvice advice{.nic = net.nic->name,
                      .port = net.port->number,
                      .path = to_port(gpu_, port),
                      .through_cpu = !writes_by_gdr(sender, port),
                      .gdr_read = reads_by_gdr(gpu_, sender, port)};
    if (advice.through_cpu) {
      advice.path = divert(host_.paths, gpu_, host_.paths.port(net.nic_index, net.port_index), gpu_);
    } else if (relay) {
      advice.path = splice(between(gpu_, *relay), to_port(*relay, port), static_cast<int>(*relay));
      advice.relay = machine_.gpus[*relay].bus;
    }
    return advice;
  }

  std::vector<std::string> trimmed_ports() const {
    const auto chip = [](const NetPort& port) {
      return std::pair(std::string_view(port.nic->guid), port.nic->guid.empty() ? port.card : 0);
    };
    std::map<std::pair<std::string_view, std::size_t>, std::optional<double>> fastest;
    for (const NetPort& port : host_.table.ports) {
      if (port.port->active) fastest[chip(port)] = std::max(fastest[chip(port)], port.port->gbps);
    }
    std::vector<std::string> names;
    for (const NetPort& port : host_.table.ports) {
      if (port.gbs <= 0 || port.port->gbps < fastest[chip(port)]) names.push_back(port_name(port));
    }
    return names;
  }

  Channels channels() const {
    const Gpu& own = machine_.gpus[gpu_];
    int links = 0;
    for (const GpuLink& link : own.links) links += link.hops == 1 && !is_c2c(own, link) ? link.count : 0;
    const bool has_remote_peers = host_.pes.size() < job_.pes.size();
    // It takes two channels to saturate a link or a rail.
    ChannelFacts facts{.collective = 2 * std::max({1, links, static_cast<int>(rails(gpu_).size())}),
                       .min_pair_channels = has_remote_peers ? job_.settings.channels_per_net_peer : INT_MAX,
                       .all_direct = true,
                       .one_gpu_per_cpu = true,
                       .nvidia = own.vendor == GpuVendor::nvidia};
    for (const auto& [a, pes_on_a] : pes_on_) {
      for (const auto& [b, pes_on_b] : pes_on_) {
        if (a == b) continue;
        facts.min_pair_channels =
            std::min(facts.min_pair_channels, local_pair_channels(machine_.gpus[a], between(a, b)));
        facts.all_direct &= between(a, b).type == PathType::NVL;
        facts.one_gpu_per_cpu &= host_.paths.cpu_above(a) != host_.paths.cpu_above(b);
      }
    }
    return count_channels(facts, job_.settings);
  }

  const Job& job_;
  const JobHost& host_;
  const Machine& machine_;
  std::size_t gpu_;
  std::map<std::size_t, int> pes_on_;  // The job's GPUs on this machine.
  std::vector<std::size_t> domain_;
};

}  // namespace

std::optional<Advice> advise(const Plan& plan, int pe) {
  const JobPe& job_pe = plan.job().pe(pe);
  return job_pe.gpu ? std::optional(Adviser(plan.job(), job_pe).advice()) : std::nullopt;
}

std::optional<RouteAdvice> advise(const Plan& plan, int from, int to) {
  const Job& job = plan.job();
  const JobPe& a = job.pe(from);
  const JobPe& b = job.pe(to);
  if (from == to || !a.gpu || !b.gpu) return std::nullopt;
  if (a.host != b.host) {
    const Gpu& own = a.host->machine.gpus[*a.gpu];
    const bool linked =
        share_link_domain(own, b.host->machine.gpus[*b.gpu]) && judge_mapping(a, b, job.settings).allowed;
    return RouteAdvice{.channels =
                           linked ? local_pair_channels(own, p2p_path(a, b)) : job.settings.channels_per_net_peer};
  }

  const JobHost& host = *a.host;
  const std::vector<Gpu>& gpus = host.machine.gpus;
  const Path path = host.paths.between(*a.gpu, *b.gpu);
  if (!allows_p2p(host.machine, host.paths, *a.gpu, *b.gpu, job.settings)) {
    return RouteAdvice{.channels = 2, .diverted = divert(host.paths, *a.gpu, *b.gpu, *b.gpu)};
  }
  const bool both_sm80 = compute_capability(gpus[*a.gpu]) == 80 && compute_capability(gpus[*b.gpu]) == 80;
  return RouteAdvice{.channels = local_pair_channels(gpus[*a.gpu], path),
                     .relay = path.relay ? std::optional(gpus[*path.relay].bus) : std::nullopt,
                     .prefer_reads = path.type == PathType::NVL && both_sm80};
}

}  // namespace railyard
