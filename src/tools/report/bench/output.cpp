#include "tools/report/bench/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace railyard {
namespace {

struct BenchFormat {
  std::string_view name;
  std::string_view extension;
  std::string (*render)(const BenchReport&);
};

constexpr BenchFormat kBenchFormats[] = {{"text", ".txt", bench_table},
                                         {"csv", ".csv", bench_csv},
                                         {"json", ".json", bench_json},
                                         {"svg", ".svg", bench_svg}};

const BenchFormat& format_named(const std::string& name) {
  const auto* const found = std::ranges::find(kBenchFormats, lowercase(name), &BenchFormat::name);
  if (found == std::end(kBenchFormats))
    fail(ErrorKind::usage, "there is no format {}; use text, csv, json or svg", name);
  return *found;
}

const BenchFormat& format_of_file(const std::filesystem::path& file) {
  const auto* const found =
      std::ranges::find(kBenchFormats, lowercase(file.extension().string()), &BenchFormat::extension);
  if (found == std::end(kBenchFormats)) {
    fail(ErrorKind::usage, "the name {} gives no format; end it in .txt, .csv, .json or .svg", file.string());
  }
  return *found;
}

}  // namespace

std::vector<std::string> parse_bench_tests(std::string_view list) {
  const std::string lower = lowercase(list);
  const std::vector<std::string_view> names = split(lower, ", ");
  const auto is_test = [](std::string_view name) {
    return name == "all" || std::ranges::count(kBenchTests, name) != 0;
  };
  if (names.empty() || !std::ranges::all_of(names, is_test)) {
    fail(ErrorKind::usage, "\"{}\" is no list of tests; choose from all, {}", list, fmt::join(kBenchTests, ", "));
  }
  std::vector<std::string> tests;
  for (const std::string_view test : kBenchTests) {
    if (std::ranges::count(names, test) + std::ranges::count(names, "all") != 0) tests.emplace_back(test);
  }
  return tests;
}

void BenchOutput::check_formats() const {
  format_named(format);
  for (const std::string& file : files) format_of_file(file);
}

void BenchOutput::check_files() const {
  for (const std::string& file : files) {
    if (access(file.c_str(), W_OK) == 0) continue;
    if (errno != ENOENT || access(std::filesystem::absolute(file).parent_path().c_str(), W_OK) != 0) {
      fail(ErrorKind::usage, "cannot write {}: {}", file, errno_text(errno));
    }
  }
}

void BenchOutput::write(const BenchReport& report) const {
  fmt::print("{}", format_named(format).render(report));
  for (const std::string& file : files) {
    std::ofstream stream(file);
    if (!(stream << format_of_file(file).render(report) << std::flush)) {
      fail(ErrorKind::system, "cannot write {}: {}", file, errno_text(errno));
    }
  }
}

}  // namespace railyard
