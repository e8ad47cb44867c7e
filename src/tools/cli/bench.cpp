#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "base/settings.hpp"
#include "bootstrap/launcher/launcher.hpp"
#include "tools/cli/commands.hpp"
#include "tools/report/bench/output.hpp"

namespace railyard::cli {
namespace {

struct BenchOptions {
  std::string target = "cpu";
  std::string route = "all";
  std::string tests = "all";
  BenchOutput output;
  int pes = 2;
  bool full = false;
};

/// Keeps what this process and its children write to a descriptor.
class Capture {
 public:
  explicit Capture(int descriptor) : descriptor_(descriptor), original_(dup(descriptor)) {
    if (!file_ || !original_ || fcntl(file_.get(), F_SETFL, O_APPEND) != 0 || dup2(file_.get(), descriptor) < 0) {
      fail(ErrorKind::system, "cannot capture the benchmark's output: {}", errno_text(errno));
    }
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { dup2(original_.get(), descriptor_); }

  std::string text() const {
    std::ifstream file(fmt::format("/proc/self/fd/{}", file_.get()));
    return {std::istreambuf_iterator<char>(file), {}};
  }

 private:
  int descriptor_;
  FileDescriptor original_;
  FileDescriptor file_{memfd_create("railyard-bench", MFD_CLOEXEC)};
};

std::string program_for(const std::string& target) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("railyard-bench-" + target);
  if (!exists(program)) {
    fail(ErrorKind::usage, "there is no {}; build Railyard with the {} target", program.string(), target);
  }
  return program;
}

bootstrap::JobSpec job_on(const std::string& route, const BenchOptions& options) {
  bootstrap::JobSpec job{{program_for(options.target), "--format=json", "--tests=" + options.tests},
                         options.pes,
                         route == "direct" ? 1 : options.pes};
  if (options.full) job.command.emplace_back("--full");
  return job;
}

bool starts(bootstrap::JobSpec job) {
  job.command.emplace_back("--probe");
  const Capture out(STDOUT_FILENO);
  const Capture err(STDERR_FILENO);
  return bootstrap::run_job(job) == 0;
}

BenchReport report_of(const bootstrap::JobSpec& job) {
  const Capture out(STDOUT_FILENO);
  if (const int status = bootstrap::run_job(job); status != 0) throw CLI::RuntimeError(status);
  return parse_bench_json(out.text());
}

void run_bench(const BenchOptions& options) {
  parse_settings(process_environment());
  parse_bench_tests(options.tests);
  options.output.check_formats();
  options.output.check_files();
  BenchReport report{options.target, options.pes};
  for (const std::string route : {"direct", "network"}) {
    if (options.route != "all" && options.route != route) continue;
    // Where the PEs may not map each other, the first job has taken the network already.
    if (std::ranges::count(report.routes, route) != 0) continue;
    if (!report.routes.empty() && !starts(job_on(route, options))) {
      log(LogLevel::warning,
          "skipped the network route, on which no job starts here; `railyard bench --route network` says why");
      report.skipped_routes.push_back(route);
      continue;
    }
    BenchReport part = report_of(job_on(route, options));
    report.routes.push_back(part.routes.at(0));
    if (report.routes.back() == "network" && route == "direct") {
      if (options.route == route) fail(ErrorKind::system, "the PEs have no direct route; see `railyard plan`");
      report.skipped_routes.push_back(route);
    }
    std::ranges::move(part.results, std::back_inserter(report.results));
    std::ranges::move(part.pairs, std::back_inserter(report.pairs));
  }
  options.output.write(report);
}

}  // namespace

void add_bench_command(CLI::App& app) {
  const auto options = std::make_shared<BenchOptions>();
  CLI::App* const command =
      app.add_subcommand("bench", "Measure links, collectives and traffic patterns on this machine");
  const auto add_choice = [&](const char* name, std::string& value, const char* help,
                              std::vector<std::string> choices) {
    command->add_option(name, value, help)
        ->transform(CLI::IsMember(std::move(choices), CLI::ignore_case))
        ->capture_default_str();
  };
  add_choice("--target", options->target, "What runs the kernels", {"cpu", "hip", "cuda"});
  add_choice("--route", options->route, "How the PEs reach each other", {"all", "direct", "network"});
  command->add_option("-n,--pes", options->pes, "How many PEs to start")
      ->check(CLI::Range(2, 1024))
      ->capture_default_str();
  command->add_option("--tests", options->tests, fmt::format("Some of {}", fmt::join(kBenchTests, ",")))
      ->type_name("LIST")
      ->capture_default_str();
  add_choice("-f,--format", options->output.format, "How to print the results", {"text", "csv", "json", "svg"});
  command->add_option("-o,--output", options->output.files, "Also write them to a .txt, .csv, .json or .svg file")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command->add_flag("--full", options->full, "Take more sizes and more rounds");
  command->callback([options] { run_bench(*options); });
}

}  // namespace railyard::cli
