// All the connections that init and a failover may try, in order.

#include <algorithm>

#include "plan/routes/candidates.hpp"
#include "plan/routes/gids.hpp"

namespace railyard {
namespace {

/// Trying a dead path takes seconds, so there are few fallbacks.
constexpr std::size_t kOtherGids = 2;
constexpr std::size_t kSpareRails = 3;

/// Switches (ECMP) and bonds pick a link by hashing each queue pair's flow, so it takes several to use all links.
constexpr int kFlows = 4;

class PathList {
 public:
  PathList(const JobPe& low, const JobPe& high, const Settings& settings)
      : low_(low), high_(high), settings_(settings) {}

  void add_stripes(const Candidate& candidate, int flows) {
    for (const RailPair& pair : candidate.rails) {
      const Port& here = *own_port(pair).port;
      const Port& there = *peer_port(pair).port;
      CandidatePath path = path_of(pair);
      path.gbps /= flows;
      const auto others =
          other_gids(here, there, pair.gid_index.value_or(-1), pair.peer_gid_index.value_or(-1), settings_);
      for (int flow = 0; flow < flows; ++flow) {
        path.stripe = stripes_++;
        paths.push_back(path);
        for (std::size_t i = 0; candidate.via == Via::verbs && i < std::min(others.size(), kOtherGids); ++i) {
          CandidatePath& other = paths.emplace_back(path);
          other.own.gid_index = others[i].gid->index;
          other.peer.gid_index = others[i].peer_gid->index;
        }
      }
      taken.push_back(pair);
    }
  }

  void add_spare(const RailPair& pair) {
    paths.push_back(path_of(pair));
    taken.push_back(pair);
  }

  std::vector<CandidatePath> paths;
  std::vector<RailPair> taken;

 private:
  const NetPort& own_port(const RailPair& pair) const {
    return low_.host->port(low_.host->find_port(pair.nic, pair.port));
  }

  const NetPort& peer_port(const RailPair& pair) const {
    return high_.host->port(high_.host->find_port(pair.peer_nic, pair.peer_port));
  }

  CandidatePath path_of(const RailPair& pair) const {
    const Nic& nic = *own_port(pair).nic;
    const double gbs = std::min(own_port(pair).gbs, peer_port(pair).gbs);
    return {.kind = nic.api == NicApi::verbs ? TransportKind::verbs : TransportKind::fabric,
            .provider = nic.provider,
            .own = {pair.nic, pair.port, pair.gid_index},
            .peer = {pair.peer_nic, pair.peer_port, pair.peer_gid_index},
            .gbps = gbs > 0 ? 8 * gbs : 1};
  }

  const JobPe& low_;
  const JobPe& high_;
  const Settings& settings_;
  int stripes_ = 0;
};

}  // namespace

int Plan::flows(const Route& route) const {
  if (route.via != Via::verbs) return 1;
  const auto is_bond = [&](int pe, const std::string& nic, int port) {
    const JobHost& host = *job_->pe(pe).host;
    return !host.port(host.find_port(nic, port)).port->bond.empty();
  };
  const bool has_bond = std::ranges::any_of(route.rails, [&](const RailPair& pair) {
    return is_bond(route.from, pair.nic, pair.port) || is_bond(route.to, pair.peer_nic, pair.peer_port);
  });
  return job_->settings.qps_per_rail.value_or(has_bond || route.candidates.front().crosses_subnets ? kFlows : 1);
}

std::vector<CandidatePath> Plan::candidate_paths(int from, int to) const {
  const JobPe& low = job_->pe(std::min(from, to));
  const JobPe& high = job_->pe(std::max(from, to));
  const Settings& settings = job_->settings;
  const Route route = network_route(std::min(from, to), std::max(from, to));
  const std::vector<Candidate>& candidates = route.candidates;

  PathList list(low, high, settings);
  for (const Candidate& candidate : candidates) {
    if (candidate.is_tcp()) continue;
    list.paths.empty() ? list.add_stripes(candidate, flows(route)) : list.add_spare(candidate.rails.front());
  }
  const bool has_rdma = !list.paths.empty();
  if (has_rdma) {
    for (const RailPair& pair : spare_rails(low, high, settings, list.taken, kSpareRails)) list.add_spare(pair);
  }
  for (CandidatePath& path : list.paths) {
    if (from > to) std::swap(path.own, path.peer);
    const Rail own = rail(from, path.own.nic, path.own.port);
    path.numa = own.numa;
    path.gdr = own.gdr;
    path.flush_own = own.flush_writes;
    path.flush_after_get = own.flush_completions;
    // On verbs a flag follows its data in the same queue pair, so what matters is the order of writes. On libfabric it
    // is sent after the data's completion, so what matters is whether completions overtake data.
    const Rail peer = rail(to, path.peer.nic, path.peer.port);
    path.flush_peer = path.kind == TransportKind::verbs ? peer.flush_writes : peer.flush_completions;
  }
  if (candidates.back().is_tcp() && !(has_rdma && is_forced(low, high, settings))) {
    list.paths.push_back({.kind = TransportKind::tcp});
  }
  return std::move(list.paths);
}

}  // namespace railyard
