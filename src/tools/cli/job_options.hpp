#pragma once

#include <CLI/CLI.hpp>
#include <railyard/planner.hpp>

#include "base/log.hpp"
#include "base/text.hpp"
#include "plan/job.hpp"

// What `plan` and `explain` have in common.
namespace railyard::cli {

inline void add_job_options(CLI::App& command, planner::Request& request) {
  command
      .add_option("-i,--input", request.inputs,
                  "A snapshot, NCCL or hwloc XML, or an smi tool's matrix (default: this machine)")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command.add_option("--nodes", request.nodes, "Plan for this many copies of the one machine");
  command.add_option("--pes", request.pes, "The PEs on each machine (default: one for each GPU)");
}

inline void log_warnings(const Plan& plan, const std::vector<Warning>& warnings) {
  set_log_level(plan.job().settings.log_level);
  for (const Warning& warning : warnings)
    log(LogLevel::warning, printable(warning.message) + " [" + warning.code + "]");
}

}  // namespace railyard::cli
