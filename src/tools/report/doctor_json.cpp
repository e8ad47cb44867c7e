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
  for (const doctor::MachinePair& machine_pair : report.machine_pairs) {
    for (const doctor::Probe& probe : machine_pair.probes) {
      const bool has_gids = probe.outcome != doctor::Outcome::no_gid;
      root["reach"].push_back({{"from", end_json(machine_pair.from, probe.from, has_gids)},
                               {"to", end_json(machine_pair.to, probe.to, has_gids)},
                               {"result", to_string(probe.outcome)}});
      if (!probe.why.empty()) root["reach"].back()["why"] = probe.why;
    }
  }
  return root.dump(2, ' ', false, DoctorJson::error_handler_t::replace) + '\n';
}

}  // namespace railyard
