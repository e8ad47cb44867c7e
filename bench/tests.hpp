#pragma once

#include "runner.hpp"

// The tests that docs/bench.md describes. Each is collective, and adds to the runner's report.
namespace railyard::bench {

void test_point(Runner& runner);
void test_tail(Runner& runner);
void test_traffic(Runner& runner);
void test_collectives(Runner& runner);
void test_experts(Runner& runner);
void test_pairs(Runner& runner);

}  // namespace railyard::bench
