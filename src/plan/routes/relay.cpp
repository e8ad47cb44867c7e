#include <fmt/core.h>

#include <algorithm>

#include "plan/routes/candidates.hpp"
#include "plan/routes/routes.hpp"

namespace railyard {
namespace {

bool is_linked_neighbour(const JobPe& pe, const JobPe& other, const Settings& settings) {
  return pe.gpu && other.gpu && pe.gpu != other.gpu && p2p_path(pe, other).type == PathType::NVL &&
         judge_mapping(pe, other, settings).allowed;
}

/// Whether the PE's data would pass through host memory on its way to that port.
bool is_staged(const JobPe& pe, std::size_t port, const Settings& settings) {
  const NetPort& net = pe.host->port(port);
  return pe.gpu &&
         !judge_gdr(pe.host->machine, pe.host->paths, *pe.gpu, net.nic_index, net.port_index, settings).allowed;
}

/// One end of a route's main connection.
struct MainPort {
  MainPort(const Job& job, int number, std::string_view nic, int nic_port)
      : pe(number),
        port(job.pe(pe).host->find_port(nic, nic_port)),
        staged(is_staged(job.pe(pe), port, job.settings)) {}

  int pe;
  std::size_t port;
  bool staged;
};

std::pair<MainPort, MainPort> main_ports(const Job& job, int from, int to, const RailPair& pair) {
  return {{job, from, pair.nic, pair.port}, {job, to, pair.peer_nic, pair.peer_port}};
}

/// Pairs start their search at different PEs, which spreads them over the GPUs that are linked to both.
std::optional<Relay> relay_between_gpus(const Job& job, int low, int high) {
  const std::vector<int>& pes = job.pe(low).host->pes;
  for (std::size_t step = 0; step < pes.size(); ++step) {
    const int pe = pes[(low + high + step) % pes.size()];
    if (is_linked_neighbour(job.pe(low), job.pe(pe), job.settings) &&
        is_linked_neighbour(job.pe(high), job.pe(pe), job.settings)) {
      return Relay{pe, low, PathType::NVB, "its GPU is linked to those of both ends, which have no link of their own"};
    }
  }
  return std::nullopt;
}

/// The relay's own route to the far end must stage less than this one, so that relays never form a cycle. The owner
/// of the port that the plan chose comes first, which keeps the plan's balance.
std::optional<Relay> relay_to_nic(const Job& job, const MainPort& near, const MainPort& far) {
  const JobPe& own = job.pe(near.pe);
  std::vector<int> pes = own.host->pes;
  std::ranges::rotate(pes, std::ranges::find(pes, near.pe));
  std::ranges::stable_partition(pes, [&](int pe) { return std::ranges::count(job.pe(pe).rails, near.port) != 0; });
  for (const int pe : pes) {
    if (pe == far.pe || !is_linked_neighbour(own, job.pe(pe), job.settings)) continue;
    const auto [low, high] = std::minmax(pe, far.pe);
    const std::vector<Candidate> onward = rdma_candidates(job.pe(low), job.pe(high), job.settings);
    if (onward.empty()) continue;
    const auto [first, second] = main_ports(job, low, high, onward.front().rails.front());
    const MainPort& relay = pe == low ? first : second;
    if (relay.staged || ((pe == low ? second : first).staged && !far.staged)) continue;
    return Relay{pe, near.pe, PathType::PXN,
                 fmt::format("its GPU is linked to that of PE {}, and has the GPUDirect RDMA with {} that PE {} lacks",
                             near.pe, port_name(own.host->port(relay.port)), near.pe)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Relay> Plan::relay(const Route& route) const {
  if (!job_->settings.relays || route.path != PathType::NET) return std::nullopt;
  if (job_->pe(route.from).host == job_->pe(route.to).host) {
    const auto [low, high] = std::minmax(route.from, route.to);
    if (std::optional<Relay> relay = relay_between_gpus(*job_, low, high)) return relay;
  }
  if (route.rails.empty()) return std::nullopt;
  const auto [own, peer] = main_ports(*job_, route.from, route.to, route.rails.front());
  if (!own.staged && !peer.staged) return std::nullopt;
  // Where both ends need one, the lower PE's comes first. So a PE waits only for the relay buffers of a higher one.
  const bool own_is_near = own.staged && (!peer.staged || route.from < route.to);
  return own_is_near ? relay_to_nic(*job_, own, peer) : relay_to_nic(*job_, peer, own);
}

}  // namespace railyard
