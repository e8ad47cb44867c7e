#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "base/log.hpp"
#include "base/path_type.hpp"

namespace railyard {

struct Transports {
  bool p2p = true;
  bool verbs = true;
  bool fabric = true;
};

/// The RAILYARD_* variables, parsed. docs/settings.md describes each.
struct Settings {
  Transports transports;
  std::size_t heap_size = std::size_t{1} << 30;
  std::optional<int> gid_index;
  std::optional<PathType> p2p_level;
  bool cross_rail = true;
  std::string topo_file;
  std::string iface;
  std::chrono::duration<double> timeout{120};
  std::size_t queue_depth = 4096;  ///< Requests in the ring: a power of two from 64 to 2^20.
  LogLevel log_level = LogLevel::warning;
};

using Environment = std::map<std::string, std::string, std::less<>>;

Environment process_environment();

/// Throws a usage error that names the variable, its value and what it accepts.
Settings parse_settings(const Environment& environment);

}  // namespace railyard
