#include "plan/routes/rejections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "plan/rails/unused_network.hpp"
#include "plan/routes/candidates.hpp"
#include "plan/routes/gids.hpp"
#include "plan/routes/routes.hpp"

namespace railyard {
namespace {

struct End {
  int pe;
  const JobPe& job_pe;
  std::optional<std::size_t> port;  // Its port in the first pair of the first candidate.
  std::optional<int> gid_index;
  std::vector<std::size_t> striped;  // Its ports in all pairs of that candidate.

  const PortWiring& wiring(std::size_t of) const { return job_pe.host->wiring.ports[of]; }
  const PortWiring& main_rail() const { return wiring(job_pe.rails.front()); }
};

std::string why_not_a_rail(const JobPe& pe, std::size_t port) {
  const NetPort& net = pe.host->port(port);
  const Assignment& assignment = pe.assignment();
  if (!pe.consumer().mapped.empty()) return "RAILYARD_NIC_MAP names other ports";
  if (!assignment.is_eligible(net)) {
    if (!net.port->gbps) return "its speed is unknown, and using it would gain little or nothing";
    return fmt::format("at {:g} Gb/s it is too slow: using it would gain little or nothing", net.gbs * 8);
  }
  const Locality& locality = pe.consumer().locality[port];
  const Locality& own = pe.consumer().locality[pe.rails.front()];
  const std::string paths = fmt::format("{} in {} hops, against {} in {}", to_string(locality.path.type),
                                        locality.path.hops, to_string(own.path.type), own.path.hops);
  if (locality.tier > own.tier) return fmt::format("it lies in a farther tier ({})", paths);
  if (const int load = assignment.load[port]; load > 0) {
    return fmt::format("it is in the same tier ({}), but serves {}", paths,
                       counted(load, pe.gpu ? "other GPU" : "other PE"));
  }
  return fmt::format("it is in the same tier ({}), but would add no bandwidth", paths);
}

void reject_ports(const Job& job, const End& end, std::vector<Rejection>& found) {
  const JobPe& pe = end.job_pe;
  for (std::size_t port = 0; port < pe.host->table.ports.size(); ++port) {
    if (std::ranges::count(end.striped, port) > 0 || std::ranges::count(pe.rails, port) > 0) continue;
    const NetPort& net = pe.host->port(port);
    std::string what = fmt::format("{} for PE {}", port_name(net), end.pe);
    const std::string unreached =
        net.unusable == Unusable::other_network ? unreachable_machines(job, *pe.host, std::array{&net}) : "";
    if (!unreached.empty()) {
      found.push_back({std::move(what), fmt::format("it {}, and does not reach {}", describe(*net.unusable), unreached),
                       fmt::format("connect {} to its network, or run without {}", unreached, unreached)});
    } else if (net.unusable) {
      found.push_back(
          {std::move(what), fmt::format("it {}", describe(*net.unusable)), std::string(remedy(*net.unusable))});
    } else if (pe.gpu || pe.host->gpus.consumers.empty()) {
      found.push_back({std::move(what), why_not_a_rail(pe, port),
                       fmt::format("RAILYARD_NIC_MAP={}={}", pe.consumer_index, shell_word(port_name(net)))});
    } else {
      found.push_back({std::move(what), why_not_a_rail(pe, port), "RAILYARD_NICS=" + shell_word(port_name(net))});
    }
  }
}

std::string why_not_this_gid(const Gid& gid, const Port& peer, const Settings& settings) {
  if (!is_usable(gid)) return "the row is empty";
  if (settings.gid_index) return "RAILYARD_GID_INDEX forces another row";
  const auto fits = [&](const Gid& other) {
    return is_usable(other) && gid_mismatch(gid, other, settings.cross_rail).empty();
  };
  if (!peer.gids.empty() && std::ranges::none_of(peer.gids, fits)) return "the other end has no row that matches it";
  if (is_link_local(gid)) return "link-local is the last resort";
  const bool shared =
      std::ranges::any_of(peer.gids, [&](const Gid& other) { return gid_mismatch(gid, other, false).empty(); });
  return shared ? "another row ranks higher" : "the other end is not in its subnet";
}

void reject_gids(const End& end, const End& other, const Settings& settings, std::vector<Rejection>& found) {
  if (!end.gid_index) return;
  const NetPort& net = end.job_pe.host->port(*end.port);
  const Port& peer = *other.job_pe.host->port(*other.port).port;
  for (const Gid& gid : net.port->gids) {
    if (gid.index == end.gid_index) continue;
    // RAILYARD_GID_INDEX applies to both ends, so suggest it only if the peer's row of that index matches.
    const Gid* twin = find_gid(peer, gid.index);
    const bool can_force = is_usable(gid) && twin != nullptr && gid_mismatch(gid, *twin, settings.cross_rail).empty();
    found.push_back(
        {fmt::format("GID {} of {} for PE {}", gid.index, port_name(net), end.pe),
         fmt::format("{}, {}: {}", gid_label(gid), format_gid(gid.address), why_not_this_gid(gid, peer, settings)),
         can_force ? fmt::format("RAILYARD_GID_INDEX={}", gid.index) : ""});
  }
}

// Why the route does not simply join the two main rails, or what else it could do if it does.
void reject_pairs(const End& low, const End& high, const std::vector<Candidate>& candidates, const Settings& settings,
                  std::vector<Rejection>& found) {
  const bool joins_main_rails = low.port == low.job_pe.rails.front() && high.port == high.job_pe.rails.front();
  const std::optional<int> rail = low.main_rail().rail_number;
  const std::optional<int> peer_rail = high.main_rail().rail_number;
  if (settings.isolated_rails && rail && peer_rail && rail != peer_rail) {
    found.push_back(
        {"each end's main rail",
         fmt::format("they are rails {} and {} of their machines, and rails are isolated", *rail, *peer_rail),
         settings.cross_rail ? "RAILYARD_ISOLATED_RAILS=0" : "RAILYARD_ISOLATED_RAILS=0 RAILYARD_CROSS_RAIL=1"});
  } else if (candidates.front().crosses_subnets && !settings.isolated_rails) {
    found.push_back({"a pair in one subnet", "each end's own NIC comes first", "RAILYARD_CROSS_RAIL=0"});
    if (low.wiring(*low.port).rail_number != high.wiring(*high.port).rail_number) {
      found.push_back({"a pair on one rail", "each end's own NIC comes first", "RAILYARD_ISOLATED_RAILS=1"});
    }
  } else if (!settings.cross_rail && !joins_main_rails) {
    found.push_back({"each end's main rail", "the two are in different subnets", "RAILYARD_CROSS_RAIL=1"});
  }
}

void reject_idle_rails(const End& end, const Settings& settings, std::vector<Rejection>& found) {
  for (const std::size_t rail : end.job_pe.rails) {
    if (end.striped.empty() || std::ranges::count(end.striped, rail) > 0) continue;
    const std::string_view why = end.wiring(rail).is_direct
                                     ? "it is cabled straight to a port that the route does not use"
                                 : settings.isolated_rails ? "the other end has no idle port of its own on that rail"
                                                           : "the other end has no idle rail in its subnet";
    found.push_back(
        {fmt::format("a stripe over {} for PE {}", port_name(end.job_pe.host->port(rail)), end.pe), std::string(why)});
  }
}

void reject_gdr(const End& end, const Settings& settings, std::vector<Rejection>& found) {
  if (!end.port || !end.job_pe.gpu) return;
  const JobHost& host = *end.job_pe.host;
  const NetPort& net = host.port(*end.port);
  Verdict gdr = judge_gdr(host.machine, host.paths, *end.job_pe.gpu, net.nic_index, net.port_index, settings);
  if (!gdr.allowed) found.push_back({fmt::format("GDR for PE {}", end.pe), std::move(gdr.why), std::move(gdr.remedy)});
}

}  // namespace

std::vector<Rejection> rejections(const Plan& plan, int from, int to) {
  const Settings& settings = plan.job().settings;
  End low{std::min(from, to), plan.job().pe(std::min(from, to))};
  End high{std::max(from, to), plan.job().pe(std::max(from, to))};
  if (from == to) return {};
  Verdict mapping = judge_mapping(low.job_pe, high.job_pe, settings);
  if (mapping.allowed) {
    return {{"the network", "a mapped heap needs no NIC and no proxy", "RAILYARD_TRANSPORTS=verbs,fabric"}};
  }

  std::vector<Rejection> found{{"P2P", std::move(mapping.why), std::move(mapping.remedy)}};
  const std::vector<Candidate> candidates = rdma_candidates(low.job_pe, high.job_pe, settings);
  if (candidates.empty()) {
    const auto would_route = [&](bool Settings::* field, bool value) {
      Settings changed = settings;
      changed.*field = value;
      return !rdma_candidates(low.job_pe, high.job_pe, changed).empty();
    };
    found.push_back({"RDMA", why_no_rdma(low.job_pe, high.job_pe, settings),
                     would_route(&Settings::cross_rail, true)        ? "RAILYARD_CROSS_RAIL=1"
                     : would_route(&Settings::isolated_rails, false) ? "RAILYARD_ISOLATED_RAILS=0"
                                                                     : ""});
  } else {
    const RailPair& pair = candidates.front().rails.front();
    low.port = low.job_pe.host->find_port(pair.nic, pair.port);
    low.gid_index = pair.gid_index;
    high.port = high.job_pe.host->find_port(pair.peer_nic, pair.peer_port);
    high.gid_index = pair.peer_gid_index;
    for (const RailPair& stripe : candidates.front().rails) {
      low.striped.push_back(low.job_pe.host->find_port(stripe.nic, stripe.port));
      high.striped.push_back(high.job_pe.host->find_port(stripe.peer_nic, stripe.peer_port));
    }
    reject_pairs(low, high, candidates, settings, found);
  }
  if (!settings.transports.fabric) {
    found.push_back({"TCP", "RAILYARD_TRANSPORTS leaves it out", "add fabric to RAILYARD_TRANSPORTS"});
  } else if (!candidates.empty()) {
    found.push_back(
        {"TCP", "it is the last resort", candidates.front().via == Via::verbs ? "RAILYARD_TRANSPORTS=p2p,fabric" : ""});
  }
  for (const int pe : {from, to}) {
    const End& end = pe == low.pe ? low : high;
    reject_gdr(end, settings, found);
    reject_idle_rails(end, settings, found);
    reject_ports(plan.job(), end, found);
    reject_gids(end, pe == low.pe ? high : low, settings, found);
  }
  return found;
}

}  // namespace railyard
