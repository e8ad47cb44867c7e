#include <railyard/planner.hpp>
#include <sstream>

#include "planner/loaded_plan.hpp"

namespace railyard::planner {

struct __attribute__((visibility("hidden"))) Plan::State : LoadedPlan {
  using LoadedPlan::LoadedPlan;
};

Plan::Plan(const Request& request) : state_(std::make_shared<const State>(request)) {}

int Plan::pe_count() const { return state_->plan.pe_count(); }

std::vector<Rail> Plan::rails(int pe) const {
  std::vector<Rail> rails;
  for (const railyard::Rail& rail : state_->plan.pe(pe).rails) {
    rails.push_back({rail.nic, rail.port, std::string(to_string(rail.path)), rail.gdr});
  }
  return rails;
}

Route Plan::route(int from, int to) const {
  const railyard::Route found = state_->plan.route(from, to);
  Route route{.via = std::string(to_string(found.via)), .path = std::string(to_string(found.path)), .why = found.why};
  for (const RailPair& pair : found.rails) {
    route.rails.push_back({pair.nic, pair.port, pair.gid_index, pair.peer_nic, pair.peer_port, pair.peer_gid_index});
  }
  return route;
}

std::string Plan::json(std::optional<int> pe) const {
  std::ostringstream out;
  write_plan_json(out, state_->plan, pe, state_->warnings(pe));
  return std::move(out).str();
}

std::string Plan::explain(int from, int to) const { return explain_route(state_->plan, from, to); }

std::string Plan::settings_for(const std::string& library, std::optional<int> pe) const {
  return export_settings(state_->plan, parse_library(library), pe);
}

}  // namespace railyard::planner
