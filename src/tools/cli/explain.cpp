#include <iostream>

#include "tools/cli/commands.hpp"
#include "tools/cli/job_options.hpp"
#include "tools/library/loaded_plan.hpp"

namespace railyard::cli {

void add_explain_command(CLI::App& app) {
  struct ExplainOptions {
    planner::Request request;
    int from = 0;
    int to = 0;
  };
  const auto options = std::make_shared<ExplainOptions>();
  CLI::App* const command =
      app.add_subcommand("explain", "Show one route, what was rejected, and what would change it");
  command->add_option("from", options->from, "The PE that sends")->required();
  command->add_option("to", options->to, "The PE that receives")->required();
  add_job_options(*command, options->request);
  command->callback([options] {
    const LoadedPlan loaded(options->request);
    log_warnings(loaded.plan, loaded.notes);
    std::cout << explain_route(loaded.plan, options->from, options->to) << std::flush;
    loaded.plan.route(options->from, options->to);  // Throws if there is no route, for the exit status.
  });
}

}  // namespace railyard::cli
