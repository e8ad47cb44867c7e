#include <iostream>

#include "tools/cli/commands.hpp"
#include "tools/cli/machine_input.hpp"
#include "tools/report/doctor_report.hpp"

namespace railyard::cli {
namespace {

struct DoctorOptions {
  std::vector<std::string> inputs;
  std::vector<std::string> ignored;
  std::string format = "text";
  bool alone = false;
};

/// Prints the report, and returns true if it has no findings.
bool show_report(doctor::Report report, const DoctorOptions& options) {
  for (doctor::Diagnosis& machine : report.machines) doctor::ignore(machine, options.ignored);
  doctor::ignore(report.between, options.ignored);
  std::cout << (options.format == "json" ? doctor_json(report) : doctor_text(report)) << std::flush;
  return report.finding_count() == 0;
}

bool check_files(const DoctorOptions& options) {
  const Settings settings = load_settings();
  warn_of_unused_overlay(settings);
  std::vector<Snapshot> machines;
  for (const std::string& path : options.inputs) {
    for (Snapshot& host : read_every_whole_file(path)) {
      for (const std::string& warning : host.machine.warnings) log(LogLevel::warning, printable(warning));
      machines.push_back(std::move(host));
    }
  }
  return show_report({doctor::diagnose(machines, settings)}, options);
}

bool check_live(const DoctorOptions& options) {
  const Environment environment = process_environment();
  const Settings settings = parse_settings(environment);
  set_log_level(settings.log_level);
  const auto job = options.alone ? join_job({}, {}, {}, {}) : join_job(environment, settings, {}, [](const Error&) {});
  if (job->rank() == 0) warn_of_unknown_settings(environment);
  doctor::Report report = doctor::check_job(*job, settings);
  const bool passed = job->rank() != 0 || show_report(std::move(report), options);
  job->leave();
  return passed;
}

}  // namespace

void add_doctor_command(CLI::App& app) {
  const auto options = std::make_shared<DoctorOptions>();
  CLI::App* const command =
      app.add_subcommand("doctor", "Check whether jobs will run at full speed, and say what to mend");
  command->footer("Under a launcher it checks each machine, and tries a write between each pair of their rails.");
  command->add_option("-i,--input", options->inputs, "A topology file for each machine (default: this machine)")
      ->type_name("FILE");
  command->add_option("-f,--format", options->format, "What to print")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case))
      ->capture_default_str();
  const std::vector<std::string> codes(doctor::finding_codes().begin(), doctor::finding_codes().end());
  command->add_option("--ignore", options->ignored, "Findings that are not to count, by their codes")
      ->delimiter(',')
      ->transform(CLI::IsMember(codes, CLI::ignore_case));
  command->add_flag("--alone", options->alone, "Check this machine only, even under a launcher");
  command->callback([options] {
    if (!(options->inputs.empty() ? check_live(*options) : check_files(*options))) throw CLI::RuntimeError(1);
  });
}

}  // namespace railyard::cli
