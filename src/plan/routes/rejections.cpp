#include "plan/routes/rejections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "plan/rails/lost_bandwidth.hpp"
#include "plan/routes/candidates.hpp"
#include "plan/routes/gids.hpp"
#include "plan/routes/routes.hpp"

namespace railyard {
namespace {

struct End {
  int pe;
  const Seat& seat;
  std::optional<std::size_t> port;  // Of the first candidate's first pair.
  std::optional<int> gid_index;
};

std::string why_not_a_rail(const Seat& seat, std::size_t port) {
  const NetPort& net = seat.host->port(port);
  const Assignment& assignment = seat.assignment();
  if (!seat.client().mapped.empty()) return "RAILYARD_NIC_MAP names other ports";
  if (!assignment.offers(net)) {
    if (!net.port->gbps) return "its speed is unknown, and the least share is no worse for want of it";
    return fmt::format("at {:g} Gb/s it is too slow: the least share is no worse for want of it", net.gbs * 8);
  }
  const Reach& reach = seat.client().reach[port];
  const Reach& own = seat.client().reach[seat.rails.front()];
  const std::string paths = fmt::format("{} in {} hops, against {} in {}", to_string(reach.path.type), reach.path.hops,
                                        to_string(own.path.type), own.path.hops);
  if (reach.tier > own.tier) return fmt::format("it lies in a farther tier ({})", paths);
  if (const int users = assignment.users[port]; users > 0) {
    return fmt::format("it is in the same tier ({}), but serves {}", paths,
                       counted(users, seat.gpu ? "other GPU" : "other PE"));
  }
  return fmt::format("it is in the same tier ({}), but would add no bandwidth", paths);
}

void reject_ports(const Job& job, const End& end, std::vector<Rejection>& found) {
  const Seat& seat = end.seat;
  for (std::size_t port = 0; port < seat.host->table.ports.size(); ++port) {
    if (port == end.port || std::ranges::count(seat.rails, port) > 0) continue;
    const NetPort& net = seat.host->port(port);
    std::string what = fmt::format("{} for PE {}", port_name(net), end.pe);
    const std::string unreached =
        net.unfit == Unfit::other_fabric ? machines_out_of_reach(job, *seat.host, std::array{&net}) : "";
    if (!unreached.empty()) {
      found.push_back({std::move(what), fmt::format("it {}, and does not reach {}", describe(*net.unfit), unreached),
                       fmt::format("connect {} to its fabric, or run without {}", unreached, unreached)});
    } else if (net.unfit) {
      found.push_back({std::move(what), fmt::format("it {}", describe(*net.unfit)), std::string(remedy(*net.unfit))});
    } else if (seat.gpu || seat.host->gpus.clients.empty()) {
      found.push_back({std::move(what), why_not_a_rail(seat, port),
                       fmt::format("RAILYARD_NIC_MAP={}={}", seat.client_index, port_name(net))});
    } else {
      found.push_back({std::move(what), why_not_a_rail(seat, port), "RAILYARD_NICS=" + port_name(net)});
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
  const NetPort& net = end.seat.host->port(*end.port);
  const Port& peer = *other.seat.host->port(*other.port).port;
  for (const Gid& gid : net.port->gids) {
    if (gid.index == end.gid_index) continue;
    // One index holds for both ends, so it is a remedy only where the other end's row of that number matches.
    const Gid* twin = find_gid(peer, gid.index);
    const bool can_force = is_usable(gid) && twin != nullptr && gid_mismatch(gid, *twin, settings.cross_rail).empty();
    found.push_back(
        {fmt::format("GID {} of {} for PE {}", gid.index, port_name(net), end.pe),
         fmt::format("{}, {}: {}", gid_label(gid), format_gid(gid.address), why_not_this_gid(gid, peer, settings)),
         can_force ? fmt::format("RAILYARD_GID_INDEX={}", gid.index) : ""});
  }
}

void reject_gdr(const End& end, const Settings& settings, std::vector<Rejection>& found) {
  if (!end.port || !end.seat.gpu) return;
  const Host& host = *end.seat.host;
  const NetPort& net = host.port(*end.port);
  Verdict gdr = judge_gdr(host.machine, host.paths, *end.seat.gpu, net.nic_index, net.port_index, settings);
  if (!gdr.allowed) found.push_back({fmt::format("GDR for PE {}", end.pe), std::move(gdr.why), std::move(gdr.remedy)});
}

}  // namespace

std::vector<Rejection> rejections(const Plan& plan, int from, int to) {
  const Settings& settings = plan.job().settings;
  End low{std::min(from, to), plan.job().seat(std::min(from, to))};
  End high{std::max(from, to), plan.job().seat(std::max(from, to))};
  if (from == to) return {};
  Verdict mapping = judge_mapping(low.seat, high.seat, settings);
  if (mapping.allowed) {
    return {{"the network", "a mapped heap needs no NIC and no proxy", "RAILYARD_TRANSPORTS=verbs,fabric"}};
  }

  std::vector<Rejection> found{{"P2P", std::move(mapping.why), std::move(mapping.remedy)}};
  const std::vector<Candidate> candidates = rdma_candidates(low.seat, high.seat, settings);
  if (candidates.empty()) {
    const bool has_ports = !low.seat.rails.empty() && !high.seat.rails.empty();
    Settings routed = settings;
    routed.cross_rail = true;
    const bool would_route = has_ports && !rdma_candidates(low.seat, high.seat, routed).empty();
    found.push_back({"RDMA", why_no_rdma(low.seat, high.seat, settings), would_route ? "RAILYARD_CROSS_RAIL=1" : ""});
  } else {
    const RailPair& pair = candidates.front().rails.front();
    low.port = low.seat.host->find_port(pair.nic, pair.port);
    low.gid_index = pair.gid_index;
    high.port = high.seat.host->find_port(pair.peer_nic, pair.peer_port);
    high.gid_index = pair.peer_gid_index;
    if (candidates.front().crosses_subnets) {
      found.push_back({"a pair in one subnet", "each end's own NIC comes first", "RAILYARD_CROSS_RAIL=0"});
    } else if (!settings.cross_rail && (low.port != low.seat.rails.front() || high.port != high.seat.rails.front())) {
      found.push_back({"each end's main rail", "the two are in different subnets", "RAILYARD_CROSS_RAIL=1"});
    }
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
    reject_ports(plan.job(), end, found);
    reject_gids(end, pe == low.pe ? high : low, settings, found);
  }
  return found;
}

}  // namespace railyard
