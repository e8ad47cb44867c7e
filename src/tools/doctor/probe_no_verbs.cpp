#include "tools/doctor/probe.hpp"

namespace railyard::doctor {

// Without verbs no port opens, so there is nothing to probe.
void run_probes(Bootstrap& /*job*/, std::vector<ProbeBatch>& /*work*/, const Settings& /*settings*/) {}

}  // namespace railyard::doctor
