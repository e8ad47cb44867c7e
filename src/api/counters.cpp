#include "api/current_job.hpp"

namespace railyard {

RouteCounters route_counters(int pe) {
  return api::with_job("route_counters", [&](Runtime& job) {
    api::check_pe(job, pe);
    return job.network() != nullptr ? job.network()->route_counters(pe) : RouteCounters();
  });
}

std::vector<RailCounters> rail_counters() {
  return api::with_job("rail_counters", [](Runtime& job) {
    return job.network() != nullptr ? job.network()->rail_counters() : std::vector<RailCounters>();
  });
}

}  // namespace railyard
