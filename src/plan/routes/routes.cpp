#include "plan/routes/routes.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "plan/paths/link_speeds.hpp"
#include "plan/routes/candidates.hpp"

namespace railyard {
namespace {

const Gpu& gpu_of(const JobPe& pe) { return pe.host->machine.gpus[*pe.gpu]; }

bool in_one_link_domain(const JobPe& a, const JobPe& b) {
  return a.gpu && b.gpu && share_link_domain(gpu_of(a), gpu_of(b));
}

bool has_wider_nic(const JobPe& pe, const Path& between_gpus) {
  return std::ranges::any_of(pe.rails, [&](std::size_t port) {
    const Path& path = pe.consumer().locality[port].path;
    return path.type <= PathType::PXB && path.gbs > between_gpus.gbs;
  });
}

bool network_is_wider(const JobPe& a, const JobPe& b, const Settings& settings) {
  const Path path = p2p_path(a, b);
  return has_wider_nic(a, path) && has_wider_nic(b, path) && !rdma_candidates(a, b, settings).empty();
}

void mirror(std::vector<Candidate>& candidates) {
  for (Candidate& candidate : candidates) {
    for (RailPair& pair : candidate.rails) {
      std::swap(pair.nic, pair.peer_nic);
      std::swap(pair.port, pair.peer_port);
      std::swap(pair.gid_index, pair.peer_gid_index);
    }
  }
}

void refuse_if_forced(const JobPe& a, const JobPe& b, const Settings& settings) {
  if (a.rails.empty() || b.rails.empty() || !is_forced(a, b, settings)) return;
  fail(ErrorKind::usage, "{} cannot be honoured: {}", settings.gid_index ? "RAILYARD_GID_INDEX" : "RAILYARD_NIC_MAP",
       why_no_rdma(a, b, settings));
}

// `preamble` says why two PEs of one machine need the network at all.
Route over_network(const Job& job, int from, int to, const std::string& preamble) {
  const JobPe& low = job.pe(std::min(from, to));
  const JobPe& high = job.pe(std::max(from, to));
  Route route{.from = from, .to = to, .path = PathType::NET, .candidates = rdma_candidates(low, high, job.settings)};
  if (from > to) mirror(route.candidates);
  const bool has_rdma = !route.candidates.empty();
  if (!has_rdma) refuse_if_forced(low, high, job.settings);
  if (job.settings.transports.fabric) {
    std::string why = has_rdma ? "TCP, the last resort" : "TCP, since " + why_no_rdma(low, high, job.settings);
    route.candidates.push_back({.via = Via::fabric, .provider = "tcp", .why = std::move(why)});
  } else if (!has_rdma) {
    fail(ErrorKind::system,
         "PE {} on {} has no route to PE {} on {}: {}{}. To RAILYARD_TRANSPORTS, add {}fabric for TCP", from,
         job.pe(from).host->name, to, job.pe(to).host->name, preamble, why_no_rdma(low, high, job.settings),
         job.settings.transports.verbs ? "" : "verbs for RDMA, or ");
  }
  const Candidate& first = route.candidates.front();
  route.via = first.via;
  route.rails = first.rails;
  route.why = preamble + first.why;
  return route;
}

}  // namespace

Path p2p_path(const JobPe& a, const JobPe& b) {
  if (a.host != b.host) return {PathType::NVL, 2, std::min(switch_links_gbs(gpu_of(a)), switch_links_gbs(gpu_of(b)))};
  const Paths& paths = a.host->paths;
  const auto node = [&](const JobPe& pe) { return pe.gpu ? Paths::gpu(*pe.gpu) : paths.cpu(pe.consumer().numa); };
  return paths.between(node(a), node(b));
}

Verdict judge_mapping(const JobPe& a, const JobPe& b, const Settings& settings) {
  if (a.host != b.host && (!a.gpu || !b.gpu)) return {false, "they are on different machines"};
  if (!settings.transports.p2p && (a.host == b.host || in_one_link_domain(a, b))) {
    return {false, "RAILYARD_TRANSPORTS leaves it out", "add p2p to RAILYARD_TRANSPORTS"};
  }
  if (a.host != b.host) return judge_link_domain(gpu_of(a), gpu_of(b), settings);
  if (a.place.unlisted_gpu && b.place.unlisted_gpu) {
    return {true, "their GPUs are missing from the topology, so the driver decides"};
  }
  if (a.place.unlisted_gpu || b.place.unlisted_gpu) {
    return {false, "the GPU of one is missing from the topology", "check that /sys is mounted, and RAILYARD_TOPO_FILE"};
  }
  if (!a.gpu && !b.gpu) return {true, "shared memory: neither has a GPU"};
  if (!a.gpu || !b.gpu) return {false, "one has a GPU and the other has none"};
  Verdict verdict = judge_p2p(a.host->machine, a.host->paths, *a.gpu, *b.gpu, settings);
  if (verdict.allowed && !settings.net_disable_intra && network_is_wider(a, b, settings)) {
    return {false, "each GPU's path to its NIC is wider than the path between them", "RAILYARD_NET_DISABLE_INTRA=1"};
  }
  return verdict;
}

Route Plan::route(int from, int to) const {
  const JobPe& a = job_->pe(from);
  const JobPe& b = job_->pe(to);
  if (from == to) return {from, to, Via::self, PathType::LOC, {}, "the PE's own heap"};
  if (a.host != b.host && !in_one_link_domain(a, b)) return network_route(from, to);
  Verdict mapping = judge_mapping(a, b, job_->settings);
  if (mapping.allowed) return {from, to, Via::p2p, p2p_path(a, b).type, {}, std::move(mapping.why)};
  return over_network(*job_, from, to, fmt::format("no P2P, since {}; ", mapping.why));
}

Route Plan::network_route(int from, int to) const { return over_network(*job_, from, to, ""); }

bool Plan::maps_other_machines(int pe) const {
  const JobPe& own = job_->pe(pe);
  return std::ranges::any_of(job_->pes, [&](const JobPe& other) {
    return other.host != own.host && in_one_link_domain(own, other) &&
           judge_mapping(own, other, job_->settings).allowed;
  });
}

bool Plan::has_p2p_atomics(int from, int to) const {
  const JobPe& a = job_->pe(from);
  const JobPe& b = job_->pe(to);
  if (from == to) return true;
  if (!judge_mapping(a, b, job_->settings).allowed) return false;
  if (a.place.unlisted_gpu) return a.place.unlisted_gpu == b.place.unlisted_gpu;  // their link is unknown
  if (a.host != b.host || a.gpu == b.gpu || p2p_path(a, b).type == PathType::NVL) return true;
  // XGMI forwards traffic through other GPUs. NVLink does not, so GPUs with no direct link use PCIe.
  const bool xgmi = std::ranges::count(gpu_of(a).links, GpuLinkType::xgmi, &GpuLink::type) > 0;
  return xgmi && a.host->paths.are_linked(*a.gpu, *b.gpu);
}

}  // namespace railyard
