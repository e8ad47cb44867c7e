#include <fmt/format.h>

#include "tools/report/reference/usage.hpp"

namespace railyard {
namespace {

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) result.append(special.find(c) != std::string_view::npos ? "\\" : "").push_back(c);
  return result;
}

std::string bash_case(const CommandUsage& command) {
  std::vector<std::string> flags;
  std::vector<std::string> valued;
  std::string values;
  std::string positional;
  for (const OptionUsage& option : command.options) {
    const std::string offer = option.takes_file()      ? "kind='file'"
                              : option.takes_program() ? "kind='command'"
                                                       : fmt::format("words='{}'", fmt::join(option.choices, " "));
    flags.insert(flags.end(), option.names.begin(), option.names.end());
    if (!option.position.empty()) positional = offer;
    if (option.value.empty() || option.names.empty()) continue;
    valued.insert(valued.end(), option.names.begin(), option.names.end());
    values += fmt::format("        {}) {} ;;\n", fmt::join(option.names, " | "), offer);
  }
  return fmt::format(
      "    {})\n      flags='{}' valued=' {} '\n      case $previous in\n{}        *) {} ;;\n      esac ;;\n",
      command.name, fmt::join(flags, " "), fmt::join(valued, " "), values, positional);
}

std::string zsh_word(std::string_view text) { return '"' + escaped(text, "\"$`\\") + '"'; }

std::string zsh_arguments(const CommandUsage& command) {
  std::string text;
  for (const OptionUsage& option : command.options) {
    const std::string action = option.takes_file()      ? "_files"
                               : option.choices.empty() ? " "
                                                        : fmt::format("({})", fmt::join(option.choices, " "));
    const std::string value = option.value.empty() ? "" : fmt::format(":{}:{}", option.value, action);
    for (const std::string& name : option.names) {
      const char* const joint = !value.empty() && name.starts_with("--") ? "=" : "";
      text += " \\\n      " + zsh_word(fmt::format("*{}{}[{}]{}", name, joint, escaped(option.help, "[]"), value));
    }
    if (option.position.empty()) continue;
    text += " \\\n      " + zsh_word(option.takes_program() ? "(-)*::PROGRAM:_normal" : '*' + value);
  }
  return text;
}

std::string fish_lines(const std::string& tool, const std::string& condition, const CommandUsage& command) {
  std::string text;
  for (const OptionUsage& option : command.options) {
    const std::string start = fmt::format("complete -c {} -n '{}'", tool, condition);
    const std::string offer = option.takes_file()      ? " -F"
                              : option.takes_program() ? " -F -a '(__fish_complete_command)'"
                              : option.choices.empty() ? " -f"
                                                       : fmt::format(" -f -a '{}'", fmt::join(option.choices, " "));
    if (!option.position.empty()) text += start + offer + '\n';
    if (option.names.empty()) continue;
    text += start;
    for (const std::string& name : option.names) {
      text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    }
    text += fmt::format("{} -d '{}'\n", option.value.empty() ? "" : " -r" + offer, escaped(option.help, "'\\"));
  }
  return text;
}

}  // namespace

std::string bash_completion(const CommandUsage& tool) {
  std::vector<std::string> flags;
  std::vector<std::string> names;
  std::string cases;
  for (const OptionUsage& option : tool.options) flags.insert(flags.end(), option.names.begin(), option.names.end());
  for (const CommandUsage& command : tool.commands) {
    names.push_back(command.name);
    cases += bash_case(command);
  }
  return fmt::format(R"(# shellcheck shell=bash
_{0}() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} command=${{COMP_WORDS[1]}}
  local flags='' valued='' words='' kind='' i
  # Bash makes three words of --format=json.
  [[ $word == = ]] && word=''
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  ((COMP_CWORD == 1)) && command=''
  case $command in
    '') flags='{1}' words='{2}' ;;
{3}  esac
  # What follows a program's name is that program's own.
  if [[ $kind == command ]]; then
    for ((i = 2; i < COMP_CWORD; i++)); do
      [[ ${{COMP_WORDS[i]}} == [-=]* || "$valued= " == *" ${{COMP_WORDS[i - 1]}} "* ]] || kind='file' flags=''
    done
  fi
  [[ $word == -* || (-z $kind$words && $valued != *" $previous "*) ]] && kind='' words=$flags
  if [[ $kind ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -A "$kind" -- "$word")
  else
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  fi
}}
complete -F _{0} {0}
)",
                     tool.name, fmt::join(flags, " "), fmt::join(names, " "), cases);
}

std::string zsh_completion(const CommandUsage& tool) {
  std::string names;
  std::string cases;
  for (const CommandUsage& command : tool.commands) {
    names += "\n  " + zsh_word(command.name + ':' + command.help);
    cases += fmt::format("  {})\n    _arguments{} ;;\n", command.name, zsh_arguments(command));
  }
  return fmt::format(R"(#compdef {0}
local context state state_descr line
local -A opt_args
local -a subcommands=({1}
)
_arguments{2} \
      "1:command:->command" "*::argument:->argument" && return
if [[ $state == command ]]; then
  _describe command subcommands
  return
fi
case $words[1] in
{3}esac
)",
                     tool.name, names, zsh_arguments(tool), cases);
}

std::string fish_completion(const CommandUsage& tool) {
  std::string text =
      fmt::format("complete -c {} -f\n", tool.name) + fish_lines(tool.name, "__fish_use_subcommand", tool);
  for (const CommandUsage& command : tool.commands) {
    text += fmt::format("complete -c {} -n __fish_use_subcommand -a {} -d '{}'\n", tool.name, command.name,
                        escaped(command.help, "'\\"));
    text += fish_lines(tool.name, "__fish_seen_subcommand_from " + command.name, command);
  }
  return text;
}

}  // namespace railyard
