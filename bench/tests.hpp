#pragma once

#include "session.hpp"

// The tests that docs/bench.md describes. Each is collective, and adds to the session's report.
namespace railyard::bench {

void test_point(Session& session);
void test_tail(Session& session);
void test_traffic(Session& session);
void test_collectives(Session& session);
void test_experts(Session& session);
void test_pairs(Session& session);

}  // namespace railyard::bench
