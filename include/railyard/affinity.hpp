#pragma once

#include <railyard/error.hpp>
#include <string>

namespace railyard {

enum class AffinityFormat {
  resource,  ///< As in "socket 0[core 1[hwt 0-1]]".
  layout,    ///< As in "[../BB][../..]": brackets for each socket, "/" between cores, "B" for a bound thread.
};

/// Each is "Not supported" where the machine's topology cannot be read.
struct Affinity {
  std::string launcher;  ///< What the launcher bound this process to.
  std::string current;   ///< What its threads together are bound to now.
  std::string exists;    ///< The whole host, with the CPUs that this process may not use.
};

/// Needs no init. Throws a usage error for an unknown format.
RAILYARD_API Affinity affinity(AffinityFormat format = AffinityFormat::resource);

}  // namespace railyard
