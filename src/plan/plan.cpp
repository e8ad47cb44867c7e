#include "plan/plan.hpp"

#include <algorithm>
#include <array>

#include "plan/cores.hpp"
#include "plan/job.hpp"

namespace railyard {
namespace {

std::size_t hardware_of(const JobPe& pe) { return pe.place.real_machine.value_or(pe.place.machine); }

CoreRequest core_request(const JobPe& pe) {
  const JobHost& host = *pe.host;
  CoreRequest request{.allowed = pe.place.cpus.empty() ? all_cpus(host.machine) : pe.place.cpus,
                      .numa = pe.consumer().numa};
  if (!pe.rails.empty()) request.nic_numa = host.port(pe.rails.front()).nic->numa;
  for (std::size_t gpu = 0; gpu < pe.gpu.value_or(0); ++gpu) {
    request.gpu_rank += static_cast<std::size_t>(host.gpus.consumers[gpu].numa == request.numa);
  }
  return request;
}

Cores cores_of(const Job& job, const JobPe& pe) {
  std::vector<CoreRequest> requests;
  std::size_t own = 0;
  for (const JobPe& other : job.pes) {
    if (&other == &pe) own = requests.size();
    if (hardware_of(other) == hardware_of(pe)) requests.push_back(core_request(other));
  }
  return divide_cores(pe.host->machine, requests)[own];
}

}  // namespace

std::string_view to_string(Via via) {
  constexpr std::array<std::string_view, 4> kNames{"self", "p2p", "verbs", "fabric"};
  return kNames.at(static_cast<std::size_t>(via));
}

int Plan::pe_count() const { return static_cast<int>(job_->pes.size()); }

PePlan Plan::pe(int pe) const {
  const JobPe& job_pe = job_->pe(pe);
  Cores cores = cores_of(*job_, job_pe);
  PePlan result{.pe = pe,
                .host = job_pe.host->machine.host,
                .gpu = job_pe.place.gpu,
                .numa = job_pe.consumer().numa,
                .cpus = std::move(cores.cpus),
                .proxy_cpus = std::move(cores.proxy_cpus),
                .machine = job_pe.place.machine};
  for (const std::size_t port : job_pe.rails) result.rails.push_back(describe_rail(job_pe, port, job_->settings));
  return result;
}

Rail Plan::rail(int pe, std::string_view nic, int port) const {
  const JobPe& job_pe = job_->pe(pe);
  return describe_rail(job_pe, job_pe.host->find_port(nic, port), job_->settings);
}

Plan plan(std::vector<Machine> machines, std::vector<PePlace> pes, const Settings& settings) {
  Plan result;
  result.job_ = std::make_shared<const Job>(std::move(machines), std::move(pes), settings);
  return result;
}

std::vector<PePlace> place_pes(const std::vector<Machine>& machines, std::optional<int> per_machine) {
  std::vector<PePlace> places;
  for (std::size_t machine = 0; machine < machines.size(); ++machine) {
    std::vector<BusId> gpus;
    for (const Gpu& gpu : machines[machine].gpus) gpus.push_back(gpu.bus);
    std::ranges::sort(gpus);
    const std::size_t count = per_machine ? *per_machine : gpus.size();
    for (std::size_t i = 0; i < count; ++i) {
      places.push_back({.machine = machine, .gpu = gpus.empty() ? std::nullopt : std::optional(gpus[i % gpus.size()])});
    }
  }
  return places;
}

std::vector<std::vector<Rail>> gpu_rails(const Machine& machine, const Settings& settings) {
  if (machine.gpus.empty()) return {};
  const Job job({machine}, place_pes({machine}), settings);
  return gpu_rails(job.hosts.front(), settings);
}

}  // namespace railyard
