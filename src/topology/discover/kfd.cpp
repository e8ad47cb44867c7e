#include <fmt/core.h>

#include <fstream>
#include <optional>

#include "topology/discover/amd_nodes.hpp"

namespace railyard {
namespace {

using Properties = std::map<std::string, std::uint64_t>;

/// Absent past the last entry; empty for a GPU that the process's control group may not see.
std::optional<Properties> read_properties(const std::string& folder) {
  std::ifstream file(folder + "/properties");
  if (!file.is_open()) return std::nullopt;
  Properties properties;
  std::string name;
  for (std::uint64_t value = 0; file >> name >> value;) properties[name] = value;
  return properties;
}

/// 90010 is gfx90a: a decimal major number, then one hexadecimal digit each for minor and stepping.
std::string arch_of(std::uint64_t version) {
  return version == 0 ? "" : fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
}

void read_links(const std::string& folder, std::uint64_t count, AmdGpuNode& gpu) {
  constexpr std::uint64_t xgmi_type = 11;
  constexpr std::uint64_t peer_access_refused = 0x11;  // "the flags are valid" and "no peer-to-peer DMA"
  for (std::uint64_t index = 0; index < count; ++index) {
    Properties link = read_properties(fmt::format("{}/{}", folder, index)).value_or(Properties{});
    if (link.empty() || (link["flags"] & peer_access_refused) == peer_access_refused) continue;
    gpu.links[link["node_to"]] = {.xgmi = link["type"] == xgmi_type,
                                  .weight = static_cast<std::uint32_t>(link["weight"]),
                                  .least_mb_per_s = static_cast<std::uint32_t>(link["min_bandwidth"]),
                                  .most_mb_per_s = static_cast<std::uint32_t>(link["max_bandwidth"])};
  }
}

}  // namespace

AmdNodes read_kfd_nodes() {
  AmdNodes nodes;
  for (std::uint32_t id = 0;; ++id) {
    const std::string path = fmt::format("/sys/devices/virtual/kfd/kfd/topology/nodes/{}", id);
    std::optional<Properties> found = read_properties(path);
    if (!found) return nodes;
    Properties& node = *found;
    if (node["cpu_cores_count"] > 0) nodes.cpus.push_back(id);
    if (node["simd_count"] == 0) continue;

    AmdGpuNode& gpu = nodes.gpus[id];
    gpu.bus = amd_bus_id(node["domain"], node["location_id"]);
    gpu.arch = arch_of(node["gfx_target_version"]);
    if (node["unique_id"] != 0) gpu.uuid = fmt::format("GPU-{:016x}", node["unique_id"]);
    gpu.lists_all_peers = node.contains("p2p_links_count");
    read_links(path + "/io_links", node["io_links_count"], gpu);
    read_links(path + "/p2p_links", node["p2p_links_count"], gpu);
  }
}

}  // namespace railyard
