#pragma once

#include "plan/job.hpp"
#include "plan/paths/access.hpp"

namespace railyard {

/// Whether two PEs map each other's heaps.
Verdict judge_mapping(const Seat& a, const Seat& b, const Settings& settings);

/// The physical path between two PEs of one machine.
Path local_path(const Seat& a, const Seat& b);

}  // namespace railyard
