#include "plan/advice/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "plan/rails/lost_bandwidth.hpp"
#include "plan/rails/user_choices.hpp"

namespace railyard {
namespace {

constexpr std::size_t kMostPerCode = 16;

// Says a thing once, however many machines or routes it holds for.
class Collector {
 public:
  void on_host(const Host& host, std::string_view code, const std::string& text) {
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
    const Host* last_host = nullptr;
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

// One of the rail's users is there only because a port nearer to it has a fault.
bool stands_in_for_a_fault(const Seat& seat, std::size_t rail) {
  const auto& [clients, assignment] = seat.contest();
  const std::vector<NetPort>& ports = seat.host->table.ports;
  for (std::size_t client = 0; client < clients.size(); ++client) {
    if (std::ranges::count(assignment.rails[client], rail) == 0) continue;
    const std::vector<Reach>& reach = clients[client].reach;
    for (std::size_t port = 0; port < ports.size(); ++port) {
      if (ports[port].unfit && is_fault(*ports[port].unfit) && reach[port].tier < reach[rail].tier) return true;
    }
  }
  return false;
}

// A port that is down reports no true speed, so a spare and a failed rail look alike. It passes for a spare where the
// GPU's sharing has another cause: a nearer fault, or a design with one cable to each card and even shares.
bool passes_for_a_spare(const Seat& seat, const NetPort& port) {
  if (port.unfit != Unfit::down || !seat.gpu) return false;
  const auto is_used = [&](std::size_t other) { return seat.assignment().users[other] > 0; };
  const bool card_is_cabled = std::ranges::any_of(seat.host->table.cards[port.card].ports, is_used);
  return (card_is_cabled && !gets_less_by_sharing(seat)) || stands_in_for_a_fault(seat, seat.rails.front());
}

// An uncabled spare is normal. A faulty port matters if it is nearer than the rail, or could have been one.
bool would_serve(const Seat& seat, std::size_t port) {
  const NetPort& faulty = seat.host->port(port);
  const NetPort& rail = seat.host->port(seat.rails.front());
  const Tier tier = seat.client().reach[port].tier;
  const Tier rail_tier = seat.client().reach[seat.rails.front()].tier;
  if (tier != rail_tier) return tier < rail_tier;
  if (faulty.port->link != rail.port->link) return false;
  const bool is_as_fast = faulty.gbs >= rail.gbs;
  if (seat.assignment().users[seat.rails.front()] == 1) return is_as_fast;
  return (is_as_fast && faulty.port->gbps) || !passes_for_a_spare(seat, faulty);
}

void check_ports(const Seat& seat, const Settings& settings, std::vector<PortWarning>& warnings) {
  if (seat.rails.empty() || !seat.client().mapped.empty()) return;
  for (std::size_t i = 0; i < seat.host->table.ports.size(); ++i) {
    const NetPort& port = seat.host->port(i);
    if (!port.unfit || !settings.nics.passes(port.nic->name, port.port->number) || !would_serve(seat, i)) continue;
    const NetPort& rail = seat.host->port(seat.rails.front());
    const bool cut_off =
        port.unfit == Unfit::other_fabric && port.port->link == rail.port->link && port.gbs >= rail.gbs;
    if (cut_off || is_fault(*port.unfit)) {
      warnings.push_back({"port-unusable", &port,
                          fmt::format("{} {}, so it is no rail", port_name(port), describe(*port.unfit)),
                          cut_off ? "check its cable and its addresses" : remedy(*port.unfit)});
    }
  }
}

// A NIC in the wrong slot, or one whose link trained badly, may be no rail for that very reason.
void check_pcie_links(const Seat& seat, std::vector<PortWarning>& warnings) {
  for (std::size_t i = 0; i < seat.host->table.ports.size() && !seat.rails.empty(); ++i) {
    const NetPort& port = seat.host->port(i);
    const bool near = seat.client().reach[i].tier <= seat.client().reach[seat.rails.front()].tier;
    if (port.unfit || !near || !is_clear_gain(port.port->gbps.value_or(0), port.gbs * 8)) continue;
    warnings.push_back({"nic-pcie-narrow", &port,
                        fmt::format("the PCIe link of {} carries {:g} of its {:g} Gb/s", port_name(port), port.gbs * 8,
                                    *port.port->gbps),
                        "check its slot"});
  }
}

double best_bandwidth(const Seat& seat) {
  double best = 0;
  for (std::size_t gpu = 0; gpu < seat.host->gpus.clients.size(); ++gpu)
    best = std::max(best, seat.assignment().bandwidth(gpu));
  return best;
}

void check_main_rail(const Seat& seat, std::vector<PortWarning>& warnings) {
  if (seat.rails.empty()) return;
  const Host& host = *seat.host;
  const NetPort& port = host.port(seat.rails.front());
  const NumaNode* near = seat.client().numa ? find_numa_node(host.machine, *seat.client().numa) : nullptr;
  const NumaNode* far = port.nic->numa ? find_numa_node(host.machine, *port.nic->numa) : nullptr;
  const bool crosses_cpus = seat.client().reach[seat.rails.front()].path.type == PathType::SYS;
  if (crosses_cpus && near != nullptr && far != nullptr && (!near->socket || near->socket != far->socket)) {
    warnings.push_back(
        {"nic-across-sockets", &port,
         fmt::format("{} on NUMA node {} serves GPUs of other nodes, over the slower links between nodes",
                     port_name(port), far->id)});
  }
  if (!gets_less_by_sharing(seat)) return;
  const std::string loss =
      port.port->gbps ? fmt::format("{:.4g} Gb/s where another GPU gets {:.4g}",
                                    seat.assignment().bandwidth(seat.client_index) * 8, best_bandwidth(seat) * 8)
                      : "less than another GPU";
  warnings.push_back({"nic-shared", &port,
                      fmt::format("{} GPUs share {}, so that one gets {}", seat.assignment().users[seat.rails.front()],
                                  port_name(port), loss)});
}

std::string name_and_speed(const NetPort& port) {
  return fmt::format("{} ({})", port_name(port),
                     port.port->gbps ? fmt::format("{:g} Gb/s", port.gbs * 8) : "speed unknown");
}

void check_fabric(const Job& job, const Seat& seat, Collector& collector) {
  const std::vector<const NetPort*> lost = faster_lost_ports(*seat.host);
  if (lost.empty() || seat.rails.empty()) return;
  const std::string unreached = machines_out_of_reach(job, *seat.host, lost);
  if (unreached.empty()) return;
  collector.on_host(
      *seat.host, "faster-fabric-unused",
      fmt::format("the job takes the fabric of {}, since the faster one of {} does not reach {}; connect "
                  "each to it, or run without them",
                  name_and_speed(seat.host->port(seat.rails.front())), name_and_speed(*lost.front()), unreached));
}

// Returns whether it warned, so that a pair counts once.
bool check_borrowing(const Job& job, int pe, int peer, const std::string& nic, int number, Collector& collector) {
  const Seat& seat = job.seat(pe);
  const std::size_t index = seat.host->find_port(nic, number);
  if (std::ranges::count(seat.rails, index) > 0) return false;
  const NetPort& port = seat.host->port(index);
  const NetPort& rail = seat.host->port(seat.rails.front());
  if (seat.assignment().offers(port) && !is_clear_gain(rail.gbs, port.gbs)) return false;
  collector.on_route("slow-nic-borrowed", port_name(port), [&] {
    return fmt::format("PE {} on {} reaches PE {} on {} through {}, not through its rail {}; {}", pe, seat.host->name,
                       peer, job.seat(peer).host->name, name_and_speed(port), name_and_speed(rail),
                       job.settings.cross_rail
                           ? "check the rails' cables and addresses"
                           : "if the fabric routes between the rails' subnets, set RAILYARD_CROSS_RAIL=1");
  });
  return true;
}

void check_route(const Job& job, const Route& route, Collector& collector) {
  if (route.candidates.empty()) return;
  const Candidate& first = route.candidates.front();
  const Seat& a = job.seat(route.from);
  const Seat& b = job.seat(route.to);
  const auto ends = [&] {
    return fmt::format("PE {} on {} and PE {} on {}", route.from, a.host->name, route.to, b.host->name);
  };
  if (!first.rails.empty()) {
    const RailPair& pair = first.rails.front();
    if (!check_borrowing(job, route.from, route.to, pair.nic, pair.port, collector)) {
      check_borrowing(job, route.to, route.from, pair.peer_nic, pair.peer_port, collector);
    }
  }
  if (first.is_tcp()) {
    // Each machine that lacks RDMA is named, but not once for each of its peers.
    const Host& culprit = *(a.rails.empty() ? a : b).host;
    collector.on_route("tcp-fallback", a.rails.empty() && b.rails.empty() ? "" : culprit.name,
                       [&] { return fmt::format("{} get far less than RDMA gives: {}", ends(), route.why); });
  } else if (first.crosses_subnets) {
    collector.on_route("cross-subnet", "", [&] {
      return fmt::format(
          "{} connect across subnets: {}. If the fabric does not route between them, set RAILYARD_CROSS_RAIL=0", ends(),
          first.why);
    });
  } else if (first.link_local) {
    collector.on_route("link-local-gid", "", [&] {
      return fmt::format(
          "{} have only link-local GIDs in common, which reach no farther than one Ethernet segment; give "
          "{} and {} addresses of one family",
          ends(), first.rails[0].nic, first.rails[0].peer_nic);
    });
  }
}

}  // namespace

bool gets_less_by_sharing(const Seat& seat) {
  return seat.assignment().users[seat.rails.front()] > 1 &&
         is_clear_gain(best_bandwidth(seat), seat.assignment().bandwidth(seat.client_index));
}

std::vector<PortWarning> port_warnings(const Seat& seat, const Settings& settings) {
  std::vector<PortWarning> warnings;
  check_ports(seat, settings, warnings);
  check_pcie_links(seat, warnings);
  if (seat.gpu) check_main_rail(seat, warnings);
  return warnings;
}

std::vector<Warning> Plan::warnings(std::optional<int> pe) const {
  Collector collector;
  for (const std::string& text : idle_exclusions(*job_)) collector.on_job("exclusion-unmatched", text);
  std::set<const Host*> seen;
  const int first = pe.value_or(0);
  const int last = pe ? first : pe_count() - 1;
  for (int from = first; from <= last; ++from) {
    const Seat& seat = job_->seat(from);
    if (seen.insert(seat.host).second) check_fabric(*job_, seat, collector);
    for (const auto& [code, port, text, cure] : port_warnings(seat, job_->settings)) {
      collector.on_host(*seat.host, code, cure.empty() ? text : fmt::format("{}; {}", text, cure));
    }
    for (int to = pe ? 0 : from + 1; to < pe_count(); ++to) check_route(*job_, route(from, to), collector);
  }
  return collector.finish();
}

}  // namespace railyard
