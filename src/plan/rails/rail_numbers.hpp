#pragma once

#include <span>

#include "plan/job.hpp"

namespace railyard {

/// Sets PortWiring::rail_number. Rails are counted in PCI order, and machines with the same PCI addresses are counted
/// together, so a port that is down or missing on one of them does not shift the rest.
void number_rails(std::span<JobHost* const> hosts);

}  // namespace railyard
