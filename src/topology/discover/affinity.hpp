#pragma once

#include <railyard/affinity.hpp>
#include <vector>

#include "base/settings.hpp"
#include "topology/model/machine.hpp"

namespace railyard {

/// All that the affinity strings are made from.
struct Bindings {
  using Socket = std::vector<CpuSet>;  ///< The threads of each core.

  std::vector<Socket> sockets;  ///< In logical order.
  CpuSet available;             ///< What the process's cpuset allows.
  CpuSet inherited;             ///< Its binding when it started. This and the next are empty if unknown.
  CpuSet current;
};

/// `environment` holds the launcher's own record, if it keeps one.
Affinity describe_affinity(const Bindings& bindings, const Environment& environment, AffinityFormat format);

}  // namespace railyard
