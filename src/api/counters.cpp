#include "api/current_job.hpp"

namespace railyard {

RouteCounters route_counters(int pe) {
  return api::with_job("route_counters", [&](Runtime& job) {
    api::check_pe(job, pe);
    return job.counters().route(pe);
  });
}

std::vector<RailCounters> rail_counters() {
  return api::with_job("rail_counters", [](Runtime& job) { return job.counters().rails(); });
}

DoorbellStatus doorbell_status() {
  return api::with_job("doorbell_status", [](Runtime& job) {
    return DoorbellStatus{std::string(to_string(job.doorbell().ringer)), job.doorbell().explanation()};
  });
}

}  // namespace railyard
