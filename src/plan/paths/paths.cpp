#include "plan/paths/paths.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cstdint>
#include <map>

#include "plan/paths/link_speeds.hpp"

namespace railyard {
namespace {

constexpr std::int64_t kNextDomain = 0x100000;
constexpr std::int64_t kNextBus = 0x1000;

std::int64_t number(const BusId& id) {
  return id.domain * kNextDomain + id.bus * kNextBus + id.device * 16 + id.function;
}

bool hides_switches(const Machine& machine, std::size_t job_size) {
  const std::size_t gpus = machine.gpus.size();
  if (machine.hypervisor != "hyper-v" || machine.cpu.vendor != "intel" || gpus == 0) return false;
  const auto nics = std::ranges::count_if(machine.nics, [](const Nic& nic) { return nic.api != NicApi::sockets; });
  return is_gfx94x(machine.gpus.front()) && (gpus != job_size || (gpus == 8 && nics == 8));
}

// Each GPU's NIC at this distance in PCI addresses; empty unless every GPU has one.
std::vector<std::size_t> neighbours_at(const Machine& machine, std::int64_t offset) {
  std::vector<std::size_t> neighbours;
  for (const Gpu& gpu : machine.gpus) {
    const auto nic = std::ranges::find_if(machine.nics, [&](const Nic& candidate) {
      return candidate.bus && number(*candidate.bus) == number(gpu.bus) + offset;
    });
    if (nic == machine.nics.end()) return {};
    neighbours.push_back(nic - machine.nics.begin());
  }
  return neighbours;
}

}  // namespace

Paths::Paths(const Machine& machine, std::size_t job_size) : graph_(machine) {
  for (Node origin = 0; origin < machine.gpus.size(); ++origin) from_gpu_.push_back(graph_.search(origin));
  follow_gpu_links(machine);
  override_for_hyper_v(machine, job_size);
}

Path Paths::between(Node a, Node b) const {
  const auto [low, high] = std::minmax(a, b);
  return low < from_gpu_.size() ? from_gpu_[low][high] : graph_.search(low)[high];
}

std::vector<Path> Paths::from(Node origin) const {
  return origin < from_gpu_.size() ? from_gpu_[origin] : graph_.search(origin);
}

void Paths::follow_gpu_links(const Machine& machine) {
  const std::size_t gpus = machine.gpus.size();
  std::map<std::string_view, std::size_t> first_on_switch;  // by link domain
  boost::disjoint_sets_with_storage<> hives(gpus);
  for (std::size_t a = 0; a < gpus; ++a) {
    for (const GpuLink& link : machine.gpus[a].links) {
      const Gpu* peer = link.to ? find_gpu(machine, *link.to) : nullptr;
      if (link.to_cpu || link.count < 1 || (link.to && peer == nullptr)) continue;
      const std::size_t b = link.to ? static_cast<std::size_t>(peer - machine.gpus.data())
                                    : first_on_switch.try_emplace(machine.gpus[a].link_domain, a).first->second;
      hives.union_set(a, b);
      // The search crosses one GPU at most, but a driver may say that it routes through more.
      if (link.to && link.hops > 1 && from_gpu_[a][b].type > PathType::NVB) {
        from_gpu_[a][b] = from_gpu_[b][a] = {PathType::NVB, link.hops, gpu_link_gbs(machine.gpus[a], link.type)};
      }
    }
  }
  for (std::size_t a = 0; a < gpus; ++a) hives_.push_back(hives.find_set(a));
}

void Paths::override_for_hyper_v(const Machine& machine, std::size_t job_size) {
  if (!hides_switches(machine, job_size)) return;
  for (const std::int64_t offset : {kNextDomain, -kNextDomain, kNextBus, -kNextBus}) {
    const std::vector<std::size_t> neighbours = neighbours_at(machine, offset);
    for (std::size_t gpu = 0; gpu < neighbours.size(); ++gpu) {
      const std::size_t neighbour = neighbours[gpu];
      if (from_gpu_[gpu][nic(neighbour)].type <= PathType::PXB) continue;
      overridden_.emplace(gpu, neighbour);
      from_gpu_[gpu][nic(neighbour)].type = PathType::PXB;
      for (std::size_t i = 0; i < machine.nics[neighbour].ports.size(); ++i) {
        from_gpu_[gpu][port(neighbour, i)].type = PathType::PXB;
      }
    }
    if (!neighbours.empty()) return;
  }
}

Path splice(const Path& first, const Path& second, std::optional<int> relay) {
  const PathType type = relay ? PathType::PXN : std::max(first.type, second.type);
  return {type, first.hops + second.hops, std::min(first.gbs, second.gbs), relay};
}

}  // namespace railyard
