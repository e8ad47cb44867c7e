#include "tools/report/machine/diff.hpp"

#include <iostream>

#include "tools/cli/commands.hpp"
#include "tools/cli/machine_input.hpp"
#include "tools/report/table.hpp"

namespace railyard::cli {
namespace {

struct DiffOptions {
  std::vector<std::string> files;
  std::string format = "text";
};

void show_differences(const DiffOptions& options) {
  const Settings settings = load_settings();
  const std::string& first = options.files[0];
  const auto second = options.files.size() > 1 ? std::optional(options.files[1]) : std::nullopt;
  const Machine reference = load_snapshot(first, settings).machine;
  Table table({"Part", "Property", first, second.value_or("this machine")});
  for (const Difference& found : compare(reference, load_snapshot(second, settings).machine)) {
    table.add({found.part, found.property, found.first, found.second});
  }
  if (options.format == "csv") {
    std::cout << table.csv();
  } else {
    std::cout << (table.empty() ? "No differences.\n" : table.text());
  }
  if (!table.empty()) throw CLI::RuntimeError(1);
}

}  // namespace

void add_diff_command(CLI::App& app) {
  const auto options = std::make_shared<DiffOptions>();
  CLI::App* const command = app.add_subcommand("diff", "Show how two machines that should be alike differ");
  command->add_option("files,-i,--input", options->files, "Two topology files, or one to compare with this machine")
      ->type_name("FILE")
      ->expected(1, 2)
      ->required();
  command->add_option("-f,--format", options->format, "What to print")
      ->transform(CLI::IsMember({"text", "csv"}, CLI::ignore_case))
      ->capture_default_str();
  command->callback([options] { show_differences(*options); });
}

}  // namespace railyard::cli
