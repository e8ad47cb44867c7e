// The program behind `railyard bench`. It also runs by itself, on two PEs of any launcher.

#include <getopt.h>

#include <cstdio>
#include <railyard/host.hpp>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "suite.hpp"

namespace railyard::bench {
namespace {

constexpr auto kUsage = "usage: mpirun -n 2 {} [--format table|json] [--full]";

struct Options {
  bool json = false;
  bool full = false;
  bool announce = false;  ///< Lets `railyard bench` tell a route that is missing from one that fails.
  bool help = false;
};

Options parse_options(int argc, char** argv) {
  constexpr option kOptions[] = {{"format", required_argument, nullptr, 'f'},
                                 {"full", no_argument, nullptr, 'u'},
                                 {"announce", no_argument, nullptr, 'a'},
                                 {"help", no_argument, nullptr, 'h'},
                                 {}};
  Options options;
  for (int found = 0; (found = getopt_long(argc, argv, "h", kOptions, nullptr)) != -1;) {
    const std::string format = found == 'f' ? lowercase(optarg) : "table";
    if (found == '?' || (format != "json" && format != "table")) fail(ErrorKind::usage, kUsage, argv[0]);
    if (found == 'f') options.json = format == "json";
    options.full |= found == 'u';
    options.announce |= found == 'a';
    options.help |= found == 'h';
  }
  if (optind < argc) fail(ErrorKind::usage, kUsage, argv[0]);
  return options;
}

void run(const Options& options) {
  init();
  if (const int pes = n_pes(); pes != 2) {
    finalize();
    fail(ErrorKind::usage, "the benchmark takes 2 PEs, not {}; start it with `railyard bench` or `mpirun -n 2`", pes);
  }
  const bool reports = my_pe() == 0;
  if (reports && options.announce) {
    std::puts("");
    std::fflush(stdout);
  }
  const BenchReport report = run_suite(options.full);
  finalize();
  if (reports) fmt::print("{}", options.json ? bench_json(report) : bench_table(report));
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
