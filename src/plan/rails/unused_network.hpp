#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/job.hpp"

// Explains why a machine's faster network goes unused: the job's network must reach the other machines too.
namespace railyard {

/// The ports of an unused network that has clearly more bandwidth than the job's. Empty if there is none.
std::vector<const NetPort*> faster_unused_ports(const JobHost& host);

/// The job's other machines that none of these ports of `host` can reach, as in "a, b". Empty if they reach all.
std::string unreachable_machines(const Job& job, const JobHost& host, std::span<const NetPort* const> ports);

}  // namespace railyard
