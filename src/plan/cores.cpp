#include "plan/cores.hpp"

#include <algorithm>
#include <iterator>
#include <map>

namespace railyard {
namespace {

// A PE needs this many cores to give one to its proxy. With fewer it would keep a single core, even while the proxy
// sleeps.
constexpr std::size_t kCoresToSetOneAside = 3;

CpuSet common(const CpuSet& a, const CpuSet& b) {
  CpuSet both;
  std::ranges::set_intersection(a, b, std::back_inserter(both));
  return both;
}

CpuSet on_node(const Machine& machine, const CpuSet& cpus, std::optional<int> numa) {
  const NumaNode* node = numa ? find_numa_node(machine, *numa) : nullptr;
  return node == nullptr ? CpuSet{} : common(cpus, node->cpus);
}

// The hardware threads of one core stay together.
std::vector<CpuSet> cores_of(const Machine& machine, const CpuSet& cpus) {
  std::map<int, int> first_sibling;
  for (const NumaNode& node : machine.numa) {
    for (const CpuSet& core : node.cores) {
      for (const int cpu : core) first_sibling[cpu] = core.front();
    }
  }
  std::map<int, CpuSet> by_first;
  for (const int cpu : cpus) by_first[first_sibling.try_emplace(cpu, cpu).first->second].push_back(cpu);
  std::vector<CpuSet> cores;
  cores.reserve(by_first.size());
  for (auto& [first, core] : by_first) cores.push_back(std::move(core));
  return cores;
}

Cores take_part(const std::vector<CpuSet>& cores, std::size_t part, std::size_t parts, const CoreRequest& request) {
  const std::size_t begin = cores.size() * part / parts;
  const std::size_t end = cores.size() * (part + 1) / parts;
  // One-GPU jobs on one NUMA node cannot see each other, so the GPU's rank picks the core to keep their proxies apart.
  const std::size_t proxy =
      end - begin < kCoresToSetOneAside ? end : end - 1 - (parts == 1 ? request.gpu_rank % (end - begin) : 0);
  Cores taken;
  for (std::size_t core = begin; core < end; ++core) {
    std::ranges::copy(cores[core], std::back_inserter(core == proxy ? taken.proxy_cpus : taken.cpus));
  }
  std::ranges::sort(taken.cpus);
  if (taken.proxy_cpus.empty()) taken.proxy_cpus = taken.cpus;
  return taken;
}

}  // namespace

std::vector<Cores> divide_cores(const Machine& machine, const std::vector<CoreRequest>& requests) {
  std::map<CpuSet, std::vector<std::size_t>> sharers;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    CpuSet near = on_node(machine, requests[i].allowed, requests[i].numa);
    sharers[near.empty() ? requests[i].allowed : near].push_back(i);
  }

  std::vector<Cores> result(requests.size());
  for (const auto& [pool, members] : sharers) {
    const std::vector<CpuSet> cores = cores_of(machine, pool);
    for (std::size_t part = 0; part < members.size(); ++part) {
      const CoreRequest& request = requests[members[part]];
      Cores& taken = result[members[part]];
      if (cores.size() >= 2 * members.size()) {
        taken = take_part(cores, part, members.size(), request);
      } else {
        taken.cpus = taken.proxy_cpus = pool.size() > members.size() ? pool : request.allowed;
      }
      const CpuSet beside_nic = on_node(machine, request.allowed, request.nic_numa);
      if (beside_nic.size() > 1 && common(beside_nic, taken.proxy_cpus).empty()) {
        CpuSet all;
        std::ranges::set_union(taken.cpus, taken.proxy_cpus, std::back_inserter(all));
        taken = {std::move(all), beside_nic};
      }
    }
  }
  return result;
}

CpuSet all_cpus(const Machine& machine) {
  CpuSet cpus;
  for (const NumaNode& node : machine.numa) cpus.insert(cpus.end(), node.cpus.begin(), node.cpus.end());
  std::ranges::sort(cpus);
  cpus.erase(std::ranges::unique(cpus).begin(), cpus.end());
  return cpus;
}

std::vector<int> numa_nodes_of(const Machine& machine, const CpuSet& cpus) {
  std::vector<int> nodes;
  for (const NumaNode& node : machine.numa) {
    if (node.allowed && (cpus.empty() ? !node.cpus.empty() : !common(node.cpus, cpus).empty()))
      nodes.push_back(node.id);
  }
  return nodes;
}

}  // namespace railyard
