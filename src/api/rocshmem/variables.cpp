#include <algorithm>
#include <cstdlib>

#include "api/rocshmem/face.hpp"
#include "base/text.hpp"

namespace railyard::roc::host {
namespace {

/// Without case, spaces and quotes. Empty if unset.
std::string word_in(const char* variable) {
  const char* const value = std::getenv(variable);
  const std::vector<std::string_view> words = railyard::split(value != nullptr ? value : "", "\"'");
  return words.empty() ? "" : lowercase(words.front());
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

[[noreturn]] void refuse_value(const char* variable, const char* accepts) {
  fail(ErrorKind::usage, "{} is \"{}\", but it takes {}", variable, std::getenv(variable), accepts);
}

const char* log_level_for(const char* variable) {
  const std::string word = word_in(variable);
  const std::string_view level = trim(std::string_view(word).substr(0, word.find(':')));
  if (level.empty()) return nullptr;
  if (is_among(level, {"none", "error"})) return "error";
  if (is_among(level, {"warn", "version", "env"})) return "warning";
  if (is_among(level, {"info", "api", "trace"})) return "info";
  refuse_value(variable, "NONE, ERROR, WARN, VERSION, ENV, INFO, API or TRACE");
}

const char* transports_for_backend(const char* variable) {
  const std::string backend = word_in(variable);
  if (!is_among(backend, {"", "ipc", "ro", "gda"})) refuse_value(variable, "ipc, ro or gda");
  return backend == "ipc" ? "p2p" : nullptr;
}

const char* transports_without_ipc(const char* variable) {
  const std::string word = word_in(variable);
  if (is_among(word, {"", "0", "false", "no", "off"})) return nullptr;
  if (!is_among(word, {"1", "true", "yes", "on"})) refuse_value(variable, "0 or 1");
  return "verbs,fabric";
}

const char* as_it_is(const char* variable) { return word_in(variable).empty() ? nullptr : std::getenv(variable); }

struct Variable {
  const char* name;
  const char* setting;
  const char* (*translate)(const char* variable) = as_it_is;
};

constexpr Variable kVariables[] = {
    {"ROCSHMEM_HEAP_SIZE", "RAILYARD_HEAP_SIZE"},
    {"ROCSHMEM_USE_IB_HCA", "RAILYARD_NICS"},
    {"ROCSHMEM_HCA_LIST", "RAILYARD_NICS"},
    {"ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME", "RAILYARD_IFACE"},
    {"ROCSHMEM_BOOTSTRAP_TIMEOUT", "RAILYARD_TIMEOUT"},
    {"ROCSHMEM_GDA_TRAFFIC_CLASS", "RAILYARD_TRAFFIC_CLASS"},
    {"ROCSHMEM_GDA_NUM_QPS_PER_PE_DEFAULT_CTX", "RAILYARD_QPS_PER_RAIL"},
    {"ROCSHMEM_DEBUG_LEVEL", "RAILYARD_LOG", log_level_for},
    {"ROCSHMEM_BACKEND", "RAILYARD_TRANSPORTS", transports_for_backend},
    {"ROCSHMEM_DISABLE_MIXED_IPC", "RAILYARD_TRANSPORTS", transports_without_ipc},
};

}  // namespace

detail::FaceOptions options_from_variables() {
  detail::FaceOptions options;
  for (const auto& [name, setting, translate] : kVariables) {
    if (!word_in(setting).empty()) continue;
    if (const char* const value = translate(name)) options.fallbacks.push_back({setting, value, name});
  }
  return options;
}

}  // namespace railyard::roc::host
