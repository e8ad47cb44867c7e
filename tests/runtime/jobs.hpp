#pragma once

#include <gmock/gmock.h>

#include "support/job.hpp"

namespace railyard::test {

inline Command pe_tests(const std::string& filter) {
  return {build_path("tests/runtime_pe_cpu"), "--gtest_color=no", "--gtest_filter=" + filter};
}

inline Command all_pe_tests() { return pe_tests("*"); }
inline Command openshmem_tests() { return {build_path("tests/openshmem_pe"), "--gtest_color=no"}; }
inline Command rocshmem_tests() { return {build_path("tests/rocshmem_pe"), "--gtest_color=no"}; }
inline Command scenario(const std::string& name) { return {build_path("tests/runtime_scenario_cpu"), name}; }

/// `fault` is empty, or a seed and a shell command.
inline Command traffic(int rounds, std::size_t bytes, const Command& fault = {}) {
  Command command{build_path("tests/runtime_traffic_pe"), std::to_string(rounds), std::to_string(bytes)};
  command.insert(command.end(), fault.begin(), fault.end());
  return command;
}

inline void expect_right(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, testing::AllOf(testing::HasSubstr("PE 0 is right"), testing::HasSubstr("PE 1 is right")));
}

/// job(command) runs one of them.
void expect_right_examples(auto job) {
  for (const std::string name : {"ring", "ping_pong", "jacobi", "moe"}) {
    const Outcome outcome = job({build_path("examples/" + name)});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, testing::HasSubstr(", 0 wrong"));
  }
}

inline void expect_named_failure(const Outcome& outcome, const std::string& cause) {
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, testing::AllOf(testing::ContainsRegex("caught: PE 0: [^\n]*" + cause),
                                          testing::ContainsRegex("caught: PE 1: [^\n]*" + cause),
                                          testing::Not(testing::HasSubstr("WRONG RESULT"))));
}

inline void expect_pass(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, testing::ContainsRegex(R"(\[  PASSED  \] [1-9])"));
}

}  // namespace railyard::test
