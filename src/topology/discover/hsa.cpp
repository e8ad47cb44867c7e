#include <dlfcn.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "base/error.hpp"
#include "base/shared_library.hpp"
#include "topology/discover/amd_nodes.hpp"

namespace railyard {
namespace {

/// Holds a reference to the HSA runtime. It is reference-counted, so a program that already uses HIP is not disturbed.
class Hsa {
 public:
  Hsa() { check(library_.get<decltype(hsa_init)>("hsa_init")(), "hsa_init"); }
  Hsa(const Hsa&) = delete;
  Hsa& operator=(const Hsa&) = delete;
  ~Hsa() { shut_down_(); }

  std::vector<hsa_agent_t> agents() const {
    std::vector<hsa_agent_t> found;
    check(iterate_agents_(append<hsa_agent_t>, &found), "hsa_iterate_agents");
    return found;
  }

  template <class T>
  T info(hsa_agent_t agent, int attribute) const {
    T value{};
    check(agent_info_(agent, static_cast<hsa_agent_info_t>(attribute), &value), "hsa_agent_get_info");
    return value;
  }

  std::string text(hsa_agent_t agent, int attribute) const {
    const auto letters = info<std::array<char, 64>>(agent, attribute);
    return {letters.data(), strnlen(letters.data(), letters.size())};
  }

  /// The agent's own memory. Coarse-grained if it has such: peers on PCIe are refused the fine-grained kind by default.
  std::optional<hsa_amd_memory_pool_t> memory_of(hsa_agent_t agent) const {
    std::vector<hsa_amd_memory_pool_t> pools;
    check(iterate_pools_(agent, append<hsa_amd_memory_pool_t>, &pools), "hsa_amd_agent_iterate_memory_pools");
    std::optional<hsa_amd_memory_pool_t> global;
    for (const hsa_amd_memory_pool_t pool : pools) {
      if (pool_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT) != HSA_AMD_SEGMENT_GLOBAL) continue;
      global = pool;
      if (pool_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS) & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)
        break;
    }
    return global;
  }

  /// Absent where `agent` may not map `memory`.
  std::optional<AmdLink> link(hsa_agent_t agent, hsa_amd_memory_pool_t memory) const {
    const char* const call = "hsa_amd_agent_memory_pool_get_info";
    std::uint32_t count = 0;
    check(access_info_(agent, memory, HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS, &count), call);
    if (count == 0) return std::nullopt;
    std::vector<hsa_amd_memory_pool_link_info_t> hops(count);
    check(access_info_(agent, memory, HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO, hops.data()), call);

    AmdLink link{.xgmi = true, .least_mb_per_s = hops[0].min_bandwidth, .most_mb_per_s = hops[0].max_bandwidth};
    for (const auto& hop : hops) {
      link.xgmi = link.xgmi && hop.link_type == HSA_AMD_LINK_INFO_TYPE_XGMI;
      link.weight += hop.numa_distance;
    }
    return link;
  }

 private:
  template <class T>
  static hsa_status_t append(T item, void* list) {
    static_cast<std::vector<T>*>(list)->push_back(item);
    return HSA_STATUS_SUCCESS;
  }

  void check(hsa_status_t status, const char* call) const {
    if (status == HSA_STATUS_SUCCESS) return;
    const char* reason = "unknown error";
    status_string_(status, &reason);
    fail(ErrorKind::system, "{} failed: {}", call, reason);
  }

  std::uint32_t pool_info(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t attribute) const {
    std::uint32_t value = 0;
    check(pool_info_(pool, attribute, &value), "hsa_amd_memory_pool_get_info");
    return value;
  }

  SharedLibrary library_{"libhsa-runtime64.so.1"};
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define RAILYARD_HSA_CALL(member, name) decltype(name)* member = library_.get<decltype(name)>(#name)
  RAILYARD_HSA_CALL(shut_down_, hsa_shut_down);
  RAILYARD_HSA_CALL(status_string_, hsa_status_string);
  RAILYARD_HSA_CALL(iterate_agents_, hsa_iterate_agents);
  RAILYARD_HSA_CALL(agent_info_, hsa_agent_get_info);
  RAILYARD_HSA_CALL(iterate_pools_, hsa_amd_agent_iterate_memory_pools);
  RAILYARD_HSA_CALL(pool_info_, hsa_amd_memory_pool_get_info);
  RAILYARD_HSA_CALL(access_info_, hsa_amd_agent_memory_pool_get_info);
#undef RAILYARD_HSA_CALL
};

AmdGpuNode describe(const Hsa& hsa, hsa_agent_t agent) {
  AmdGpuNode gpu{.bus = amd_bus_id(hsa.info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_DOMAIN),
                                   hsa.info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_BDFID)),
                 .arch = hsa.text(agent, HSA_AGENT_INFO_NAME),
                 .model = hsa.text(agent, HSA_AMD_AGENT_INFO_PRODUCT_NAME),
                 .uuid = hsa.text(agent, HSA_AMD_AGENT_INFO_UUID)};
  if (gpu.uuid == "GPU-XX") gpu.uuid.clear();  // HSA's value for "no UUID"
  return gpu;
}

}  // namespace

bool may_read_hsa_agents() {
  const bool has_profiler = dlsym(RTLD_DEFAULT, "rocprofiler_configure") != nullptr ||
                            std::getenv("ROCP_TOOL_LIBRARIES") != nullptr || std::getenv("HSA_TOOLS_LIB") != nullptr;
  if (!has_profiler) return true;
  auto* const get_info = reinterpret_cast<decltype(hsa_system_get_info)*>(dlsym(RTLD_DEFAULT, "hsa_system_get_info"));
  std::uint16_t version = 0;
  return get_info != nullptr && get_info(HSA_SYSTEM_INFO_VERSION_MAJOR, &version) == HSA_STATUS_SUCCESS;
}

AmdNodes read_hsa_agents() {
  const Hsa hsa;
  AmdNodes nodes;
  std::map<std::uint32_t, hsa_agent_t> gpu_agents;
  std::map<std::uint32_t, hsa_amd_memory_pool_t> memories;
  for (const hsa_agent_t agent : hsa.agents()) {
    const auto id = hsa.info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_DRIVER_NODE_ID);
    const auto type = hsa.info<std::uint32_t>(agent, HSA_AGENT_INFO_DEVICE);
    if (type == HSA_DEVICE_TYPE_CPU) {
      nodes.cpus.push_back(id);
    } else if (type == HSA_DEVICE_TYPE_GPU) {
      nodes.gpus[id] = describe(hsa, agent);
      gpu_agents[id] = agent;
    } else {
      continue;
    }
    if (const auto memory = hsa.memory_of(agent)) memories[id] = *memory;
  }

  for (const auto& [from, agent] : gpu_agents) {
    for (const auto& [to, memory] : memories) {
      if (to == from) continue;
      if (const auto link = hsa.link(agent, memory)) nodes.gpus[from].links[to] = *link;
    }
  }
  return nodes;
}

}  // namespace railyard
