#pragma once

#include "plan/job.hpp"

// A setting that cannot be honoured is a usage error, never ignored.
namespace railyard {

/// Fills Client::mapped from RAILYARD_NIC_MAP, which outranks RAILYARD_NICS.
void apply_nic_map(Job& job);

void check_nic_filter(const Job& job);
void check_gid_index(const Job& job);

}  // namespace railyard
