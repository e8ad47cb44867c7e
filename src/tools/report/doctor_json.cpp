#include <nlohmann/json.hpp>

#include "tools/report/doctor_report.hpp"

namespace railyard {
namespace {

using DoctorJson = nlohmann::ordered_json;

void add_diagnosis(const doctor::Diagnosis& diagnosis, DoctorJson& root) {
  const DoctorJson host = diagnosis.host.empty() ? DoctorJson() : DoctorJson(diagnosis.host);
  for (const doctor::Check& check : diagnosis.checks) {
    root["checks"].push_back(
        {{"host", host}, {"check", check.name}, {"status", to_string(check.status)}, {"summary", check.summary}});
    for (const auto& [code, message, remedy] : check.findings) {
      root["findings"].push_back(
          {{"host", host}, {"check", check.name}, {"code", code}, {"message", message}, {"remedy", remedy}});
    }
  }
}

DoctorJson end_json(const std::string& host, const doctor::RailEnd& end, bool has_gid) {
  DoctorJson object = {{"host", host}, {"nic", end.nic}, {"port", end.port}};
  if (has_gid) object["gid_index"] = end.gid_index;
  return object;
}

}  // namespace

std::string doctor_json(const doctor::Report& report) {
  DoctorJson root = {{"railyard", 1}, {"ok", report.finding_count() == 0}, {"findings", DoctorJson::array()}};
  for (const doctor::Diagnosis& machine : report.machines) add_diagnosis(machine, root);
  add_diagnosis(report.between, root);
  for (const doctor::Crossing& crossing : report.crossings) {
    for (const doctor::Trial& trial : crossing.trials) {
      const bool has_gids = trial.outcome != doctor::Outcome::no_gid;
      root["reach"].push_back({{"from", end_json(crossing.from, trial.from, has_gids)},
                               {"to", end_json(crossing.to, trial.to, has_gids)},
                               {"result", to_string(trial.outcome)}});
      if (!trial.why.empty()) root["reach"].back()["why"] = trial.why;
    }
  }
  return root.dump(2, ' ', false, DoctorJson::error_handler_t::replace) + '\n';
}

}  // namespace railyard
