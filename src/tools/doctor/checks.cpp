#include "tools/doctor/checks.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "plan/advice/lost_links.hpp"
#include "plan/routes/gids.hpp"

namespace railyard::doctor {
namespace {

// Without GPUs, each NUMA node gets a PE, so that every NIC has a PE near it. Other containers' GPUs get none.
Plan plan_alone(const Machine& machine, const Settings& settings) {
  const std::vector<Machine> machines{machine};
  const int pes = machine.gpus.empty() ? std::max<int>(2, machine.numa.size()) : machine.gpus.size();
  std::vector<PePlace> places = place_pes(machines, pes);
  std::erase_if(places, [&](const PePlace& place) {
    return place.gpu && is_hidden_by_driver(*find_gpu(machine, *place.gpu), machine);
  });
  return railyard::plan(machines, std::move(places), settings);
}

}  // namespace

CheckContext::CheckContext(const Machine& source, const Condition& source_condition, const Settings& settings,
                           const BestLinkedGpus& best)
    : condition(source_condition) {
  try {
    plan_ = plan_alone(source, settings);
  } catch (const Error& error) {
    // A broken port may be why the setting failed. Plan again without it, so that the other checks can find out.
    unmet_setting = error.what();
    Settings relaxed = settings;
    relaxed.nics.included.clear();
    relaxed.nic_map.clear();
    relaxed.gid_index.reset();
    plan_ = plan_alone(source, relaxed);
  }
  gpu_warnings_ = gpu_warnings(job(), host(), best);
  std::set<const NetPort*> used;
  std::set<const NetPort*> faulty;
  std::set<std::string> said;
  for (const JobPe& pe : job().pes) {
    for (const std::size_t rail : pe.rails) used.insert(&host().port(rail));
    for (PortWarning& warning : port_warnings(pe, job().settings)) {
      if (warning.code == "port-unusable") faulty.insert(warning.port);
      if (said.insert(warning.text).second) warnings.push_back(std::move(warning));
    }
  }
  for (const NetPort& port : host().table.ports) {
    if (used.empty() && port.unusable && is_fault(*port.unusable) && !leaves_out(port)) faulty.insert(&port);
  }
  rails.assign(used.begin(), used.end());
  faulty_ports.assign(faulty.begin(), faulty.end());
}

bool CheckContext::leaves_out(const NetPort& port) const {
  const Transports& allowed = settings().transports;
  return !(port.nic->api == NicApi::verbs ? allowed.verbs : allowed.fabric) ||
         !settings().nics.passes(port.nic->name, port.port->number);
}

void CheckContext::add_gpu_findings(std::string_view code, Check& check) const {
  for (const GpuWarning& warning : gpu_warnings_) {
    if (warning.code == code) check.add({std::string(code), warning.text, warning.remedy});
  }
}

std::string interface_of(const NetPort& port) {
  const Gid* gid = best_gid(*port.port);
  return gid != nullptr && !gid->netdev.empty() ? shell_word(gid->netdev) : "INTERFACE";
}

}  // namespace railyard::doctor
