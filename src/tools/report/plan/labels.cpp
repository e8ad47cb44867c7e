#include "tools/report/plan/labels.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace railyard {

std::string port_label(const std::string& nic, int port) { return port == 1 ? nic : fmt::format("{}:{}", nic, port); }

std::string describe(const RailPair& pair) {
  const auto gid = [](std::optional<int> index) { return index ? fmt::format(" GID {}", *index) : ""; };
  return fmt::format("{}{} -> {}{}", port_label(pair.nic, pair.port), gid(pair.gid_index),
                     port_label(pair.peer_nic, pair.peer_port), gid(pair.peer_gid_index));
}

std::string describe(const Path& path) {
  return fmt::format("{}, {}, {:g} GB/s", to_string(path.type), counted(path.hops, "hop"), path.gbs);
}

}  // namespace railyard
