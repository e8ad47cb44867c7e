#pragma once

#include <CLI/CLI.hpp>

namespace railyard::cli {

// Each adds one subcommand, whose callback does the work. A callback fails by throwing an Error, or by throwing
// CLI::RuntimeError(1) if it has already printed the reason.

void add_topo_command(CLI::App& app);
void add_plan_command(CLI::App& app);
void add_explain_command(CLI::App& app);
void add_diff_command(CLI::App& app);
void add_affinity_command(CLI::App& app);
void add_run_command(CLI::App& app);
void add_bench_command(CLI::App& app);
void add_status_command(CLI::App& app);
void add_trace_command(CLI::App& app);
void add_doctor_command(CLI::App& app);
void add_env_command(CLI::App& app);

/// `completion` and `manual`, which describe all the others.
void add_reference_commands(CLI::App& app);

}  // namespace railyard::cli
