#include "runtime/doorbells.hpp"

namespace railyard {

DoorbellChoice plan_doorbell(const Placement& /*placement*/, const RouteTable& routes, const Settings& settings,
                             Network& /*network*/) {
  DoorbellChoice choice{Doorbell::proxy, "this build lacks libibverbs"};
  if (routes.sends_data_by_network()) require_as_forced(choice, settings);
  return choice;
}

SendQueueSizes plan_send_queues(const RouteTable& /*routes*/, const Settings& /*settings*/,
                                const HeapMemory& /*heap*/) {
  return {};
}
std::unique_ptr<Doorbells> start_doorbells(const Doorbells::Parts& /*parts*/, DoorbellChoice& /*choice*/) {
  return nullptr;
}
void serve_doorbells(Queue& /*queue*/, const Settings& /*settings*/) {}

}  // namespace railyard
