#include <iostream>

#include "base/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/report/reference/usage.hpp"

namespace railyard::cli {
namespace {

OptionUsage usage_of(const CLI::Option& option) {
  OptionUsage usage{.position = option.get_positional() ? option.get_name(true) : "",
                    .default_value = option.get_default_str(),
                    .help = option.get_description(),
                    .required = option.get_required()};
  for (const std::string& name : option.get_snames()) usage.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) usage.names.push_back("--" + name);
  if (option.get_items_expected_max() == 0) return usage;
  // CLI11 gives the choices only as text, as in "TEXT:{text,json}".
  const std::string type = option.get_type_name();
  usage.value = type.substr(0, type.find(':'));
  if (const auto brace = type.find('{'); brace != std::string::npos) {
    for (const auto choice : split(std::string_view(type).substr(brace), "{,}")) usage.choices.emplace_back(choice);
  }
  return usage;
}

CommandUsage usage_of(const CLI::App& command) {
  CommandUsage usage{command.get_name(), command.get_description(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) usage.options.push_back(usage_of(*option));
  for (const CLI::App* child : command.get_subcommands({})) {
    if (!child->get_group().empty()) usage.commands.push_back(usage_of(*child));
  }
  return usage;
}

}  // namespace

void add_reference_commands(CLI::App& app) {
  const auto shell = std::make_shared<std::string>();
  CLI::App* const completion =
      app.add_subcommand("completion", "Print the script with which a shell completes commands");
  completion->add_option("shell", *shell, "The shell")
      ->transform(CLI::IsMember({"bash", "zsh", "fish"}, CLI::ignore_case))
      ->required();
  completion->callback([shell, &app] {
    const auto write = *shell == "bash" ? bash_completion : *shell == "zsh" ? zsh_completion : fish_completion;
    std::cout << write(usage_of(app));
  });

  // Only the build uses this command, so the help hides it.
  app.add_subcommand("manual", "Print the manual page")->group("")->callback([&app] {
    std::cout << manual_page(usage_of(app), RAILYARD_VERSION);
  });
}

}  // namespace railyard::cli
