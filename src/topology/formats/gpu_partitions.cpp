#include "topology/formats/gpu_partitions.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace railyard {
namespace {

/// Other GPUs at the functions of one device are whole ones that a hypervisor has put there.
bool may_be_partition(const Gpu& gpu) {
  if (gpu.arch.empty()) return gpu.vendor == GpuVendor::amd;
  return gpu.arch.starts_with("gfx94") || gpu.arch.starts_with("gfx95") || gpu.arch.starts_with("gfx125");
}

BusId first_function(BusId bus) {
  bus.function = 0;
  return bus;
}

}  // namespace

void fold_partitions(std::vector<Gpu>& gpus) {
  std::ranges::stable_sort(gpus, {}, &Gpu::bus);
  std::vector<Gpu> whole;
  for (Gpu& gpu : gpus) {
    if (!may_be_partition(gpu)) {
      whole.push_back(std::move(gpu));
      continue;
    }
    const BusId device = first_function(gpu.bus);
    const int at_least = gpu.bus.function + 1;  // A file may leave out the partitions before it.
    if (!whole.empty() && first_function(whole.back().bus) == device) {
      whole.back().partitions += gpu.partitions;
    } else {
      whole.push_back(std::move(gpu));
    }
    whole.back().bus = device;
    whole.back().partitions = std::max(whole.back().partitions, at_least);
  }
  gpus = std::move(whole);

  // A link is listed once for each partition at its far end, also for those that the file leaves out.
  std::map<BusId, int> partitions;
  for (const Gpu& gpu : gpus) partitions[gpu.bus] = gpu.partitions;
  const auto owner_of = [&](const BusId& bus) {
    return !partitions.contains(bus) && partitions.contains(first_function(bus)) ? first_function(bus) : bus;
  };
  for (Gpu& gpu : gpus) {
    if (!may_be_partition(gpu)) continue;
    std::set<BusId> reached;
    std::vector<GpuLink> links;
    std::ranges::stable_sort(gpu.links, {}, &GpuLink::to);
    for (GpuLink link : gpu.links) {
      if (link.to) {
        const BusId owner = owner_of(*link.to);
        const bool is_to_partition = owner != *link.to || (partitions.contains(owner) && partitions[owner] > 1);
        if (!reached.insert(owner).second && is_to_partition) continue;
        link.to = owner;
      }
      links.push_back(link);
    }
    gpu.links = std::move(links);
    for (BusId& peer : gpu.no_peer_access) peer = owner_of(peer);
  }
}

}  // namespace railyard
