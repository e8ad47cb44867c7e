#include "plan/advice/lost_links.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace railyard {
namespace {

using Siblings = std::vector<const Gpu*>;

bool is_peer_link(const GpuLink& link) { return !link.to_cpu && link.hops == 1; }

long peer_links_of(const Gpu* gpu) { return count_peer_links(*gpu); }

std::map<BusId, long> links_by_peer(const Gpu& gpu) {
  std::map<BusId, long> counts;
  for (const GpuLink& link : gpu.links) {
    if (link.to && is_peer_link(link)) counts[*link.to] += link.count;
  }
  return counts;
}

// Whether it has equally many links to every GPU that its peers reach.
bool is_in_full_mesh(const Gpu& gpu, const Siblings& siblings) {
  const std::map<BusId, long> peers = links_by_peer(gpu);
  for (const Gpu* other : siblings) {
    const auto own = peers.find(other->bus);
    if (own == peers.end()) continue;
    if (own->second != peers.begin()->second) return false;
    for (const auto& [bus, count] : links_by_peer(*other)) {
      if (bus != gpu.bus && !peers.contains(bus)) return false;
    }
  }
  return true;
}

// For GPUs that are linked directly, in order of their number of links. The ends of a lost link both lack it, so only
// the GPUs with the fewest are named.
void find_lost_direct_links(const Siblings& gpus, std::vector<LostLinks>& lost) {
  const long fewest = peer_links_of(gpus.front());
  const auto unlinked = std::ranges::count(gpus, 0, peer_links_of);
  const auto has_one_peer_at_most = [](const Gpu* gpu) { return links_by_peer(*gpu).size() <= 1; };
  // Bridges are optional: most cards may have none, and an odd card out of the pairs can have none.
  if (2 * unlinked > std::ssize(gpus) || (unlinked == 1 && std::ranges::all_of(gpus, has_one_peer_at_most))) return;
  // Other meshes are uneven by design, as MI250X and half a cube mesh are. There, more than half must have more.
  const bool is_even = fewest == 0 || is_in_full_mesh(*gpus.back(), gpus);
  const Gpu* usual = is_even ? gpus.back() : gpus[(gpus.size() - 1) / 2];
  for (const Gpu* gpu : gpus) {
    if (peer_links_of(gpu) == fewest && fewest < peer_links_of(usual)) lost.push_back({gpu, usual});
  }
}

// With some GPUs hidden, the rest of a mesh may be uneven.
void find_lost_among(Siblings gpus, bool some_hidden, std::vector<LostLinks>& lost) {
  std::ranges::stable_sort(gpus, {}, peer_links_of);
  if (std::ranges::any_of(gpus, [](const Gpu* gpu) { return has_switch_link(*gpu); })) {
    for (const Gpu* gpu : gpus) {
      if (peer_links_of(gpu) < peer_links_of(gpus.back())) lost.push_back({gpu, gpus.back()});
    }
  } else if (!some_hidden) {
    find_lost_direct_links(gpus, lost);
  }
}

}  // namespace

long count_peer_links(const Gpu& gpu) {
  long count = 0;
  for (const GpuLink& link : gpu.links) count += is_peer_link(link) ? link.count : 0;
  return count;
}

bool is_hidden_by_driver(const Gpu& gpu, const Machine& machine) {
  return gpu.uuid.empty() && std::ranges::any_of(machine.gpus, [&](const Gpu& other) {
           return !other.uuid.empty() && other.vendor == gpu.vendor && (gpu.arch.empty() || other.arch == gpu.arch);
         });
}

std::vector<LostLinks> find_lost_links(const Machine& machine) {
  // MIG turns a GPU's NVLinks off, so a partitioned GPU is not like a whole one.
  std::map<std::tuple<GpuVendor, std::string_view, std::string_view, bool>, Siblings> kinds;
  bool some_hidden = false;
  for (const Gpu& gpu : machine.gpus) {
    if (is_hidden_by_driver(gpu, machine)) {
      some_hidden = true;
    } else {
      kinds[{gpu.vendor, gpu.arch, gpu.model, gpu.partitions > 1}].push_back(&gpu);
    }
  }
  std::vector<LostLinks> lost;
  for (auto& [kind, gpus] : kinds) find_lost_among(std::move(gpus), some_hidden, lost);
  return lost;
}

}  // namespace railyard
