// The program behind `railyard bench`. It also runs by itself, under any launcher.

#include <getopt.h>

#include <cstdio>
#include <map>
#include <railyard/host.hpp>

#include "base/error.hpp"
#include "base/log.hpp"
#include "tests.hpp"
#include "tools/report/bench/output.hpp"

namespace railyard::bench {
namespace {

constexpr auto kUsage =
    "usage: mpirun -n PES {} [--tests LIST] [--full] [--format text|csv|json|svg] [--output FILE]...";

struct Options {
  std::vector<std::string> tests = parse_bench_tests("all");
  BenchOutput output;
  bool full = false;
  bool help = false;
};

Options parse_options(int argc, char** argv) {
  constexpr option kOptions[] = {{"tests", required_argument, nullptr, 't'},
                                 {"format", required_argument, nullptr, 'f'},
                                 {"output", required_argument, nullptr, 'o'},
                                 {"full", no_argument, nullptr, 'u'},
                                 {"probe", no_argument, nullptr, 'p'},
                                 {"help", no_argument, nullptr, 'h'},
                                 {}};
  Options options;
  for (int found = 0; (found = getopt_long(argc, argv, "ho:", kOptions, nullptr)) != -1;) {
    switch (found) {
      case 't': options.tests = parse_bench_tests(optarg); break;
      case 'f': options.output.format = optarg; break;
      case 'o': options.output.files.emplace_back(optarg); break;
      case 'u': options.full = true; break;
      case 'p': options.tests.clear(); break;  // lets `railyard bench` tell a missing route from one that fails
      case 'h': options.help = true; break;
      default: fail(ErrorKind::usage, kUsage, argv[0]);
    }
  }
  if (optind < argc) fail(ErrorKind::usage, kUsage, argv[0]);
  options.output.check_formats();
  return options;
}

BenchReport run_tests(const Options& options) {
  const std::map<std::string_view, void (*)(Runner&)> tests = {
      {"point", test_point},     {"tail", test_tail},  {"traffic", test_traffic}, {"collectives", test_collectives},
      {"experts", test_experts}, {"pairs", test_pairs}};
  Runner runner(options.full, options.tests.size());
  for (const std::string& name : options.tests) {
    tests.at(name)(runner);
    runner.end_test();
  }
  runner.report().routes = {runner.route()};
  return std::move(runner.report());
}

void run(const Options& options) {
  init();
  if (n_pes() == 1) {
    finalize();
    fail(ErrorKind::usage, "the benchmark takes 2 PEs or more, not 1; start it with `railyard bench` or a launcher");
  }
  const bool reports = my_pe() == 0;
  if (reports) options.output.check_files();
  const BenchReport report = run_tests(options);
  finalize();
  if (reports) options.output.write(report);
}

}  // namespace
}  // namespace railyard::bench

int main(int argc, char** argv) try {
  const auto options = railyard::bench::parse_options(argc, argv);
  if (options.help) {
    std::puts(fmt::format(railyard::bench::kUsage, argv[0]).c_str());
  } else {
    railyard::bench::run(options);
  }
  return std::fflush(stdout) == 0 ? 0 : 1;
} catch (const std::exception& error) {
  railyard::log(railyard::LogLevel::error, error.what());
  const auto* const ours = dynamic_cast<const railyard::Error*>(&error);
  return ours != nullptr && ours->kind() == railyard::ErrorKind::usage ? 2 : 1;
}
