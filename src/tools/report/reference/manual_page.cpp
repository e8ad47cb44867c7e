#include <fmt/format.h>

#include "base/setting_help.hpp"
#include "tools/report/reference/usage.hpp"

namespace railyard {
namespace {

/// Escapes text so that roff reads no markup in it, and so that it can be pasted into a shell.
std::string roff(std::string_view text) {
  std::string result = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    switch (c) {
      case '\\': result += "\\e"; break;
      case '-': result += "\\-"; break;
      case '\'': result += "\\(aq"; break;
      case '`': result += "\\(ga"; break;
      case '^': result += "\\(ha"; break;
      case '\n': result += ' '; break;
      default: result += c;
    }
  }
  return result;
}

std::string bold(std::string_view text) { return "\\fB" + roff(text) + "\\fR"; }

std::string value_markup(const OptionUsage& option) {
  if (!option.choices.empty()) return roff(fmt::to_string(fmt::join(option.choices, " | ")));
  return "\\fI" + roff(option.names.empty() ? option.position : option.value) + "\\fR";
}

std::string option_entries(const CommandUsage& command, bool with_help_option) {
  std::string text;
  for (const OptionUsage& option : command.options) {
    if (!with_help_option && !option.names.empty() && option.names.back() == "--help") continue;
    std::vector<std::string> names;
    names.reserve(option.names.size());
    for (const std::string& name : option.names) names.push_back(bold(name));
    text +=
        fmt::format(".TP\n{}{}{}\n{}.{}\n", fmt::join(names, ", "), names.empty() || option.value.empty() ? "" : " ",
                    option.value.empty() ? "" : value_markup(option), roff(option.help),
                    option.default_value.empty() ? "" : " Default: " + roff(option.default_value) + '.');
  }
  return text;
}

std::string synopsis_of(const CommandUsage& tool, const CommandUsage& command) {
  std::string text = bold(tool.name + ' ' + command.name) + " [\\fIoptions\\fR]";
  for (const OptionUsage& option : command.options) {
    if (!option.position.empty()) {
      text += " \\fI" + roff(option.position) + "\\fR";
    } else if (option.required) {
      text += ' ' + bold(option.names.front()) + ' ' + value_markup(option);
    }
  }
  return text;
}

std::string environment_section() {
  std::string text = ".SH ENVIRONMENT\nJobs and this tool obey the same settings.\n";
  for (const SettingGroup& group : setting_groups()) {
    text += ".SS " + roff(group.title) + '\n';
    for (const SettingSpec& spec : group.specs) {
      text += fmt::format(".TP\n{}{}{}\n{}\nIt takes {}.\n", bold(spec.name), spec.default_value.empty() ? "" : "=",
                          roff(spec.default_value), roff(spec.help), roff(spec.accepts));
    }
  }
  return text;
}

}  // namespace

std::string manual_page(const CommandUsage& tool, const std::string& version) {
  std::string text = fmt::format(".TH RAILYARD 1 \"\" \"Railyard {}\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n",
                                 version, tool.name, roff(tool.help));
  for (const CommandUsage& command : tool.commands) text += synopsis_of(tool, command) + "\n.br\n";
  text += ".SH OPTIONS\n" + option_entries(tool, true) + ".SH COMMANDS\n";
  for (const CommandUsage& command : tool.commands) {
    text += fmt::format(".SS {}\n{}. {}\n{}", command.name, roff(command.help), roff(command.footer),
                        option_entries(command, false));
  }
  return text + environment_section() + ".SH EXIT STATUS\n" + roff(tool.footer) + '\n';
}

}  // namespace railyard
