#include "base/log.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <mutex>

namespace railyard {
namespace {

struct Logger {
  std::mutex mutex;
  LogLevel level = LogLevel::warning;
  std::string prefix;
};

// Never destroyed: threads of an unfinished job may log while the process exits.
Logger& logger() {
  static auto* const instance = new Logger;
  return *instance;
}

}  // namespace

void set_log_level(LogLevel level) {
  const std::scoped_lock lock(logger().mutex);
  logger().level = level;
}

void set_log_source(std::string source) {
  const std::scoped_lock lock(logger().mutex);
  logger().prefix = source.empty() ? "" : std::move(source) + ": ";
}

void log(LogLevel level, std::string_view message) {
  static constexpr std::array kLabels{"error: ", "warning: ", ""};
  const std::scoped_lock lock(logger().mutex);
  if (level > logger().level) return;
  const auto line = fmt::format("railyard: {}{}{}\n", logger().prefix, kLabels.at(static_cast<size_t>(level)), message);
  std::fputs(line.c_str(), stderr);
}

}  // namespace railyard
