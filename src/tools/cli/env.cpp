#include <iostream>

#include "base/fallbacks.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/machine_input.hpp"
#include "tools/report/reference/settings_report.hpp"

namespace railyard::cli {

void add_env_command(CLI::App& app) {
  const auto format = std::make_shared<std::string>("text");
  CLI::App* const command = app.add_subcommand("env", "Show each setting, its value and where that came from");
  command->add_option("-f,--format", *format, "What to print; json and markdown say what each setting means")
      ->transform(CLI::IsMember({"text", "json", "markdown"}, CLI::ignore_case))
      ->capture_default_str();
  command->callback([format] {
    const Environment environment = process_environment();
    if (*format == "markdown") {
      std::cout << settings_as_markdown();
      return;
    }
    std::cout << (*format == "json" ? settings_as_json(environment) : settings_as_text(environment)) << std::flush;
    warn_of_unknown_settings(environment);
    // Last, so that a bad value is listed before it is refused.
    parse_settings(environment);
    with_fallbacks(environment, rocshmem_fallbacks(environment));
    with_fallbacks(environment, nvshmem_fallbacks(environment));
    with_fallbacks(environment, openshmem_fallbacks(environment));
  });
}

}  // namespace railyard::cli
