#include "base/fallbacks.hpp"

#include <algorithm>
#include <span>

#include "base/error.hpp"
#include "base/setting_help.hpp"
#include "base/text.hpp"

namespace railyard {
namespace {

struct Given {
  const char* name;
  std::string value;
  mutable std::string rewritten;  ///< Holds a translation that is no literal.
};

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

[[noreturn]] void refuse_value(const Given& variable, const char* accepts) {
  fail(ErrorKind::usage, "{} is \"{}\", but it takes {}", variable.name, variable.value, accepts);
}

const char* log_level_for(const Given& variable) {
  const std::string word = lowercase(variable.value);
  const std::string_view level = trim(std::string_view(word).substr(0, word.find(':')));
  if (level.empty()) return nullptr;
  if (is_among(level, {"none", "error"})) return "error";
  if (is_among(level, {"warn", "version", "env"})) return "warning";
  if (is_among(level, {"info", "api", "trace"})) return "info";
  refuse_value(variable, "NONE, ERROR, WARN, VERSION, ENV, INFO, API or TRACE");
}

const char* transports_for_backend(const Given& variable) {
  const std::string backend = lowercase(variable.value);
  if (!is_among(backend, {"ipc", "ro", "gda"})) refuse_value(variable, "ipc, ro or gda");
  return backend == "ipc" ? "p2p" : nullptr;
}

/// Not gpu, which would fail a job that has no such NIC. A wrong value is the other row's to report.
const char* doorbell_for_backend(const Given& variable) {
  const std::string backend = lowercase(variable.value);
  return backend == "gda" ? "any" : backend == "ro" ? "proxy" : nullptr;
}

const char* transports_without_ipc(const Given& variable) {
  const std::string word = lowercase(variable.value);
  if (is_among(word, {"0", "false", "no", "off"})) return nullptr;
  if (!is_among(word, {"1", "true", "yes", "on"})) refuse_value(variable, "0 or 1");
  return "verbs,fabric";
}

const char* as_it_is(const Given& variable) { return variable.value.c_str(); }

const char* interfaces_for(const Given& variable) {
  return (variable.rewritten = from_socket_ifname(variable.value)).c_str();
}

/// NVSHMEM's is a least size. It rounds the heap up in such steps, and its programs count on the room.
const char* heap_size_for_nvshmem(const Given& variable) {
  constexpr std::size_t kStep = std::size_t{512} << 20;
  variable.rewritten = from_symmetric_size(variable.value);
  const std::size_t least =
      parse_settings(with_fallbacks({}, {{"RAILYARD_HEAP_SIZE", variable.rewritten, variable.name}})).heap_size;
  return (variable.rewritten = fmt::format("{}M", (least / kStep + 1) * (kStep >> 20))).c_str();
}

const char* log_level_for_nvshmem(const Given& variable) {
  const std::string level = lowercase(variable.value);
  if (!is_among(level, {"version", "warn", "info", "abort", "trace"})) {
    refuse_value(variable, "VERSION, WARN, INFO, ABORT or TRACE");
  }
  return is_among(level, {"version", "warn"}) ? "warning" : "info";
}

/// NVSHMEM takes any word that does not begin like "no" for "yes".
bool is_on_for_nvshmem(const Given& variable) {
  return std::string_view("0nNfF").find(variable.value[0]) == std::string_view::npos;
}

const char* transports_without_p2p(const Given& variable) {
  return is_on_for_nvshmem(variable) ? "verbs,fabric" : nullptr;
}
const char* switched_off_if_on(const Given& variable) { return is_on_for_nvshmem(variable) ? "0" : nullptr; }
const char* doorbell_for_ibgda(const Given& variable) { return is_on_for_nvshmem(variable) ? "any" : "proxy"; }
const char* gid_index_for(const Given& variable) { return variable.value == "-1" ? nullptr : as_it_is(variable); }

/// Programs that ring from kernels say "none" to turn only NVSHMEM's proxy off, so that takes no route away.
const char* transports_for_remote(const Given& variable) {
  const std::string transport = lowercase(variable.value);
  if (!is_among(transport, {"ibrc", "ibdevx", "ucx", "libfabric", "none"})) {
    refuse_value(variable, "ibrc, ibdevx, ucx, libfabric or none");
  }
  return transport == "libfabric" ? "p2p,fabric" : nullptr;
}

struct Variable {
  const char* name;
  const char* setting;
  const char* (*translate)(const Given& variable) = as_it_is;
};

constexpr Variable kRocshmemVariables[] = {
    {"ROCSHMEM_HEAP_SIZE", "RAILYARD_HEAP_SIZE"},
    {"ROCSHMEM_USE_IB_HCA", "RAILYARD_NICS"},
    {"ROCSHMEM_HCA_LIST", "RAILYARD_NICS"},
    {"ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME", "RAILYARD_IFACE", interfaces_for},
    {"ROCSHMEM_BOOTSTRAP_TIMEOUT", "RAILYARD_TIMEOUT"},
    {"ROCSHMEM_GDA_TRAFFIC_CLASS", "RAILYARD_TRAFFIC_CLASS"},
    {"ROCSHMEM_GDA_NUM_QPS_PER_PE_DEFAULT_CTX", "RAILYARD_QPS_PER_RAIL"},
    {"ROCSHMEM_DEBUG_LEVEL", "RAILYARD_LOG", log_level_for},
    {"ROCSHMEM_BACKEND", "RAILYARD_TRANSPORTS", transports_for_backend},
    {"ROCSHMEM_BACKEND", "RAILYARD_DOORBELL", doorbell_for_backend},
    {"ROCSHMEM_DISABLE_MIXED_IPC", "RAILYARD_TRANSPORTS", transports_without_ipc},
};

constexpr Variable kNvshmemVariables[] = {
    {"NVSHMEM_SYMMETRIC_SIZE", "RAILYARD_HEAP_SIZE", heap_size_for_nvshmem},
    {"NVSHMEM_HCA_LIST", "RAILYARD_NICS"},
    {"NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", "RAILYARD_IFACE", interfaces_for},
    {"NVSHMEM_IB_GID_INDEX", "RAILYARD_GID_INDEX", gid_index_for},
    {"NVSHMEM_IB_TRAFFIC_CLASS", "RAILYARD_TRAFFIC_CLASS"},
    {"NVSHMEM_IB_SL", "RAILYARD_SERVICE_LEVEL"},
    {"NVSHMEM_DEBUG", "RAILYARD_LOG", log_level_for_nvshmem},
    {"NVSHMEM_DISABLE_P2P", "RAILYARD_TRANSPORTS", transports_without_p2p},
    {"NVSHMEM_REMOTE_TRANSPORT", "RAILYARD_TRANSPORTS", transports_for_remote},
    {"NVSHMEM_IB_ENABLE_IBGDA", "RAILYARD_DOORBELL", doorbell_for_ibgda},
    {"NVSHMEM_DISABLE_NVLS", "RAILYARD_MULTICAST", switched_off_if_on},
};

Fallbacks fallbacks_from(std::span<const Variable> variables, const Environment& environment, BadValue bad_value) {
  Fallbacks fallbacks;
  for (const auto& [name, setting, translate] : variables) {
    const Given given{name, std::string(given_value(environment, name))};
    if (given.value.empty() || !given_value(environment, setting).empty()) continue;
    try {
      if (const char* const value = translate(given)) fallbacks.push_back({setting, value, name});
    } catch (const Error&) {
      if (bad_value == BadValue::refuse) throw;
      fallbacks.push_back({setting, given.value, name});
    }
  }
  return fallbacks;
}

}  // namespace

std::string from_socket_ifname(std::string_view text) {
  const std::string_view marks = text.substr(0, text.find_first_not_of("^= "));
  const bool excludes = marks.find('^') != std::string_view::npos;
  std::string list;
  for (const std::string_view entry : split(text.substr(marks.size()), ", ")) {
    const std::string_view name = entry.substr(0, entry.find(':'));  // a port may follow
    list += fmt::format("{}{}", list.empty() ? (excludes ? "^" : "") : ",", name);
    if (marks.find('=') == std::string_view::npos) list += fmt::format(",{}*", name);
  }
  return list;
}

std::string to_socket_ifname(std::string_view list) {
  const std::size_t caret = list.find('^');
  const bool excludes = caret != std::string_view::npos && trim(list.substr(0, caret)).empty();
  if (!excludes) list = list.substr(0, caret);
  std::string names;
  for (const std::string_view name : split(list, ", ^")) {
    names += fmt::format("{}{}", names.empty() ? "" : ",", name.substr(0, name.find('*')));
  }
  return fmt::format("{}{}{}", excludes ? "^" : "", list.find('*') == std::string_view::npos ? "=" : "", names);
}

std::string from_symmetric_size(std::string_view text) {
  text = trim(text);
  std::string_view unit = text;
  const std::optional<double> number = take_number(unit);
  if (number == 0.0) return "1";
  const bool has_multiplier =
      number && !unit.empty() && std::string_view("kmgtKMGT").find(unit[0]) != std::string_view::npos;
  return std::string(has_multiplier ? text.substr(0, text.size() - unit.size() + 1) : text);
}

Fallbacks rocshmem_fallbacks(const Environment& environment, BadValue bad_value) {
  return fallbacks_from(kRocshmemVariables, environment, bad_value);
}

Fallbacks nvshmem_fallbacks(const Environment& environment, BadValue bad_value) {
  return fallbacks_from(kNvshmemVariables, environment, bad_value);
}

Fallbacks openshmem_fallbacks(const Environment& environment) {
  Fallbacks fallbacks;
  for (const std::string prefix : {"SHMEM_", "SMA_"}) {
    const auto size = environment.find(prefix + "SYMMETRIC_SIZE");
    if (size != environment.end()) {
      fallbacks.push_back(
          {"RAILYARD_HEAP_SIZE", from_symmetric_size(given_value(environment, size->first)), size->first});
    }
    if (environment.contains(prefix + "DEBUG")) fallbacks.push_back({"RAILYARD_LOG", "info", prefix + "DEBUG"});
  }
  return fallbacks;
}

Environment with_fallbacks(Environment environment, const Fallbacks& fallbacks) {
  for (const auto& [setting, value, source] : fallbacks) {
    std::string& ours = environment[setting];
    if (!trim(ours).empty()) continue;
    try {
      parse_settings({{setting, ours = value}});
    } catch (const Error& error) {
      fail(error.kind(), "{} stands for {}", source, error.what());
    }
  }
  return environment;
}

}  // namespace railyard
