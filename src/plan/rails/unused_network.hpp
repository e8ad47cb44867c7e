#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/job.hpp"

// What it cost a machine that the job's fabric has to join the others too.
namespace railyard {

/// The ports of a fabric that would give the machine clearly more than the job's does. Empty if there is none.
std::vector<const NetPort*> faster_unused_ports(const JobHost& host);

/// The job's other machines that none of these ports of `host` can reach, as in "a, b". Empty if they reach all.
std::string unreachable_machines(const Job& job, const JobHost& host, std::span<const NetPort* const> ports);

}  // namespace railyard
