#include "topology/discover/affinity.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "topology/hwloc/hwloc_topology.hpp"

namespace railyard {
namespace {

const char* const kNotBound = "Not bound (i.e., bound to all processors)";

using Mask = std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE>;

// Read before main(), so it shows the binding made by mpirun, srun, taskset or whatever started the process.
const Mask kInheritedMask = []() noexcept {
  Mask mask{};
  sched_getaffinity(0, sizeof mask, mask.data());  // It stays empty on failure.
  return mask;
}();

std::string as_layout(const Bindings& host, const CpuSet& bound) {
  std::string text;
  for (const Bindings::Socket& socket : host.sockets) {
    text += '[';
    for (const CpuSet& core : socket) {
      if (&core != &socket.front()) text += '/';
      for (const int cpu : core) text += std::ranges::binary_search(bound, cpu) ? 'B' : '.';
    }
    text += ']';
  }
  return text;
}

std::string as_resources(const Bindings& host, const CpuSet& bound) {
  std::vector<std::string> parts;
  std::size_t core_index = 0;
  for (std::size_t socket = 0; socket < host.sockets.size(); ++socket) {
    for (const CpuSet& core : host.sockets[socket]) {
      CpuSet threads;
      for (std::size_t i = 0; i < core.size(); ++i) {
        if (std::ranges::binary_search(bound, core[i])) threads.push_back(i);
      }
      if (!threads.empty()) {
        parts.push_back(fmt::format("socket {}[core {}[hwt {}]]", socket, core_index, format_cpu_list(threads)));
      }
      ++core_index;
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string inventory(const Bindings& host) {
  std::vector<std::string> parts;
  for (const Bindings::Socket& socket : host.sockets) {
    std::vector<std::size_t> threads;
    for (const CpuSet& core : socket) threads.push_back(core.size());
    std::string text = fmt::format("socket {} has {}", parts.size(), counted(socket.size(), "core"));
    if (std::ranges::adjacent_find(threads, std::not_equal_to()) != threads.end()) {
      text += fmt::format(" with ({}) hwts", fmt::join(threads, ", "));
    } else if (!threads.empty()) {
      text += fmt::format("{} with {}", threads.size() > 1 ? ", each" : "", counted(threads.front(), "hwt"));
    }
    parts.push_back(std::move(text));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

/// Being allowed on every available CPU is no binding, unless there is only one CPU.
bool is_bound(const Bindings& host, const CpuSet& cpus) {
  return !cpus.empty() && (cpus != host.available || cpus.size() == 1);
}

Bindings live_bindings(const HwlocTopology& topology) {
  Bindings bindings;
  std::vector<hwloc_obj_t> sockets = topology.objects(HWLOC_OBJ_PACKAGE);
  if (sockets.empty()) sockets.push_back(hwloc_get_root_obj(topology.get()));
  for (hwloc_obj_t socket : sockets) {
    std::vector<hwloc_obj_t> cores = topology.objects(HWLOC_OBJ_CORE, socket);
    if (cores.empty()) cores = topology.objects(HWLOC_OBJ_PU, socket);
    bindings.sockets.emplace_back();
    for (hwloc_obj_t core : cores) bindings.sockets.back().push_back(members_of(core->cpuset));
  }
  bindings.available = members_of(hwloc_topology_get_allowed_cpuset(topology.get()));
  for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof kInheritedMask, kInheritedMask.data())) bindings.inherited.push_back(cpu);
  }
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> set(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (set && hwloc_get_cpubind(topology.get(), set.get(), HWLOC_CPUBIND_PROCESS) == 0) {
    bindings.current = members_of(set.get());
  }
  return bindings;
}

}  // namespace

Affinity describe_affinity(const Bindings& bindings, const Environment& environment, AffinityFormat format) {
  if (format != AffinityFormat::resource && format != AffinityFormat::layout) {
    fail(ErrorKind::usage, "affinity: {} is no AffinityFormat; use resource or layout", static_cast<int>(format));
  }
  if (bindings.sockets.empty()) return {"Not supported", "Not supported", "Not supported"};
  const auto describe = format == AffinityFormat::layout ? as_layout : as_resources;
  const auto launcher = [&]() -> std::string {
    // Open MPI up to 4 says whether it bound the process, and some versions say to what.
    if (environment.contains("OMPI_MCA_orte_bound_at_launch")) {
      const auto record = environment.find("OMPI_MCA_orte_base_applied_binding");
      const CpuSet cpus =
          record == environment.end() ? bindings.inherited : parse_cpu_list(record->second).value_or(CpuSet{});
      return cpus.empty() || std::ranges::includes(cpus, bindings.available) ? kNotBound : describe(bindings, cpus);
    }
    if (environment.contains("OMPI_MCA_orte_launch")) return "Open MPI did not bind this process";
    if (!is_bound(bindings, bindings.inherited)) return "The launcher did not bind this process";
    return describe(bindings, bindings.inherited);
  };
  return {launcher(), is_bound(bindings, bindings.current) ? describe(bindings, bindings.current) : kNotBound,
          format == AffinityFormat::layout ? as_layout(bindings, {}) : inventory(bindings)};
}

Affinity affinity(AffinityFormat format) {
  Bindings bindings;
  try {
    bindings = live_bindings(HwlocTopology::live(HwlocTopology::Parts::cpus));
  } catch (const Error& error) {
    log(LogLevel::info, error.what());
  }
  return describe_affinity(bindings, process_environment(), format);
}

}  // namespace railyard
