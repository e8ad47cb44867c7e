#include <fcntl.h>
#include <sys/mman.h>

#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "base/settings.hpp"
#include "bootstrap/launcher.hpp"
#include "cli/commands.hpp"
#include "report/bench_report.hpp"

namespace railyard::cli {
namespace {

struct BenchOptions {
  std::string target = "cpu";
  std::string route = "all";
  std::string format = "table";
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

struct JobOutput {
  int status;
  std::string out;
  std::string err;
};

JobOutput run_program(const BenchOptions& options, int hosts) {
  bootstrap::JobSpec job{{program_for(options.target), "--format=json", "--announce"}, 2, hosts};
  if (options.full) job.command.emplace_back("--full");
  const Capture out(STDOUT_FILENO);
  const Capture err(STDERR_FILENO);
  const int status = bootstrap::run_job(job);
  return {status, out.text(), err.text()};
}

void run_bench(const BenchOptions& options) {
  parse_settings(process_environment());
  BenchReport report{options.target};
  for (const std::string route : {"direct", "network"}) {
    if (options.route != "all" && options.route != route) continue;
    // Where the PEs may not map each other, the first job has taken the network already.
    if (!report.results.empty() && report.results.front().route == route) continue;
    const JobOutput job = run_program(options, route == "direct" ? 1 : 2);
    if (job.status != 0 && job.out.empty() && !report.results.empty()) {
      log(LogLevel::warning,
          "skipped the network route, on which no job starts here; `railyard bench --route network` says why");
      report.skipped_routes.push_back(route);
      continue;
    }
    std::fputs(job.err.c_str(), stderr);
    if (job.status != 0) throw CLI::RuntimeError(job.status);
    const std::vector<BenchResult> results = parse_bench_json(job.out).results;
    if (results.at(0).route != route) {
      if (options.route == route) fail(ErrorKind::system, "the two PEs have no {} route; see `railyard plan`", route);
      report.skipped_routes.push_back(route);
    }
    report.results.insert(report.results.end(), results.begin(), results.end());
  }
  fmt::print("{}", options.format == "json" ? bench_json(report) : bench_table(report));
}

}  // namespace

void add_bench_command(CLI::App& app) {
  const auto options = std::make_shared<BenchOptions>();
  CLI::App* const command = app.add_subcommand("bench", "Measure latency, message rate and bandwidth between two PEs");
  const auto add_choice = [&](const char* name, std::string& value, const char* help,
                              std::vector<std::string> choices) {
    command->add_option(name, value, help)
        ->transform(CLI::IsMember(std::move(choices), CLI::ignore_case))
        ->capture_default_str();
  };
  add_choice("--target", options->target, "What runs the kernels", {"cpu", "hip", "cuda"});
  add_choice("--route", options->route, "How the PEs reach each other", {"all", "direct", "network"});
  add_choice("--format", options->format, "How to print the results", {"table", "json"});
  command->add_flag("--full", options->full, "Take more sizes and more rounds");
  command->callback([options] { run_bench(*options); });
}

}  // namespace railyard::cli
