#pragma once

#include <cmath>

#include "plan/rails/assignment.hpp"
#include "plan/rails/matching.hpp"

namespace railyard {

/// What the two steps of one speed class's assignment share.
struct Problem {
  const std::vector<Client>& clients;
  const PortTable& table;
  std::vector<Tier> tiers;  ///< Each client's nearest.

  bool may_take(std::size_t client, std::size_t port) const {
    return clients[client].mapped.empty() && clients[client].reach[port].tier == tiers[client];
  }

  /// Works out `users` and `shares` from `rails`.
  void recount(Assignment& assignment) const;
};

/// In kB/s, so that bandwidths that differ by rounding alone are equal.
inline std::int64_t whole(double gbs) { return std::llround(gbs * 1e6); }

/// Gives one port to each client that the user has not mapped.
void assign_main_rails(const Problem& problem, Assignment& assignment);

/// Hands out the near ports that are still idle.
void form_rail_groups(const Problem& problem, Assignment& assignment);

}  // namespace railyard
