#include <railyard/planner.hpp>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "plan/job.hpp"
#include "tools/library/loaded_plan.hpp"
#include "tools/report/machine/machine_report.hpp"
#include "topology/formats/snapshot.hpp"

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
  return export_settings(state_->plan, parse_library(library), pe).script;
}

std::string Plan::topology(int machine, const std::string& format) const {
  const Job& job = state_->plan.job();
  if (machine < 0 || machine >= std::ssize(job.hosts)) {
    fail(ErrorKind::usage, "there is no machine {}: the job has {}, counted from 0", machine, job.hosts.size());
  }
  const JobHost& host = job.hosts[machine];
  const GpuRails rails = gpu_rails(host, job.settings);
  const std::string name = lowercase(format);
  if (name == "text") return machine_as_text(host.machine, rails, job.settings.gid_index);
  if (name == "csv") return machine_as_csv(host.machine, rails, job.settings.gid_index);
  if (name == "json") return write_snapshot(host.machine);
  if (name == "nccl") return machine_as_nccl_xml(host.machine, rails);
  if (name == "svg") return machine_as_svg(host.machine, rails);
  fail(ErrorKind::usage, "a topology can be text, csv, json, nccl or svg, not \"{}\"", format);
}

}  // namespace railyard::planner
