#include "tools/library/loaded_plan.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/setting_help.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "topology/discover/discover.hpp"
#include "topology/formats/machine_file.hpp"

namespace railyard {
namespace {

constexpr int kPesWithoutGpus = 2;

Settings read_settings(const planner::Request& request, std::vector<Warning>& notes) {
  const Environment environment =
      request.settings ? Environment(request.settings->begin(), request.settings->end()) : process_environment();
  for (const std::string& warning : unknown_setting_warnings(environment)) {
    notes.push_back({"unknown-setting", warning});
  }
  return parse_settings(environment);
}

void check_counts(const planner::Request& request) {
  if (request.nodes && (*request.nodes < 1 || *request.nodes > kMostMachines)) {
    fail(ErrorKind::usage, "the number of nodes is {}, but must be from 1 to {}", *request.nodes, kMostMachines);
  }
  if (request.pes && (*request.pes < 1 || *request.pes > kMostPesPerMachine)) {
    fail(ErrorKind::usage, "the number of PEs on a machine is {}, but must be from 1 to {}", *request.pes,
         kMostPesPerMachine);
  }
}

/// Each dump is a rack of its own, even if it is given twice or its hosts are numbered like another's.
std::vector<Machine> read_inputs(const std::vector<std::string>& paths) {
  std::vector<Machine> machines;
  std::map<std::string, std::size_t> first_input;
  for (std::size_t input = 0; input < paths.size(); ++input) {
    std::vector<Machine> hosts = read_every_machine_file(paths[input]);
    for (Machine& host : hosts) {
      for (Gpu& gpu : host.gpus) {
        if (hosts.size() == 1 || gpu.link_domain.empty()) continue;
        if (first_input.emplace(gpu.link_domain, input).first->second != input)
          gpu.link_domain += fmt::format("-{}", input);
      }
      machines.push_back(std::move(host));
    }
  }
  return machines;
}

std::vector<Machine> read_machines(const planner::Request& request, const Settings& settings,
                                   std::vector<Warning>& notes) {
  std::vector<Machine> machines = read_inputs(request.inputs);
  if (request.inputs.empty()) machines.push_back(discover(settings));
  if (request.nodes && machines.size() > 1 && std::ssize(machines) != *request.nodes) {
    fail(ErrorKind::usage,
         "--nodes copies one machine, but the input holds {}; leave it out, or copy the first, which `railyard topo "
         "--input FILE --format json` saves",
         machines.size());
  }
  if (!request.inputs.empty() && !settings.topo_file.empty()) {
    notes.push_back({"input", "RAILYARD_TOPO_FILE is laid over the live machine only, not over an input file"});
  }
  for (Machine& machine : machines) {
    for (const std::string& text : std::exchange(machine.warnings, {})) {
      notes.push_back({"input", fmt::format("{}: {}", machine.host, text)});
    }
  }
  return machines;
}

std::optional<int> pes_per_machine(const planner::Request& request, const std::vector<Machine>& machines,
                                   std::vector<Warning>& notes) {
  if (request.pes) return request.pes;
  if (std::ranges::all_of(machines, [](const Machine& machine) { return machine.gpus.empty(); })) {
    if (request.inputs.empty()) return kPesWithoutGpus;
    fail(ErrorKind::usage,
         "{} lists no GPU, so it has no PEs. Give --pes N to plan for PEs with no GPU; or, if the file only places "
         "the devices of a VM, set RAILYARD_TOPO_FILE to it on that VM",
         request.inputs.front());
  }
  for (const Machine& machine : machines) {
    if (machine.gpus.empty()) notes.push_back({"input", machine.host + " has no GPU, so it gets no PE"});
  }
  return std::nullopt;
}

Plan make_plan(const planner::Request& request, std::vector<Warning>& notes) {
  check_counts(request);
  const Settings settings = read_settings(request, notes);
  std::vector<Machine> machines = read_machines(request, settings, notes);
  const std::optional<int> each = pes_per_machine(request, machines, notes);
  if (request.nodes && machines.size() == 1) {
    const std::size_t pes = each.value_or(static_cast<int>(machines[0].gpus.size())) * std::size_t(*request.nodes);
    if (pes > kMostPes) fail(ErrorKind::usage, "the job has {} PEs, and the limit is {}", pes, kMostPes);
    machines.resize(*request.nodes, Machine(machines[0]));
  }
  std::vector<PePlace> places = place_pes(machines, each);
  if (request.inputs.empty()) {
    const CpuSet allowed = allowed_cpus();
    for (PePlace& place : places) place.cpus = allowed;
  }
  return plan(std::move(machines), std::move(places), settings);
}

}  // namespace

LoadedPlan::LoadedPlan(const planner::Request& request) : plan(make_plan(request, notes)) {}

std::vector<Warning> LoadedPlan::warnings(std::optional<int> pe) const {
  if (!pe && plan.pe_count() > kMostPesToList) {
    fail(ErrorKind::usage, "the job has {} PEs, and all routes are listed for {} at most; name one PE with --pe",
         plan.pe_count(), kMostPesToList);
  }
  std::vector<Warning> all = notes;
  std::ranges::move(plan.warnings(pe), std::back_inserter(all));
  return all;
}

Library parse_library(std::string_view name) {
  const std::string word = lowercase(trim(name));
  if (word == "nccl" || word == "rccl") return Library::nccl;
  if (word == "rocshmem") return Library::rocshmem;
  if (word == "nvshmem") return Library::nvshmem;
  fail(ErrorKind::usage, "settings can be exported for nccl, rccl, rocshmem or nvshmem, not for \"{}\"", name);
}

}  // namespace railyard
