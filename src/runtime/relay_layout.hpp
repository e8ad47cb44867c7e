#pragma once

#include "runtime/route_table.hpp"
#include "transport/protocol/relays.hpp"

namespace railyard {

/// Where in the heaps the buffers of relays lie. A relay has one for each queue of each neighbour that uses it.
class RelayLayout {
 public:
  /// Collective. `routes` are the plan's, from this PE. The buffers start at heap offset `first`.
  RelayLayout(Bootstrap& bootstrap, const Placement& placement, std::span<const Route> routes, std::uint64_t first,
              unsigned most_queues);

  /// The same on all PEs, and 0 in a job with no relay.
  std::size_t bytes() const { return bytes_; }

  /// Collective. Returns the routes of each queue. A relay that its neighbour has failed to map is left out.
  std::vector<std::map<int, RelayRoute>> agree(Bootstrap& bootstrap, const RouteTable& table, std::byte* heap) const;

 private:
  std::map<int, Relay> own_;              ///< By peer, where this PE is the neighbour.
  std::map<int, std::uint64_t> buffers_;  ///< By relay: that of this PE's first queue.
  std::size_t bytes_ = 0;
};

}  // namespace railyard
