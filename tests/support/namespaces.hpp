#pragma once

#include "support/process.hpp"

namespace railyard::test {

/// Empty if this machine lets a test make network namespaces. Otherwise the test is skipped with this text.
const std::string& why_no_namespaces();

/// Runs a bash script beside two pretended machines. tests/support/two-machines says what it may call.
Command on_two_machines(const std::string& script, const Command& arguments = {});

/// A job whose first half of PEs is on one of those machines, started with the variables that "torchrun" or "srun"
/// would set. Its status is 1 if any PE fails. Unlike `railyard run`, it leaves the others to end by themselves.
inline Command between_namespaces(int pes, const Command& program, const std::string& launcher = "torchrun") {
  return on_two_machines("launch " + launcher + " " + std::to_string(pes) + " \"$@\"", program);
}

}  // namespace railyard::test
