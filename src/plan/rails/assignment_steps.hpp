#pragma once

#include <cmath>

#include "plan/rails/assignment.hpp"
#include "plan/rails/matching.hpp"

namespace railyard {

/// What the two steps of one speed class's assignment share.
struct AssignmentProblem {
  const std::vector<RailConsumer>& consumers;
  const PortTable& table;
  std::vector<Tier> tiers;  ///< Each client's nearest.

  bool may_take(std::size_t consumer, std::size_t port) const {
    return consumers[consumer].mapped.empty() && consumers[consumer].locality[port].tier == tiers[consumer];
  }

  /// Works out `users` and `shares` from `rails`.
  void recount(Assignment& assignment) const;
};

/// In kB/s, so that bandwidths that differ by rounding alone are equal.
inline std::int64_t in_kb_per_s(double gbs) { return std::llround(gbs * 1e6); }

/// Gives one port to each client that the user has not mapped.
void assign_main_rails(const AssignmentProblem& problem, Assignment& assignment);

/// Hands out the near ports that are still idle.
void form_rail_groups(const AssignmentProblem& problem, Assignment& assignment);

}  // namespace railyard
