#pragma once

#include "bootstrap/bootstrap.hpp"
#include "tools/doctor/connectivity.hpp"

namespace railyard::doctor {

/// All that `railyard doctor` prints.
struct Report {
  std::vector<Diagnosis> machines;
  std::vector<MachinePair> machine_pairs;
  Diagnosis between;  ///< What holds of no one machine.

  std::size_t finding_count() const;
};

/// Collective: examines each machine of the job, and tries the rails between them. Only PE 0 gets the report.
Report check_job(Bootstrap& job, const Settings& settings);

}  // namespace railyard::doctor
