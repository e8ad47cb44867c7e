#pragma once

#include "bootstrap/bootstrap.hpp"
#include "tools/doctor/reach.hpp"

namespace railyard::doctor {

/// This machine's share of the trials with one other.
struct ProbeWork {
  int peer;     ///< The rank that stands for the other machine.
  bool writes;  ///< This end is the trials' `from`.
  std::vector<Trial> trials;
};

/// Collective. Fills in the outcomes where this end writes, within RAILYARD_TIMEOUT whatever the fabric does.
void probe(Bootstrap& job, std::vector<ProbeWork>& work, const Settings& settings);

}  // namespace railyard::doctor
