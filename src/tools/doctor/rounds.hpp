#pragma once

#include "bootstrap/bootstrap.hpp"
#include "tools/doctor/reach.hpp"

namespace railyard::doctor {

/// All that `railyard doctor` prints.
struct Report {
  std::vector<Diagnosis> machines;
  std::vector<Crossing> crossings;
  Diagnosis between;  ///< What holds of no one machine.

  std::size_t finding_count() const;
};

/// Collective: examines each machine of the job, and tries the rails between them. Only PE 0 gets the report.
Report make_rounds(Bootstrap& job, const Settings& settings);

}  // namespace railyard::doctor
