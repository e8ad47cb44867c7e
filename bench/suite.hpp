#pragma once

#include "report/bench_report.hpp"

namespace railyard::bench {

/// Collective, on two PEs. The figures are those of the caller, and only PE 0's mean anything.
BenchReport run_suite(bool full);

}  // namespace railyard::bench
