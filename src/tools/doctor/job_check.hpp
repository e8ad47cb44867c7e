#pragma once

#include "bootstrap/bootstrap.hpp"
#include "tools/doctor/connectivity.hpp"

namespace railyard::doctor {

/// All that `railyard doctor` prints.
struct Report {
  std::vector<Diagnosis> machines;
  std::vector<MachinePair> machine_pairs;
  Diagnosis between;  ///< The checks between machines.

  std::size_t finding_count() const;
};

/// Collective: checks each machine of the job, and probes the rails between them. Only PE 0 gets the report.
Report check_job(Bootstrap& job, const Settings& settings);

}  // namespace railyard::doctor
