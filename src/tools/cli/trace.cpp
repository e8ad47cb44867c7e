#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/report/trace/tables.hpp"

namespace railyard::cli {
namespace {

struct TraceOptions {
  std::vector<std::string> files;
  std::string format = "text";
};

void sum_up_trace(const TraceOptions& options) {
  constexpr std::size_t kRowsShown = 16;
  if (options.files.empty())
    fail(ErrorKind::usage, "name a trace: run the job with RAILYARD_TRACE=job.json, then `railyard trace job.json`");
  trace::Summarizer summarizer;
  for (const std::string& file : options.files) {
    std::ifstream stream(file, std::ios::binary);
    std::error_code unknown;
    if (!stream || std::filesystem::is_directory(file, unknown))
      fail(ErrorKind::usage, "cannot read {}: {}", file, errno_text(stream ? EISDIR : errno));
    if (std::filesystem::file_size(file, unknown) > trace::kLargestFile && !unknown)
      fail(ErrorKind::usage, "{} is larger than {} GiB; lower RAILYARD_TRACE_EVENTS", file, trace::kLargestFile >> 30);
    const std::uint64_t others =
        trace::read_events(stream, file, [&](const trace::Event& event) { summarizer.add(event); });
    if (others != 0)
      log(LogLevel::warning, fmt::format("{}: passing over {} whose \"cat\" is not one of Railyard's", printable(file),
                                         counted(others, "event")));
  }
  const trace::Summary summary = std::move(summarizer).finish();
  for (const std::string& gap : trace::gaps_in(summary)) log(LogLevel::warning, gap);
  std::cout << (options.format == "csv" ? trace::summary_csv(summary) : trace::summary_text(summary, kRowsShown));
}

}  // namespace

void add_trace_command(CLI::App& app) {
  const auto options = std::make_shared<TraceOptions>();
  CLI::App* const command =
      app.add_subcommand("trace", "Sum up a job's trace: who talks to whom, and who waits for whom");
  command->add_option("files,-i,--input", options->files, "What RAILYARD_TRACE has written for one job")
      ->type_name("FILE");
  command->add_option("-f,--format", options->format, "What to print")
      ->transform(CLI::IsMember({"text", "csv"}, CLI::ignore_case))
      ->capture_default_str();
  command->callback([options] { sum_up_trace(*options); });
}

}  // namespace railyard::cli
