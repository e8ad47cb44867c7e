#pragma once

#include <span>

#include "plan/rails/ports.hpp"

namespace railyard {

/// Picks the job's network, a set of ports that reach each other: of those that join the most machines, the one with
/// the most bandwidth. Marks all other ports unusable. Machines that it does not join choose again among themselves.
void choose_network(std::span<PortTable* const> machines, const Settings& settings);

}  // namespace railyard
