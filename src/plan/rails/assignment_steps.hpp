#pragma once

#include <cmath>

#include "plan/rails/assignment.hpp"
#include "plan/rails/matching.hpp"

namespace railyard {

/// The input to both steps of assign_class(): assign_main_rails(), then form_rail_groups().
struct AssignmentProblem {
  const std::vector<RailConsumer>& consumers;
  const PortTable& table;
  std::vector<Tier> tiers;  ///< For each consumer, the nearest tier that has an eligible port.

  bool may_take(std::size_t consumer, std::size_t port) const {
    return consumers[consumer].mapped.empty() && consumers[consumer].locality[port].tier == tiers[consumer];
  }

  /// Recomputes `load` and `shares` from `rails`.
  void recount(Assignment& assignment) const;
};

/// An integer, so that bandwidths that differ only by rounding compare equal.
inline std::int64_t in_kb_per_s(double gbs) { return std::llround(gbs * 1e6); }

/// Gives one port to each consumer that RAILYARD_NIC_MAP does not name.
void assign_main_rails(const AssignmentProblem& problem, Assignment& assignment);

/// Adds the near ports that are still idle to the consumers' rails.
void form_rail_groups(const AssignmentProblem& problem, Assignment& assignment);

}  // namespace railyard
