#pragma once

#include "plan/job.hpp"
#include "plan/paths/access.hpp"

namespace railyard {

/// Whether two PEs map each other's heaps.
Verdict judge_mapping(const JobPe& a, const JobPe& b, const Settings& settings);

/// The physical path between two PEs of one machine, or of one link domain.
Path p2p_path(const JobPe& a, const JobPe& b);

}  // namespace railyard
