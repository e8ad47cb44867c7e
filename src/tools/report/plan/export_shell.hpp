#pragma once

#include <string>
#include <string_view>
#include <vector>

// Pieces of a POSIX shell script. Names and values are quoted, so they stay text.
namespace railyard {

using ShellLines = std::vector<std::string>;

std::string shell_export(std::string_view name, std::string_view value);

/// Runs the lines of the process's local rank, or `otherwise` if no launcher gave one of these ranks. Lines that all
/// ranks share need no rank.
ShellLines by_local_rank(const std::vector<ShellLines>& ranks, const ShellLines& otherwise);

struct DevicePort {
  std::string device;
  int port = 1;
};

/// Sets `name` to the index of `partition` in the ports' P_Key tables. No file holds those, so the script reads them.
ShellLines export_pkey_index(std::string_view name, int partition, const std::vector<DevicePort>& ports);

}  // namespace railyard
