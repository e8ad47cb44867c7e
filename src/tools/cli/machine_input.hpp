#pragma once

#include <optional>
#include <string>

#include "base/log.hpp"
#include "base/setting_help.hpp"
#include "base/text.hpp"
#include "topology/discover/discover.hpp"
#include "topology/formats/machine_file.hpp"

namespace railyard::cli {

inline void warn_of_unknown_settings(const Environment& environment) {
  for (const std::string& warning : unknown_setting_warnings(environment)) log(LogLevel::warning, printable(warning));
}

/// Parses the environment's settings and applies their log level.
inline Settings load_settings() {
  const Environment environment = process_environment();
  Settings settings = parse_settings(environment);
  set_log_level(settings.log_level);
  warn_of_unknown_settings(environment);
  return settings;
}

inline void warn_of_unused_overlay(const Settings& settings) {
  if (settings.topo_file.empty()) return;
  log(LogLevel::warning, "RAILYARD_TOPO_FILE is laid over the live machine only, not over an input file");
}

/// Reads the file, or without one discovers this machine and leaves its Condition empty. Warnings go to stderr.
inline Snapshot load_snapshot(const std::optional<std::string>& path, const Settings& settings) {
  Snapshot snapshot = path ? read_whole_file(*path) : Snapshot{discover(settings)};
  for (const std::string& warning : snapshot.machine.warnings) log(LogLevel::warning, printable(warning));
  return snapshot;
}

}  // namespace railyard::cli
