#pragma once

#include "bootstrap/bootstrap.hpp"
#include "tools/doctor/connectivity.hpp"

namespace railyard::doctor {

/// The probes between this machine and one other.
struct ProbeBatch {
  int peer;     ///< The other machine's first rank.
  bool writes;  ///< This machine is the probes' `from`; the other is only their target.
  std::vector<Probe> probes;
};

/// Collective. Fills in the outcomes of the probes in which this end writes. Returns within RAILYARD_TIMEOUT whatever
/// the network does.
void run_probes(Bootstrap& job, std::vector<ProbeBatch>& batches, const Settings& settings);

}  // namespace railyard::doctor
