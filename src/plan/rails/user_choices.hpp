#pragma once

#include "plan/job.hpp"

// A setting that cannot be honoured is a usage error, never ignored.
namespace railyard {

/// Fills Client::mapped from RAILYARD_NIC_MAP, which outranks RAILYARD_NICS.
void apply_nic_map(Job& job);

void check_nic_filter(const Job& job);

/// A message for each exclusion that matches no port. It is no error, since one setting may serve unlike clusters.
std::vector<std::string> unmatched_exclusions(const Job& job);

void check_gid_index(const Job& job);

}  // namespace railyard
