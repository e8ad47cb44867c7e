#include <cstdio>

#include "base/descriptor_limit.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "tools/cli/commands.hpp"

namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

/// CLI11 would take a number that is padded with zeros for octal.
void read_numbers_as_decimal(CLI::App& app) {
  const auto unpadded = [](std::string number) {
    while (number.size() > 1 && number[0] == '0' && number[1] >= '0' && number[1] <= '9') number.erase(0, 1);
    return number;
  };
  for (CLI::App* const command : app.get_subcommands(nullptr)) {
    for (CLI::Option* const option : command->get_options()) {
      const std::string type = option->get_type_name();
      if (type.starts_with("INT") || type.starts_with("UINT")) option->transform(unpadded);
    }
  }
}

int run(int argc, char** argv) {
  CLI::App app("Plan, check and run jobs of Railyard, a SHMEM runtime for GPUs", "railyard");
  app.set_version_flag("--version", RAILYARD_VERSION);
  app.require_subcommand(1);
  railyard::cli::add_topo_command(app);
  railyard::cli::add_plan_command(app);
  railyard::cli::add_explain_command(app);
  railyard::cli::add_diff_command(app);
  railyard::cli::add_affinity_command(app);
  railyard::cli::add_doctor_command(app);
  railyard::cli::add_env_command(app);
  railyard::cli::add_run_command(app);
  railyard::cli::add_status_command(app);
  railyard::cli::add_trace_command(app);
  railyard::cli::add_bench_command(app);
  railyard::cli::add_reference_commands(app);
  read_numbers_as_decimal(app);
  // Last, or each command would inherit it.
  app.footer("The exit status is 0 for success, 1 if a job or check failed, and 2 for bad usage or input.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    railyard::fail(railyard::ErrorKind::system, "cannot write the output: {}", railyard::errno_text(errno));
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  railyard::occupy_closed_standard_descriptors();
  try {
    return run(argc, argv);
  } catch (const railyard::Error& error) {
    railyard::log(railyard::LogLevel::error, railyard::printable(error.what()));
    return error.kind() == railyard::ErrorKind::usage ? kBadUsage : kFailed;
  } catch (const std::exception& error) {
    railyard::log(railyard::LogLevel::error, railyard::printable(error.what()));
    return kFailed;
  }
}
