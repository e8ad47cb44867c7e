#pragma once

#include <vector>

#include "topology/model/machine.hpp"

namespace railyard {

/// A GPU with fewer NVLinks or XGMI links than a like GPU of its machine.
struct LostLinks {
  const Gpu* gpu;
  const Gpu* sibling;
};

/// A GPU's own links to GPUs and switches. Those to its CPU, and paths through other GPUs, do not count.
long count_peer_links(const Gpu& gpu);

/// A container sees every GPU on PCIe, but the driver gives the UUID and the links only of its own.
bool is_hidden_by_driver(const Gpu& gpu, const Machine& machine);

std::vector<LostLinks> find_lost_links(const Machine& machine);

}  // namespace railyard
