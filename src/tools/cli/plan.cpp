#include <iostream>

#include "tools/cli/commands.hpp"
#include "tools/cli/job_options.hpp"
#include "tools/library/loaded_plan.hpp"

namespace railyard::cli {
namespace {

struct PlanOptions {
  planner::Request request;
  std::optional<int> pe;
  std::string format = "text";
  std::optional<std::string> library;
};

void show_plan(const PlanOptions& options) {
  const auto library = options.library ? std::optional(parse_library(*options.library)) : std::nullopt;
  const LoadedPlan loaded(options.request);
  if (options.format == "paths") {
    log_warnings(loaded.plan, loaded.notes);
    std::cout << path_dump(loaded.plan, options.pe);
    return;
  }
  // An export lists no routes, so it works for large jobs too. There it checks only the first PE for warnings.
  const bool sample = library && !options.pe && loaded.plan.pe_count() > kMostPesToList;
  std::vector<Warning> warnings = loaded.warnings(sample ? 0 : options.pe);
  if (options.format == "json") return write_plan_json(std::cout, loaded.plan, options.pe, warnings);
  if (library) {
    const Export made = export_settings(loaded.plan, *library, options.pe);
    warnings.insert(warnings.end(), made.warnings.begin(), made.warnings.end());
    std::cout << made.script;
  } else {
    std::cout << plan_text(loaded.plan, options.pe);
  }
  std::cout.flush();
  log_warnings(loaded.plan, warnings);
}

}  // namespace

void add_plan_command(CLI::App& app) {
  const auto options = std::make_shared<PlanOptions>();
  CLI::App* const command = app.add_subcommand("plan", "Show the NIC, GID and transport that each PE gets, and why");
  command->footer("It obeys the RAILYARD_* settings as a job does; `railyard env` lists them.");
  add_job_options(*command, options->request);
  command->add_option("--pe", options->pe, "Keep to one PE and the routes from it");
  CLI::Option* const format = command->add_option("-f,--format", options->format, "What to print")
                                  ->transform(CLI::IsMember({"text", "json", "paths"}, CLI::ignore_case))
                                  ->capture_default_str();
  command->add_option("--export", options->library, "Print the settings that give another library this plan")
      ->type_name("LIBRARY:{nccl,rccl,rocshmem,nvshmem}")
      ->excludes(format);
  command->callback([options] { show_plan(*options); });
}

}  // namespace railyard::cli
