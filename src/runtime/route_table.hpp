#pragma once

#include <railyard/detail/protocol.hpp>

#include "memory/heap_memory.hpp"
#include "runtime/placement.hpp"

namespace railyard {

/// How this PE reaches each other one, with the mappings that the direct routes need.
struct RouteTable {
  std::vector<detail::RouteEntry> entries;
  std::vector<MemoryBlock> mappings;

  /// For each PE that data or atomics travel to or from by network. Both ends agree on it.
  std::map<int, Route> network_routes;

  /// For each PE, the first of a set around it that all map each other's heaps. The same on all PEs.
  std::vector<int> islands;

  /// Some heap of the job takes its atomics through the proxies, so every PE has one.
  bool has_queue = false;
};

/// Collective. A peer that cannot be mapped as planned is reached by network, with a warning.
RouteTable make_route_table(Bootstrap& bootstrap, const Placement& placement, const HeapMemory& heap);

}  // namespace railyard
