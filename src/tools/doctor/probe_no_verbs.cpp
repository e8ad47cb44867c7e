#include "tools/doctor/probe.hpp"

namespace railyard::doctor {

// Without verbs no port opens, so there are no trials.
void probe(Bootstrap& /*job*/, std::vector<ProbeWork>& /*work*/, const Settings& /*settings*/) {}

}  // namespace railyard::doctor
