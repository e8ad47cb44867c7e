#pragma once

#include "bootstrap/bootstrap.hpp"
#include "tools/doctor/connectivity.hpp"

namespace railyard::doctor {

/// This machine's share of the trials with one other.
struct ProbeBatch {
  int peer;     ///< The rank that stands for the other machine.
  bool writes;  ///< This end is the trials' `from`.
  std::vector<Probe> probes;
};

/// Collective. Fills in the outcomes where this end writes, within RAILYARD_TIMEOUT whatever the fabric does.
void run_probes(Bootstrap& job, std::vector<ProbeBatch>& batches, const Settings& settings);

}  // namespace railyard::doctor
