#include "plan/advice/lost_links.hpp"

#include <algorithm>
#include <bit>

namespace railyard {
namespace {

using Siblings = std::vector<const Gpu*>;

// MIG turns a GPU's NVLinks off, so a partitioned GPU is not like a whole one.
GpuKind kind_of_gpu(const Gpu& gpu) { return {gpu.vendor, gpu.arch, gpu.model, gpu.partitions > 1}; }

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

// GPUs of unknown models may differ, or be part of an uneven mesh. They are taken to be alike only if they look like
// one board: they number a power of two, and more than half are on a switch, or in a full mesh of at least four.
bool look_like_one_board(const Siblings& gpus) {
  if (!std::has_single_bit(gpus.size())) return false;
  const auto switched = std::ranges::count_if(gpus, [](const Gpu* gpu) { return has_switch_link(*gpu); });
  if (switched > 0) return 2 * switched > std::ssize(gpus);
  const std::size_t meshed = links_by_peer(*gpus.back()).size() + 1;
  return meshed >= 4 && 2 * meshed > gpus.size() && is_in_full_mesh(*gpus.back(), gpus);
}

// As when a file names only the link domain, or gives no count.
bool has_uncounted_links(const Gpu& gpu) {
  const auto is_measured = [](const GpuLink& link) { return !link.to_cpu && link.megabytes_per_second; };
  return count_peer_links(gpu) == 1 && std::ranges::none_of(gpu.links, is_measured);
}

// With some GPUs hidden, the rest of a mesh may be uneven.
void find_lost_among(Siblings gpus, bool some_hidden, std::vector<LostLinks>& lost) {
  std::ranges::stable_sort(gpus, {}, peer_links_of);
  if (!has_known_model(*gpus.front()) && !look_like_one_board(gpus)) {
    std::erase_if(gpus, [](const Gpu* gpu) { return !has_switch_link(*gpu); });
    if (gpus.empty()) return;
  }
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
  return gpu.uuid.empty() && !gpu.lost && std::ranges::any_of(machine.gpus, [&](const Gpu& other) {
           return !other.uuid.empty() && other.vendor == gpu.vendor && (gpu.arch.empty() || other.arch == gpu.arch);
         });
}

void BestLinkedGpus::add(const Machine& machine, std::string_view name) {
  for (const Gpu& gpu : machine.gpus) {
    if (gpu.link_domain.empty() || !has_switch_link(gpu)) continue;
    Entry& best = best_.try_emplace(kind_of_gpu(gpu), Entry{&gpu, name}).first->second;
    if (count_peer_links(gpu) > count_peer_links(*best.gpu)) best = {&gpu, name};
  }
}

const BestLinkedGpus::Entry* BestLinkedGpus::like(const Gpu& gpu) const {
  const auto found = gpu.link_domain.empty() ? best_.end() : best_.find(kind_of_gpu(gpu));
  if (found == best_.end()) return nullptr;
  return has_known_model(gpu) || found->second.gpu->link_domain == gpu.link_domain ? &found->second : nullptr;
}

std::vector<LostLinks> find_lost_links(const Machine& machine, const BestLinkedGpus& best) {
  std::map<GpuKind, Siblings> kinds;
  bool some_hidden = false;
  for (const Gpu& gpu : machine.gpus) {
    if (gpu.lost || is_hidden_by_driver(gpu, machine)) {
      some_hidden = true;
    } else {
      kinds[kind_of_gpu(gpu)].push_back(&gpu);
    }
  }
  std::vector<LostLinks> lost;
  for (const auto& [kind, gpus] : kinds) {
    find_lost_among(gpus, some_hidden, lost);
    for (const Gpu* gpu : gpus) {
      const BestLinkedGpus::Entry* other = best.like(*gpu);
      if (other == nullptr || has_uncounted_links(*gpu) || peer_links_of(gpu) >= peer_links_of(other->gpu)) continue;
      if (std::ranges::count(lost, gpu, &LostLinks::gpu) == 0) lost.push_back({gpu, other->gpu, other->host});
    }
  }
  return lost;
}

const Gpu* sibling_with_domain(const Gpu& gpu, const Machine& machine) {
  if (!gpu.link_domain.empty() || gpu.lost || !has_switch_link(gpu)) return nullptr;
  const auto found = std::ranges::find_if(machine.gpus, [&](const Gpu& other) {
    return !other.link_domain.empty() && kind_of_gpu(other) == kind_of_gpu(gpu);
  });
  return found == machine.gpus.end() ? nullptr : &*found;
}

}  // namespace railyard
