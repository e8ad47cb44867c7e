#pragma once

#include <span>

#include "plan/rails/ports.hpp"

namespace railyard {

/// Picks the job's fabric: of those that join the most machines, the one with the most bandwidth. Marks the other
/// ports as unfit. Machines that it leaves out pick again among themselves.
void choose_network(std::span<PortTable* const> machines, const Settings& settings);

}  // namespace railyard
