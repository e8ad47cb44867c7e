#pragma once

#include "plan/job.hpp"

// Healthy machines list ports that carry nothing: ports with no cable, and other pods' virtual functions.
namespace railyard {

/// The unusable ports that would be this PE's rails if they worked. The PE must have a rail.
std::vector<std::size_t> missed_ports(const JobPe& pe);

/// For each port, whether SR-IOV splits its chip, so that it may be another container's.
std::vector<bool> sriov_ports(const PortTable& table);

}  // namespace railyard
