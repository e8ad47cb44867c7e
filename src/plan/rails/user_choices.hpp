#pragma once

#include "plan/job.hpp"

// A setting that cannot be honoured is a usage error, never ignored.
namespace railyard {

/// For each machine, the PePlace::nics that all its PEs share, if they have one.
std::vector<std::optional<NicFilter>> filters_of_machines(std::size_t machines, const std::vector<PePlace>& places);

/// Checks a PE's own filter. Unless that is its whole machine's, it confines the PE to the nearest ports that pass.
void apply_own_filter(Job& job, JobPe& pe, bool is_machines);

/// Fills RailConsumer::mapped from RAILYARD_NIC_MAP, which outranks RAILYARD_NICS.
void apply_nic_map(Job& job);

void check_nic_filter(const Job& job);

/// A warning for each ^name in RAILYARD_NICS that matches no port. It is not an error, because one setting may be used
/// on different clusters.
std::vector<std::string> unmatched_exclusions(const Job& job);

void check_gid_index(const Job& job);

}  // namespace railyard
