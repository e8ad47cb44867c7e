#pragma once

#include <vector>

#include "plan/rails/consumer.hpp"

namespace railyard {

/// The rails of a set of consumers. A port is an index into PortTable::ports.
struct Assignment {
  std::vector<std::vector<std::size_t>> rails;  ///< Of each consumer, the main rail first.
  std::vector<int> load;                        ///< How many consumers use each port.
  std::vector<double> shares;                   ///< For each port, the GB/s that each of its consumers gets.
  double slowest_gbs = 0;                       ///< Slower ports were left out.

  double bandwidth(std::size_t consumer) const;
  bool is_eligible(const NetPort& port) const { return !port.unusable && port.gbs >= slowest_gbs; }
};

/// Small differences in bandwidth count as ties, so that locality decides.
inline bool is_clear_gain(double more, double less) { return more * (1 + 1e-9) >= 1.25 * less; }

/// Runs assign_class() once for each class of port speed, and keeps the best result.
Assignment assign_rails(const std::vector<RailConsumer>& consumers, const PortTable& table);

/// Assigns rails using only the ports of at least `slowest_gbs`.
Assignment assign_class(const std::vector<RailConsumer>& consumers, const PortTable& table, double slowest_gbs);

}  // namespace railyard
