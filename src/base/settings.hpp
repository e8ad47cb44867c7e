#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.hpp"
#include "base/path_type.hpp"

namespace railyard {

struct Transports {
  bool p2p = true;
  bool verbs = true;
  bool fabric = true;
};

/// Some of a machine's ports, as in "mlx5_*" or "mlx5_1:2".
struct PortPattern {
  std::string name;
  std::optional<int> port;

  bool matches(const std::string& nic, int number) const;
};

std::string to_string(const PortPattern& pattern);

/// A port passes if it is included, or nothing is, and it is not excluded.
struct NicFilter {
  std::vector<PortPattern> included;
  std::vector<PortPattern> excluded;

  bool passes(const std::string& nic, int number) const;
};

struct NicMapping {
  std::string gpu;  ///< A PCI address, or a position in PCI order.
  std::vector<PortPattern> ports;
};

enum class BootstrapKind { socket, mpi, pmix };

/// RAILYARD_DOORBELL. The last three are also the answers to who rings a NIC for kernels.
enum class Doorbell { automatic, any_family, gpu, cpu, proxy };

std::string_view to_string(Doorbell doorbell);

/// The RAILYARD_* variables, parsed. docs/settings.md describes each.
struct Settings {
  Transports transports;
  std::size_t heap_size = std::size_t{1} << 30;
  std::optional<int> gid_index;
  std::optional<PathType> p2p_level;
  bool cross_rail = true;
  bool isolated_rails = false;
  std::string topo_file;
  std::string iface;
  std::optional<BootstrapKind> bootstrap;
  std::chrono::duration<double> timeout{120};
  bool abort_on_timeout = false;
  std::string trace;
  std::size_t trace_events = 250'000;
  int queues = 2;
  std::size_t queue_depth = 4096;  ///< Requests in each ring: a power of two from 64 to 2^20.
  bool check = false;
  int chaos = 0;  ///< A seed, or 0.
  LogLevel log_level = LogLevel::warning;

  Doorbell doorbell = Doorbell::automatic;
  std::optional<unsigned> send_queue_depth;
  bool failover = false;
  bool ordered_writes = false;
  bool relaxed_ordering = true;
  std::optional<bool> proxy_spin;
  bool stats = false;
  int prove_all_up_to = 128;
  int traffic_class = 0;
  int service_level = 0;
  int hop_limit = 255;
  std::optional<int> pkey;
  std::optional<int> qps_per_rail;
  std::string provider;

  NicFilter nics;
  std::vector<NicMapping> nic_map;
  bool p2p_disable = false;
  bool relays = true;
  bool multicast = true;
  std::optional<PathType> gdr_level;
  std::optional<bool> gdr_read;
  std::optional<bool> force_flush;
  bool net_disable_intra = true;
  bool pxn_disable = true;
  std::optional<bool> enable_intranet;
  int channels_per_net_peer = 1;
  std::optional<int> channels_per_peer;
  bool derive_channels_per_peer = false;
  std::optional<int> min_channels;
  std::optional<int> max_channels;
};

/// One row of the table that drives both parsing and help.
struct SettingSpec {
  std::string_view name;
  std::string_view default_value;  ///< Empty where the default is to have none.
  std::string_view accepts;
  std::string_view help;
  bool (*parse)(std::string_view value, Settings& settings);
};

std::span<const SettingSpec> setting_specs();

using Environment = std::map<std::string, std::string, std::less<>>;

Environment process_environment();

/// Throws a usage error that names the variable, its value and what it accepts.
Settings parse_settings(const Environment& environment);

/// The RAILYARD_* names that are neither settings nor the launcher's own RAILYARD_RUN_*: probably mistyped.
std::vector<std::string> unknown_settings(const Environment& environment);

/// As in "64M", "1.5 GiB" or "4096". Every unit is a power of 1024.
std::optional<std::size_t> parse_size(std::string_view text);

}  // namespace railyard
