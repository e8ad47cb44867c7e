#pragma once

#include <optional>
#include <string>

#include "base/log.hpp"
#include "report/table.hpp"
#include "topology/discover.hpp"
#include "topology/machine_file.hpp"

namespace railyard::cli {

/// The machine in a file, or else this one. Its warnings go to stderr.
inline Machine load_machine(const std::optional<std::string>& path, const Settings& settings) {
  Machine machine = path ? read_machine_file(*path) : discover(settings);
  for (const std::string& warning : machine.warnings) log(LogLevel::warning, printable(warning));
  return machine;
}

}  // namespace railyard::cli
