#include <iostream>
#include <railyard/affinity.hpp>

#include "tools/cli/commands.hpp"

namespace railyard::cli {

void add_affinity_command(CLI::App& app) {
  const auto format = std::make_shared<std::string>("resource");
  CLI::App* const command = app.add_subcommand("affinity", "Show which CPUs this process is bound to");
  command->add_option("-f,--format", *format, "Name each core, or draw all of them")
      ->transform(CLI::IsMember({"resource", "layout"}, CLI::ignore_case))
      ->capture_default_str();
  command->callback([format] {
    const Affinity found = affinity(*format == "layout" ? AffinityFormat::layout : AffinityFormat::resource);
    // In one piece, so that the lines of a job's processes do not mix.
    std::cout << "launcher: " + found.launcher + "\ncurrent:  " + found.current + "\nexists:   " + found.exists + '\n';
  });
}

}  // namespace railyard::cli
