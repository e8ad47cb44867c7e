#pragma once

#include "plan/advice/gpu_warnings.hpp"
#include "plan/advice/warnings.hpp"
#include "plan/job.hpp"
#include "tools/doctor/diagnosis.hpp"

namespace railyard::doctor {

/// What every check of one machine looks at: the machine, its condition, and the plan of a job that uses all of it.
class CheckContext {
 public:
  CheckContext(const Machine& source, const Condition& source_condition, const Settings& settings,
               const BestLinkedGpus& best);

  const Plan& plan() const { return plan_; }
  const Job& job() const { return plan_.job(); }
  const JobHost& host() const { return job().hosts.front(); }
  const Machine& machine() const { return host().machine; }
  const Settings& settings() const { return job().settings; }

  /// Whether the settings exclude this port, so that its faults do not matter.
  bool leaves_out(const NetPort& port) const;

  /// Makes a finding of each of the planner's warnings about GPUs that has this code.
  void add_gpu_findings(std::string_view code, Check& check) const;

  const Condition& condition;
  std::string unmet_setting;                 ///< The error, if the settings for ports and GIDs had to be dropped.
  std::vector<const NetPort*> rails;         ///< Of all PEs, in PCI order.
  std::vector<PortWarning> warnings;         ///< The planner's.
  std::vector<const NetPort*> faulty_ports;  ///< Ports that would be rails if they worked.

 private:
  std::vector<GpuWarning> gpu_warnings_;
  Plan plan_;
};

/// A RoCE port whose GIDs are missing or link-local.
bool lacks_address(const NetPort& port);

/// The RoCE port's network interface, quoted for a shell; a placeholder if it is unknown.
std::string interface_of(const NetPort& port);

// Each fills in one check.
void check_devices(const CheckContext& context, Check& check);
void check_ports(const CheckContext& context, Check& check);
void check_rails(const CheckContext& context, Check& check);
void check_pcie_links(const CheckContext& context, Check& check);
void check_gpu_links(const CheckContext& context, Check& check);
void check_gids(const CheckContext& context, Check& check);
void check_mtus(const CheckContext& context, Check& check);
void check_gpudirect(const CheckContext& context, Check& check);
void check_doorbell(const CheckContext& context, Check& check);
void check_acs(const CheckContext& context, Check& check);
void check_iommu(const CheckContext& context, Check& check);
void check_locked_memory(const CheckContext& context, Check& check);
void check_numa_balancing(const CheckContext& context, Check& check);
void check_binding(const CheckContext& context, Check& check);

constexpr const char* kNotRecorded = "not recorded, or not readable";

}  // namespace railyard::doctor
