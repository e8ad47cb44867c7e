#pragma once

#include "plan/job.hpp"

// A setting that cannot be honoured is a usage error, never ignored.
namespace railyard {

/// Fills RailConsumer::mapped from RAILYARD_NIC_MAP, which outranks RAILYARD_NICS.
void apply_nic_map(Job& job);

void check_nic_filter(const Job& job);

/// A warning for each ^name in RAILYARD_NICS that matches no port. It is not an error, because one setting may be used
/// on different clusters.
std::vector<std::string> unmatched_exclusions(const Job& job);

void check_gid_index(const Job& job);

}  // namespace railyard
