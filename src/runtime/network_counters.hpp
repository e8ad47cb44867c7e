#pragma once

#include <railyard/counters.hpp>

#include "runtime/doorbells.hpp"

namespace railyard {

/// Sums up what the proxy and the kernels have sent. Either source is null in a job that lacks it.
struct NetworkCounters {
  Network* network;
  Doorbells* doorbells;

  RouteCounters route(int pe) const;
  std::vector<RailCounters> rails() const;

  /// For RAILYARD_STATS: a line for each route and rail that was used.
  std::string describe(int me, const RouteTable& routes, const DoorbellChoice& doorbell) const;
};

}  // namespace railyard
