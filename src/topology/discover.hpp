#pragma once

#include "base/settings.hpp"
#include "topology/machine.hpp"

namespace railyard {

/// The live machine, with RAILYARD_TOPO_FILE laid over it.
Machine discover(const Settings& settings);

}  // namespace railyard
