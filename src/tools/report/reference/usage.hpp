#pragma once

// The tool's command line as a value, and what is generated from it.

#include <string>
#include <vector>

namespace railyard {

struct OptionUsage {
  std::vector<std::string> names;  ///< As in "-f" and "--format". None for one that goes by position alone.
  std::string position;            ///< Its name as a positional argument, if it is one.
  std::string value;               ///< What it takes, as in "INT", "FILE" or "PROGRAM". Empty for a flag.
  std::vector<std::string> choices;
  std::string default_value;
  std::string help;
  bool required = false;

  bool takes_file() const { return value == "FILE"; }

  /// Then all further words are that program's.
  bool takes_program() const { return value == "PROGRAM"; }
};

struct CommandUsage {
  std::string name;
  std::string help;
  std::string footer;
  std::vector<OptionUsage> options;
  std::vector<CommandUsage> commands;
};

std::string bash_completion(const CommandUsage& tool);
std::string zsh_completion(const CommandUsage& tool);
std::string fish_completion(const CommandUsage& tool);

/// In man(7)'s markup, with the settings.
std::string manual_page(const CommandUsage& tool, const std::string& version);

}  // namespace railyard
