#include <fmt/format.h>

#include <algorithm>

#include "tools/doctor/checks.hpp"

namespace railyard::doctor {
namespace {

struct CheckSpec {
  const char* name;
  void (*run)(const CheckContext&, Check&);
};

constexpr auto kChecks = std::to_array<CheckSpec>({
    {"devices", check_devices},
    {"ports", check_ports},
    {"rails", check_rails},
    {"pcie", check_pcie_links},
    {"gpu-links", check_gpu_links},
    {"gids", check_gids},
    {"mtu", check_mtus},
    {"gpudirect", check_gpudirect},
    {"doorbell", check_doorbell},
    {"acs", check_acs},
    {"iommu", check_iommu},
    {"locked-memory", check_locked_memory},
    {"numa-balancing", check_numa_balancing},
    {"cpu-binding", check_binding},
});

constexpr auto kCodes = std::to_array<std::string_view>({
    "no-rdma",
    "cannot-open",
    "no-provider",
    "port-down",
    "port-slow",
    "port-unusable",
    "setting-unmet",
    "nic-shared",
    "nic-across-sockets",
    "pcie-degraded",
    "nic-pcie-narrow",
    "gpu-pcie-narrow",
    "gid-missing",
    "gid-mismatch",
    "mtu-mismatch",
    "mtu-small",
    "no-gpudirect",
    "acs-on",
    "iommu-on",
    "locked-memory",
    "numa-balancing",
    "cpu-binding",
    "rail-unreachable",
    "cross-rail",
    "gpu-links-lost",
    "gdr-off",
    "gpu-lost",
    "link-domain-missing",
});

}  // namespace

std::string_view to_string(Status status) {
  constexpr auto kNames = std::to_array<std::string_view>({"skipped", "ok", "unknown", "problem"});
  return kNames.at(static_cast<std::size_t>(status));
}

void Check::add(Finding finding) {
  status = Status::problem;
  if (std::ranges::count(findings, finding.message, &Finding::message) == 0) findings.push_back(std::move(finding));
}

void Check::conclude(Status verdict, std::string text) {
  if (findings.empty()) status = verdict;
  summary = std::move(text);
}

std::vector<Diagnosis> diagnose(std::span<const Snapshot> machines, const Settings& settings) {
  BestLinkedGpus best;
  for (const Snapshot& each : machines) best.add(each.machine, each.machine.host);
  std::vector<Diagnosis> diagnoses;
  diagnoses.reserve(machines.size());
  for (const Snapshot& each : machines) {
    const CheckContext context(each.machine, each.condition, settings, best);
    Diagnosis& diagnosis = diagnoses.emplace_back(Diagnosis{each.machine.host});
    for (const auto& [name, run] : kChecks) run(context, diagnosis.checks.emplace_back(Check{name}));
  }
  return diagnoses;
}

void ignore(Diagnosis& diagnosis, const std::vector<std::string>& codes) {
  for (const std::string& code : codes) {
    for (Check& check : diagnosis.checks) {
      const bool dropped = std::erase_if(check.findings, [&](const Finding& found) { return found.code == code; }) > 0;
      if (dropped) check.conclude(Status::skipped, fmt::format("{} ({} is ignored)", check.summary, code));
    }
  }
}

std::span<const std::string_view> finding_codes() { return kCodes; }

}  // namespace railyard::doctor
