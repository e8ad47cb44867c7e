#include "docs/session.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace railyard::test {

std::string file_name_of(const CodeBlock& block) {
  if (block.lines.empty()) return {};
  const std::vector<std::string_view> words = split(block.lines.front(), " ");
  const bool is_comment = words.size() == 2 && (words[0] == "//" || words[0] == "#");
  return is_comment && std::filesystem::path(words[1]).has_extension() ? std::string(words[1]) : "";
}

std::vector<Step> steps_of(const Page& page) {
  std::vector<Step> steps;
  const auto add = [&](std::string_view line) {
    steps.push_back({.command = std::string(trim(line.substr(0, line.find(" # "))))});
  };
  for (const CodeBlock& block : page.blocks) {
    if (block.language != "sh" && block.language != "console") continue;
    for (const std::string_view line : block.lines) {
      if (!steps.empty() && steps.back().command.ends_with('\\')) {
        steps.back().command.append("\n").append(line);
      } else if (block.language == "sh") {
        if (!line.empty() && !line.starts_with('#')) add(line);
      } else if (line.starts_with("$ ")) {
        add(line.substr(2));
      } else {
        steps.at(steps.size() - 1).shown.append(line).append("\n");
      }
    }
  }
  return steps;
}

std::vector<Outcome> type_in(const std::vector<Step>& steps, const std::string& folder, const Variables& variables) {
  const ScratchFolder records;
  const auto record = [&](std::size_t step, const char* part) {
    return fmt::format("{}/{}.{}", records.path(), step, part);
  };
  std::string script;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    script +=
        fmt::format("{{ {}\n}} &> '{}'; echo $? > '{}'\n", steps[i].command, record(i, "out"), record(i, "status"));
  }
  const Outcome shell = run({"env", "-C", folder, "bash", "-o", "pipefail", "-c", script}, variables);

  std::vector<Outcome> outcomes(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    constexpr int kNeverEnded = -1;
    outcomes[i] = {parse_number<int>(contents_of(record(i, "status"))).value_or(kNeverEnded),
                   contents_of(record(i, "out")), shell.err};
  }
  return outcomes;
}

}  // namespace railyard::test
