#pragma once

#include <optional>
#include <vector>

#include "topology/model/machine.hpp"

namespace railyard {

struct CoreRequest {
  CpuSet allowed;
  std::optional<int> numa;
  std::optional<int> nic_numa;
  std::size_t gpu_rank = 0;  ///< Its GPU's index among the GPUs of that NUMA node.
};

struct Cores {
  CpuSet cpus;
  CpuSet proxy_cpus;
};

/// Divides a machine's cores among its PEs and their proxies, each within its own cpuset.
std::vector<Cores> divide_cores(const Machine& machine, const std::vector<CoreRequest>& requests);

CpuSet all_cpus(const Machine& machine);

/// The NUMA nodes that hold some of `cpus`.
std::vector<int> numa_nodes_of(const Machine& machine, const CpuSet& cpus);

}  // namespace railyard
