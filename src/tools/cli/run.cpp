#include "base/error.hpp"
#include "base/settings.hpp"
#include "bootstrap/launcher/launcher.hpp"
#include "tools/cli/commands.hpp"

namespace railyard::cli {
namespace {

constexpr int kMostPes = 1024;

std::vector<std::string> program_words(std::vector<std::string> words) {
  if (!words.empty() && words.front() == "--") {
    words.erase(words.begin());
  } else if (!words.empty() && words.front().starts_with('-')) {
    fail(ErrorKind::usage, "run has no option {}; see `railyard run --help`", words.front());
  }
  if (words.empty()) fail(ErrorKind::usage, "run needs a program, as in `railyard run -n 2 ./program`");
  return words;
}

}  // namespace

void add_run_command(CLI::App& app) {
  struct RunOptions {
    bootstrap::JobSpec job;
    std::string placement = "block";
  };
  const auto options = std::make_shared<RunOptions>();
  bootstrap::JobSpec& job = options->job;

  CLI::App* const command = app.add_subcommand("run", "Start a job of several PEs on this machine");
  command->add_option("-n,--pes", job.pes, "How many PEs to start")->required()->check(CLI::Range(1, kMostPes));
  command->add_option("--pretend-hosts", job.hosts, "Form this many groups that reach each other only by the network")
      ->check(CLI::Range(1, kMostPes));
  command->add_option("--placement", options->placement, "How PEs are dealt to those groups")
      ->transform(CLI::IsMember({"block", "round-robin"}, CLI::ignore_case))
      ->capture_default_str();
  // CLI11 would split arguments such as "[a,b]". So this option exists only for the help: it rejects every word, which
  // leaves them intact in remaining().
  command->add_option("program", "The program and its arguments")->type_name("PROGRAM")->check([](const std::string&) {
    return "declined";
  });
  command->validate_positionals()->prefix_command();

  command->callback([options, command] {
    options->job.command = program_words(command->remaining());
    parse_settings(process_environment());  // one message, instead of one from each PE
    if (options->placement != "block") options->job.placement = bootstrap::Placement::round_robin;
    if (const int status = bootstrap::run_job(options->job); status != 0) throw CLI::RuntimeError(status);
  });
}

}  // namespace railyard::cli
