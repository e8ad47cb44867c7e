#include "plan/advice/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "plan/advice/gpu_warnings.hpp"
#include "plan/advice/spare_ports.hpp"
#include "plan/rails/unused_network.hpp"
#include "plan/rails/user_choices.hpp"
#include "plan/routes/candidates.hpp"
#include "plan/routes/pairing.hpp"
#include "plan/routes/routes.hpp"

namespace railyard {
namespace {

constexpr std::size_t kMostPerCode = 16;

// Merges repeats: a warning appears once, with a count of the other machines or routes that it applies to.
class WarningCollector {
 public:
  void on_host(const JobHost& host, std::string_view code, const std::string& text) {
    Entry* entry = find(code, text, "machine", [&] { return fmt::format("on {}, {}", host.name, text); });
    if (entry != nullptr) entry->count += static_cast<int>(std::exchange(entry->last_host, &host) != &host);
  }

  void on_job(std::string_view code, const std::string& text) {
    find(code, text, "", [&] { return text; });
  }

  template <class Describe>
  void on_route(std::string_view code, const std::string& key, const Describe& describe) {
    if (Entry* entry = find(code, key, "pair", describe)) ++entry->count;
  }

  std::vector<Warning> finish() const {
    std::vector<Warning> warnings;
    for (const Entry& entry : entries_) {
      warnings.push_back(entry.warning);
      if (const long more = entry.count - 1; more > 0) {
        warnings.back().message += fmt::format(" (and so for {} more {}{})", more, entry.unit, more == 1 ? "" : "s");
      }
    }
    for (const auto& [code, keys] : keys_) {
      if (keys.size() > kMostPerCode) {
        warnings.push_back(
            {std::string(code), fmt::format("{} more of this kind are left out", keys.size() - kMostPerCode)});
      }
    }
    return warnings;
  }

 private:
  struct Entry {
    Warning warning;
    std::string_view unit;
    long count = 0;
    const JobHost* last_host = nullptr;
  };

  template <class Describe>
  Entry* find(std::string_view code, const std::string& key, std::string_view unit, const Describe& describe) {
    auto& keys = keys_[code];
    const auto [place, is_new] = keys.try_emplace(key);
    if (is_new && keys.size() <= kMostPerCode) {
      place->second = &entries_.emplace_back(Entry{{std::string(code), describe()}, unit});
    }
    return place->second;
  }

  std::deque<Entry> entries_;
  std::map<std::string_view, std::map<std::string, Entry*>> keys_;
};

void check_ports(const JobPe& pe, const Settings& settings, std::vector<PortWarning>& warnings) {
  if (pe.rails.empty() || !pe.consumer().mapped.empty()) return;
  for (const std::size_t index : missed_ports(pe)) {
    const NetPort& port = pe.host->port(index);
    if (!settings.nics.passes(port.nic->name, port.port->number)) continue;
    const NetPort& rail = pe.host->port(pe.rails.front());
    const bool cut_off =
        port.unusable == Unusable::other_network && port.port->link == rail.port->link && port.gbs >= rail.gbs;
    if (cut_off || is_fault(*port.unusable)) {
      warnings.push_back({"port-unusable", &port,
                          fmt::format("{} {}, so it is no rail", port_name(port), describe(*port.unusable)),
                          cut_off ? "check its cable and its addresses" : remedy(*port.unusable)});
    }
  }
}

// A chip may be built with several narrow PCIe links that fill its wire together, as Socket Direct cards and the NIC
// soldered into a DGX Spark are. Its functions share a GUID; a file without GUIDs shows it only on a one-GPU machine.
bool has_enough_pcie_links(const JobHost& host, const NetPort& port) {
  const Nic& nic = *port.nic;
  if (nic.guid.empty() && host.machine.gpus.size() != 1) return false;
  const auto links = std::ranges::count_if(host.table.cards, [&](const Card& card) {
    const NetPort& other = host.port(card.ports.front());
    return other.nic->guid == nic.guid && other.nic->model == nic.model && other.nic->pcie == nic.pcie &&
           other.nic->bus && other.nic->bus->device == 0 && other.nic->bus->function == 0;
  });
  return !is_clear_gain(*port.port->gbps, static_cast<double>(links) * port.gbs * 8);
}

// Looks at all near ports, not just the rails: a narrow PCIe link may be the very reason why a NIC was not chosen.
void check_pcie_links(const JobPe& pe, std::vector<PortWarning>& warnings) {
  for (std::size_t i = 0; i < pe.host->table.ports.size() && !pe.rails.empty(); ++i) {
    const NetPort& port = pe.host->port(i);
    const bool near = pe.consumer().locality[i].tier <= pe.consumer().locality[pe.rails.front()].tier;
    if (port.unusable || !near || !is_clear_gain(port.port->gbps.value_or(0), port.gbs * 8)) continue;
    if (has_enough_pcie_links(*pe.host, port)) continue;
    warnings.push_back({"nic-pcie-narrow", &port,
                        fmt::format("the PCIe link of {} carries {:g} of its {:g} Gb/s", port_name(port), port.gbs * 8,
                                    *port.port->gbps),
                        "check its slot"});
  }
}

double best_bandwidth(const JobPe& pe) {
  double best = 0;
  for (std::size_t gpu = 0; gpu < pe.host->gpus.consumers.size(); ++gpu)
    best = std::max(best, pe.assignment().bandwidth(gpu));
  return best;
}

void check_main_rail(const JobPe& pe, std::vector<PortWarning>& warnings) {
  if (pe.rails.empty()) return;
  const JobHost& host = *pe.host;
  const NetPort& port = host.port(pe.rails.front());
  const NumaNode* near = pe.consumer().numa ? find_numa_node(host.machine, *pe.consumer().numa) : nullptr;
  const NumaNode* far = port.nic->numa ? find_numa_node(host.machine, *port.nic->numa) : nullptr;
  const bool crosses_cpus = pe.consumer().locality[pe.rails.front()].path.type == PathType::SYS;
  if (crosses_cpus && near != nullptr && far != nullptr && (!near->socket || near->socket != far->socket)) {
    warnings.push_back(
        {"nic-across-sockets", &port,
         fmt::format("{} on NUMA node {} serves GPUs of other nodes, over the slower links between nodes",
                     port_name(port), far->id)});
  }
  if (!gets_less_by_sharing(pe)) return;
  const std::string loss = port.port->gbps
                               ? fmt::format("{:.4g} Gb/s where another GPU gets {:.4g}",
                                             pe.assignment().bandwidth(pe.consumer_index) * 8, best_bandwidth(pe) * 8)
                               : "less than another GPU";
  warnings.push_back({"nic-shared", &port,
                      fmt::format("{} GPUs share {}, so that one gets {}", pe.assignment().load[pe.rails.front()],
                                  port_name(port), loss)});
}

std::string name_and_speed(const NetPort& port) {
  return fmt::format("{} ({})", port_name(port),
                     port.port->gbps ? fmt::format("{:g} Gb/s", port.gbs * 8) : "speed unknown");
}

void check_network(const Job& job, const JobPe& pe, WarningCollector& collector) {
  const std::vector<const NetPort*> unused = faster_unused_ports(*pe.host);
  if (unused.empty() || pe.rails.empty()) return;
  const std::string unreached = unreachable_machines(job, *pe.host, unused);
  if (unreached.empty()) return;
  collector.on_host(
      *pe.host, "faster-fabric-unused",
      fmt::format("the job takes the network of {}, since the faster one of {} does not reach {}; connect "
                  "each to it, or run without them",
                  name_and_speed(pe.host->port(pe.rails.front())), name_and_speed(*unused.front()), unreached));
}

void check_gpus(const Job& job, std::optional<int> pe, const PortsInUse& in_use, WarningCollector& collector) {
  BestLinkedGpus best;
  for (const JobHost& host : job.hosts) best.add(host.machine, host.name);
  for (const JobHost& host : job.hosts) {
    if (pe && &host != job.pe(*pe).host) continue;
    for (const GpuWarning& warning : gpu_warnings(job, host, best, in_use)) {
      if (pe && std::ranges::count(warning.pes, *pe) == 0) continue;
      collector.on_host(host, warning.code, fmt::format("{}; {}", warning.text, warning.remedy));
    }
  }
}

// Returns whether it warned, so that the caller counts a pair of PEs only once.
bool check_borrowing(const Job& job, int pe, int peer, std::size_t index, WarningCollector& collector) {
  const JobPe& job_pe = job.pe(pe);
  if (std::ranges::count(job_pe.rails, index) > 0) return false;
  const NetPort& port = job_pe.host->port(index);
  const NetPort& rail = job_pe.host->port(job_pe.rails.front());
  if (job_pe.assignment().is_eligible(port) && !is_clear_gain(rail.gbs, port.gbs)) return false;
  collector.on_route("slow-nic-borrowed", port_name(port), [&] {
    return fmt::format(
        "PE {} on {} reaches PE {} on {} through {}, not through its rail {}; {}", pe, job_pe.host->name, peer,
        job.pe(peer).host->name, name_and_speed(port), name_and_speed(rail),
        job.settings.cross_rail
            ? "check the rails' cables and addresses"
            : fmt::format("if the network routes between the rails' subnets, set RAILYARD_CROSS_RAIL=1; {}",
                          kIsolatedRailsHint));
  });
  return true;
}

// Looks at the ports alone, and has a route put into words only for a message: a job has up to half a million pairs.
void require_doorbells(const Plan& plan, int from, int to) {
  const Settings& settings = plan.job().settings;
  for (const int pe : {from, to}) {
    DoorbellChoice choice = plan.doorbell(pe);
    choice.why = fmt::format("on PE {} {}", pe, choice.why);
    require_as_forced(choice, settings);
  }
  if (plan.route(from, to).via == Via::verbs) return;
  require_as_forced({Doorbell::proxy, fmt::format("libfabric carries the route of PEs {} and {}", from, to)}, settings);
}

void check_route(const Plan& plan, int from, int to, PortsInUse& in_use, WarningCollector& collector) {
  const Job& job = plan.job();
  const JobPe& a = job.pe(from);
  const JobPe& b = job.pe(to);
  if (from == to || judge_mapping(a, b, job.settings).allowed) return;
  const auto ends = [&] { return fmt::format("PE {} on {} and PE {} on {}", from, a.host->name, to, b.host->name); };
  if (forces_kernels_to_post(job.settings.doorbell)) require_doorbells(plan, from, to);
  const Pairing pairing(from < to ? a : b, from < to ? b : a, job.settings);
  const Stripes stripes = std::move(pairing.options(false).front().stripes);
  if (stripes.empty()) {
    const Route route = plan.route(from, to);  // Throws if TCP may not be used.
    // One warning for each machine that lacks RDMA, however many peers it has.
    const JobHost& culprit = *(a.rails.empty() ? a : b).host;
    collector.on_route("tcp-fallback", a.rails.empty() && b.rails.empty() ? "" : culprit.name,
                       [&] { return fmt::format("{} get far less than RDMA gives: {}", ends(), route.why); });
    return;
  }
  std::vector<bool>& low = in_use[std::min(from, to)];
  std::vector<bool>& high = in_use[std::max(from, to)];
  for (const PortPair& pair : stripes) {
    if (!low.empty()) low[pair.port] = true;
    if (!high.empty()) high[pair.peer_port] = true;
  }
  const PortPair& first = stripes.front();
  const std::size_t port = from < to ? first.port : first.peer_port;
  const std::size_t peer_port = from < to ? first.peer_port : first.port;
  if (!check_borrowing(job, from, to, port, collector)) check_borrowing(job, to, from, peer_port, collector);
  if (crosses_subnets(stripes) && !job.settings.isolated_rails) {
    collector.on_route("cross-subnet", "", [&] {
      return fmt::format(
          "{} connect across subnets: {}. If the network does not route between them, set RAILYARD_CROSS_RAIL=0; if it "
          "routes only within each rail, set RAILYARD_ISOLATED_RAILS=1",
          ends(), plan.route(from, to).candidates.front().why);
    });
  } else if (first.gids.link_local) {
    collector.on_route("link-local-gid", "", [&] {
      return fmt::format(
          "{} have only link-local GIDs in common, which reach no farther than one Ethernet segment; give "
          "{} and {} addresses of one family",
          ends(), a.host->port(port).nic->name, b.host->port(peer_port).nic->name);
    });
  }
}

}  // namespace

bool gets_less_by_sharing(const JobPe& pe) {
  return pe.assignment().load[pe.rails.front()] > 1 &&
         is_clear_gain(best_bandwidth(pe), pe.assignment().bandwidth(pe.consumer_index));
}

std::vector<PortWarning> port_warnings(const JobPe& pe, const Settings& settings) {
  std::vector<PortWarning> warnings;
  check_ports(pe, settings, warnings);
  check_pcie_links(pe, warnings);
  if (pe.gpu) check_main_rail(pe, warnings);
  return warnings;
}

std::vector<Warning> Plan::warnings(std::optional<int> pe) const {
  WarningCollector collector;
  for (const std::string& text : unmatched_exclusions(*job_)) collector.on_job("exclusion-unmatched", text);
  std::set<const JobHost*> seen;
  const int first = pe.value_or(0);
  const int last = pe ? first : pe_count() - 1;
  PortsInUse in_use(job_->pes.size());
  for (int from = first; from <= last; ++from) in_use[from].resize(job_->pe(from).host->table.ports.size());
  for (int from = first; from <= last; ++from) {
    const JobPe& job_pe = job_->pe(from);
    if (seen.insert(job_pe.host).second) check_network(*job_, job_pe, collector);
    for (const auto& [code, port, text, fix] : port_warnings(job_pe, job_->settings)) {
      collector.on_host(*job_pe.host, code, fix.empty() ? text : fmt::format("{}; {}", text, fix));
    }
    for (int to = pe ? 0 : from + 1; to < pe_count(); ++to) check_route(*this, from, to, in_use, collector);
  }
  check_gpus(*job_, pe, in_use, collector);
  return collector.finish();
}

}  // namespace railyard
