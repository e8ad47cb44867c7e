#include "doubles/kfd_topology.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace railyard::test {
namespace {

struct Node {
  unsigned gpu_id = 0;
  std::string properties;
  std::map<int, KfdLink> direct;
  std::map<int, KfdLink> indirect;
};

KfdLink pcie(unsigned weight) { return {.xgmi = false, .weight = weight, .least_mb_per_s = 0, .most_mb_per_s = 0}; }

std::string gpu_properties(const KfdGpu& gpu, int index) {
  return fmt::format(
      "cpu_cores_count 0\nsimd_count 440\ncaches_count 1\nsimd_id_base {}\nmax_waves_per_simd 8\nlds_size_in_kb 64\n"
      "wave_front_size 64\narray_count 8\nsimd_arrays_per_engine 1\ncu_per_simd_array 14\nsimd_per_cu 4\n"
      "max_slots_scratch_cu 32\ngfx_target_version {}\nvendor_id 4098\ndevice_id {}\nlocation_id {}\ndomain {}\n"
      "drm_render_minor {}\nhive_id 1\nnum_sdma_engines 2\nnum_cp_queues 24\nmax_engine_clk_fcompute 1700\n"
      "capability 746037888\nfw_version 78\nunique_id {}\n",
      0x80001000U + index * 0x1000, gpu.target, gpu.device_id, gpu.location, gpu.domain, 128 + index, 0xabc000 + index);
}

void write_links(const ScratchFolder& folder, const std::string& path, int from, const std::map<int, KfdLink>& links) {
  int index = 0;
  for (const auto& [to, link] : links) {
    folder.write(
        fmt::format("{}/{}/properties", path, index++),
        fmt::format("type {}\nnode_from {}\nnode_to {}\nweight {}\nmin_bandwidth {}\nmax_bandwidth {}\nflags {}\n",
                    link.xgmi ? 11 : 2, from, to, link.weight, link.least_mb_per_s, link.most_mb_per_s,
                    link.refused ? 0x11 : 0x1));
  }
}

}  // namespace

void KfdTopology::write(const ScratchFolder& folder) const {
  std::vector<Node> nodes(sockets + gpus.size());
  for (int socket = 0; socket < sockets; ++socket) {
    nodes[socket].properties = "cpu_cores_count 1\nsimd_count 0\ncaches_count 0\ncpu_core_id_base 0\n";
  }
  for (int index = 0; index < std::ssize(gpus); ++index) {
    Node& node = nodes[sockets + index];
    node.gpu_id = 1000 + index;
    node.properties = gpu_properties(gpus[index], index);
    for (int socket = 0; socket < sockets; ++socket) {
      const bool near = socket == gpus[index].socket;
      (near ? node.direct : node.indirect)[socket] = pcie(near ? 20 : 52);
      (near ? nodes[socket].direct : nodes[socket].indirect)[sockets + index] = pcie(near ? 20 : 52);
    }
  }
  for (const auto& [ends, link] : links) {
    const auto list = link.xgmi ? &Node::direct : &Node::indirect;
    (nodes[sockets + ends.first].*list)[sockets + ends.second] = link;
    (nodes[sockets + ends.second].*list)[sockets + ends.first] = link;
  }

  folder.write("generation_id", "1\n");
  folder.write("system_properties", "platform_oem 0\nplatform_id 0\nplatform_rev 0\n");
  for (int id = 0; id < std::ssize(nodes); ++id) {
    Node& node = nodes[id];
    const std::string path = fmt::format("nodes/{}", id);
    node.properties += fmt::format("mem_banks_count 1\nio_links_count {}\n", node.direct.size());
    write_links(folder, path + "/io_links", id, node.direct);
    if (lists_pcie_peers) {
      node.properties += fmt::format("p2p_links_count {}\n", node.indirect.size());
      write_links(folder, path + "/p2p_links", id, node.indirect);
    }
    folder.write(path + "/properties", node.properties);
    folder.write(path + "/gpu_id", fmt::format("{}\n", node.gpu_id));
    folder.write(
        path + "/mem_banks/0/properties",
        fmt::format("heap_type {}\nsize_in_bytes 68719476736\nflags 0\nwidth 4096\n", node.gpu_id == 0 ? 0 : 1));
    if (node.gpu_id != 0) folder.write(path + "/caches/0/properties", "level 1\nsize 16\ncache_line_size 64\ntype 9\n");
  }
}

}  // namespace railyard::test
