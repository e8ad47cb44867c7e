#pragma once

#include "plan/job.hpp"
#include "plan/paths/access.hpp"

namespace railyard {

/// Whether two PEs map each other's heaps.
Verdict judge_mapping(const JobPe& a, const JobPe& b, const Settings& settings);

/// The physical path between two PEs of one machine.
Path local_path(const JobPe& a, const JobPe& b);

}  // namespace railyard
