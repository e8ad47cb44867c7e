#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "topology/model/machine.hpp"

namespace railyard {

/// How one node reaches another's memory.
struct AmdLink {
  bool xgmi = false;
  std::uint32_t weight = 0;  ///< The driver's distance.
  std::uint32_t least_mb_per_s = 0;
  std::uint32_t most_mb_per_s = 0;
};

/// A GPU, or one partition of a GPU.
struct AmdGpuNode {
  BusId bus;  ///< A partition's index stands in the function bits.
  std::string arch;
  std::string model;
  std::string uuid;
  std::map<std::uint32_t, AmdLink> links;  ///< To each node whose memory it may map.
  bool lists_all_peers = false;            ///< Before Linux 6.0 the driver left out the peers on PCIe.
};

/// The machine as AMD's compute driver numbers it. An HSA agent is one of these nodes.
struct AmdNodes {
  std::vector<std::uint32_t> cpus;  ///< One for each NUMA node that has CPUs, in order.
  std::map<std::uint32_t, AmdGpuNode> gpus;
};

inline BusId amd_bus_id(std::uint32_t domain, std::uint32_t location) {
  return {domain, static_cast<std::uint8_t>(location >> 8), static_cast<std::uint8_t>((location >> 3) & 0x1f),
          static_cast<std::uint8_t>(location & 0x7)};
}

/// From the driver's topology files, which no environment variable filters. Empty without the driver.
AmdNodes read_kfd_nodes();

/// False under a profiler while HSA is not running: if we started and stopped it, the profiler would abort when the
/// program starts HIP.
bool may_read_hsa_agents();

/// The agents that this process may use. Throws a system error if the runtime is absent or fails.
AmdNodes read_hsa_agents();

}  // namespace railyard
