#pragma once

#include <vector>

#include "plan/rails/consumer.hpp"

namespace railyard {

/// The rails of all of a machine's clients. Ports are named by their places in the PortTable.
struct Assignment {
  std::vector<std::vector<std::size_t>> rails;  ///< Of each client, the main one first.
  std::vector<int> load;                        ///< Of each port.
  std::vector<double> shares;                   ///< The GB/s that each user of a port gets.
  double slowest_gbs = 0;                       ///< Slower ports were left out.

  double bandwidth(std::size_t consumer) const;
  bool is_eligible(const NetPort& port) const { return !port.unusable && port.gbs >= slowest_gbs; }
};

/// A gain under a quarter is a tie.
inline bool is_clear_gain(double more, double less) { return more * (1 + 1e-9) >= 1.25 * less; }

/// Solves once for each speed class, and keeps the best.
Assignment assign_rails(const std::vector<RailConsumer>& consumers, const PortTable& table);

/// Solves with the ports of at least `slowest_gbs`.
Assignment assign_class(const std::vector<RailConsumer>& consumers, const PortTable& table, double slowest_gbs);

}  // namespace railyard
