#pragma once

#include "runtime/jobs.hpp"

namespace railyard::test {

/// Runs a command under scripts/nic-sim. `options` start with the family.
inline Outcome run_on_nics(const Command& options, const Command& program, Variables variables = {}) {
  Command command{source_path("scripts/nic-sim")};
  command.insert(command.end(), options.begin(), options.end());
  command.emplace_back("--");
  command.insert(command.end(), program.begin(), program.end());
  variables["NIC_SIM_LIBRARY"] = build_path("tests/libnic_sim.so");
  return run(command, variables);
}

/// Empty if that family can be simulated here.
inline std::string why_not_simulated(const Command& options) {
  const Outcome trial = run_on_nics(options, {"true"});
  EXPECT_TRUE(trial.status == 0 || !RAILYARD_TESTS_NEED_CONDA) << trial;
  return trial.status == 0 ? "" : trial.err;
}

/// Jobs on four simulated mlx5 NICs, where NIC i is mlx5_<i> and its GID 3 is 192.0.2.<i+1>.
class FourNics : public testing::Test {
 protected:
  /// A shell command that sets the ports of those NICs.
  static std::string set_ports(const std::string& nics, const std::string& state) {
    return "for n in " + nics + "; do '" + source_path("scripts/nic-sim") + "' port $n " + state + "; done";
  }

  Outcome launch(const Command& command) const { return run_on_nics(options_, command, variables_); }
  Outcome job(const Command& program) const { return launch(under_run(2, program)); }

  Command options_ = {"mlx5", "--nics", "4", "--reorder", "1"};

  /// Two rails, which cross the wire.
  Variables variables_ = {{"RAILYARD_TRANSPORTS", "verbs"}, {"RAILYARD_NIC_MAP", "0=mlx5_0+mlx5_1,1=mlx5_2+mlx5_3"}};
};

}  // namespace railyard::test
