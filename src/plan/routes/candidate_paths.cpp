// All the connections that init and a failover may try, in order.

#include <algorithm>

#include "plan/routes/candidates.hpp"
#include "plan/routes/gids.hpp"

namespace railyard {
namespace {

/// Each way that fails costs seconds, so the lists are short.
constexpr std::size_t kOtherGids = 2;
constexpr std::size_t kSpareRails = 3;

/// Switches and bonds spread traffic by a hash of each queue pair's flow.
constexpr int kFlows = 4;

class WayList {
 public:
  WayList(const Seat& low, const Seat& high, const Settings& settings) : low_(low), high_(high), settings_(settings) {}

  void add_lanes(const Candidate& candidate, int flows) {
    for (const RailPair& pair : candidate.rails) {
      const Port& here = *own_port(pair).port;
      const Port& there = *peer_port(pair).port;
      Way way = way_of(pair);
      way.gbps /= flows;
      const auto others =
          other_gids(here, there, pair.gid_index.value_or(-1), pair.peer_gid_index.value_or(-1), settings_);
      for (int flow = 0; flow < flows; ++flow) {
        way.lane = lanes_++;
        ways.push_back(way);
        for (std::size_t i = 0; candidate.via == Via::verbs && i < std::min(others.size(), kOtherGids); ++i) {
          Way& other = ways.emplace_back(way);
          other.own.gid_index = others[i].gid->index;
          other.peer.gid_index = others[i].peer_gid->index;
        }
      }
      taken.push_back(pair);
    }
  }

  void add_spare(const RailPair& pair) {
    ways.push_back(way_of(pair));
    taken.push_back(pair);
  }

  std::vector<Way> ways;
  std::vector<RailPair> taken;

 private:
  const NetPort& own_port(const RailPair& pair) const {
    return low_.host->port(low_.host->find_port(pair.nic, pair.port));
  }

  const NetPort& peer_port(const RailPair& pair) const {
    return high_.host->port(high_.host->find_port(pair.peer_nic, pair.peer_port));
  }

  Way way_of(const RailPair& pair) const {
    const Nic& nic = *own_port(pair).nic;
    const double gbs = std::min(own_port(pair).gbs, peer_port(pair).gbs);
    return {.provider = nic.api == NicApi::verbs ? "" : nic.provider,
            .own = {pair.nic, pair.port, pair.gid_index},
            .peer = {pair.peer_nic, pair.peer_port, pair.peer_gid_index},
            .gbps = gbs > 0 ? 8 * gbs : 1};
  }

  const Seat& low_;
  const Seat& high_;
  const Settings& settings_;
  int lanes_ = 0;
};

}  // namespace

int Plan::flows(const Route& route) const {
  if (route.via != Via::verbs) return 1;
  const auto is_bond = [&](int pe, const std::string& nic, int port) {
    const Host& host = *job_->seat(pe).host;
    return !host.port(host.find_port(nic, port)).port->bond.empty();
  };
  const bool has_bond = std::ranges::any_of(route.rails, [&](const RailPair& pair) {
    return is_bond(route.from, pair.nic, pair.port) || is_bond(route.to, pair.peer_nic, pair.peer_port);
  });
  return job_->settings.qps_per_rail.value_or(has_bond || route.candidates.front().crosses_subnets ? kFlows : 1);
}

std::vector<Way> Plan::ways(int from, int to) const {
  const Seat& low = job_->seat(std::min(from, to));
  const Seat& high = job_->seat(std::max(from, to));
  const Settings& settings = job_->settings;
  const Route route = network_route(std::min(from, to), std::max(from, to));
  const std::vector<Candidate>& candidates = route.candidates;

  WayList list(low, high, settings);
  for (const Candidate& candidate : candidates) {
    if (candidate.is_tcp()) continue;
    list.ways.empty() ? list.add_lanes(candidate, flows(route)) : list.add_spare(candidate.rails.front());
  }
  const bool has_rdma = !list.ways.empty();
  if (has_rdma) {
    for (const RailPair& pair : spare_rails(low, high, settings, list.taken, kSpareRails)) list.add_spare(pair);
  }
  for (Way& way : list.ways) {
    if (from > to) std::swap(way.own, way.peer);
    const Rail own = rail(from, way.own.nic, way.own.port);
    way.numa = own.numa;
    way.gdr = own.gdr;
    way.flush = own.flush_completions;
    // A queue pair orders writes itself. Over libfabric, a flag is sent when its data has completed.
    const Rail peer = rail(to, way.peer.nic, way.peer.port);
    way.flush_peer = way.provider.empty() ? peer.flush : peer.flush_completions;
  }
  if (candidates.back().is_tcp() && !(has_rdma && is_forced(low, high, settings))) {
    list.ways.push_back({.provider = candidates.back().provider});
  }
  return std::move(list.ways);
}

}  // namespace railyard
