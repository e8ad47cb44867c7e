#pragma once

#include <algorithm>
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

  /// For each PE, the first PE of its island: a set of PEs that all map each other's heaps. The same on all PEs.
  std::vector<int> islands;

  /// The same on all PEs. It is 0 if the processors update every heap, since no PE then needs the network.
  unsigned queue_count = 0;

  bool sends_data_by_network() const {
    return std::ranges::any_of(entries,
                               [](const detail::RouteEntry& entry) { return !detail::is_mapped(entry.offset); });
  }
};

/// Collective. `routes` are the plan's, from this PE. A peer that cannot be mapped as planned is reached by network,
/// with a warning.
RouteTable make_route_table(Bootstrap& bootstrap, const Placement& placement, const std::vector<Route>& routes,
                            const HeapMemory& heap, unsigned most_queues);

}  // namespace railyard
