#include "topology/hwloc/hwloc_topology.hpp"

#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"

namespace railyard {
namespace {

template <class Get>
HwlocMatrix copy_matrix(hwloc_topology_t topology, Get get) {
  unsigned count = 1;
  hwloc_distances_s* found = nullptr;
  if (get(&count, &found) != 0 || count == 0) return {};
  const auto release = [topology](hwloc_distances_s* matrix) { hwloc_distances_release(topology, matrix); };
  const std::unique_ptr<hwloc_distances_s, decltype(release)> owner(found, release);
  const std::size_t size = found->nbobjs;
  return {{found->objs, found->objs + size}, {found->values, found->values + size * size}};
}

}  // namespace

HwlocTopology::HwlocTopology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) fail(ErrorKind::system, "hwloc cannot start: {}", errno_text(errno));
  topology_.reset(topology);
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
}

HwlocTopology HwlocTopology::live(Parts parts) {
  HwlocTopology topology;
  // These components start GPU runtimes, contact an X server, or move the thread to each CPU in turn; sysfs has all we
  // need. Excluding one that this hwloc lacks returns an error, which is harmless.
  for (const char* name : {"x86", "pci", "opencl", "cuda", "nvml", "rsmi", "levelzero", "gl"}) {
    hwloc_topology_set_components(topology.get(), HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, name);
  }
  if (parts == Parts::cpus_and_pci) {
    hwloc_topology_set_type_filter(topology.get(), HWLOC_OBJ_BRIDGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology.get(), HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  }
  if (hwloc_topology_load(topology.get()) != 0) {
    fail(ErrorKind::system, "hwloc cannot read this machine: {}; check that /sys is mounted", errno_text(errno));
  }
  return topology;
}

std::optional<HwlocTopology> HwlocTopology::from_xml(const std::string& xml) {
  HwlocTopology topology;
  hwloc_topology_set_io_types_filter(topology.get(), HWLOC_TYPE_FILTER_KEEP_ALL);
  const int length_with_terminator = static_cast<int>(xml.size() + 1);
  if (hwloc_topology_set_xmlbuffer(topology.get(), xml.c_str(), length_with_terminator) != 0) return std::nullopt;
  if (hwloc_topology_load(topology.get()) != 0) return std::nullopt;
  return topology;
}

std::vector<hwloc_obj_t> HwlocTopology::objects(hwloc_obj_type_t type, hwloc_obj_t within) const {
  std::vector<hwloc_obj_t> found;
  for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_obj_by_type(get(), type, object)) != nullptr;) {
    if (within == nullptr || hwloc_obj_is_in_subtree(get(), object, within) != 0) found.push_back(object);
  }
  return found;
}

CpuSet members_of(hwloc_const_bitmap_t set) {
  CpuSet members;
  for (int i = hwloc_bitmap_first(set); i >= 0 && i < kMaxCpus; i = hwloc_bitmap_next(set, i)) members.push_back(i);
  return members;
}

std::string_view info_of(hwloc_obj_t object, const char* name) {
  const char* value = hwloc_obj_get_info_by_name(object, name);
  return value == nullptr ? "" : trim(value);
}

HwlocMatrix matrix_named(const HwlocTopology& topology, const char* name) {
  return copy_matrix(topology.get(), [&](unsigned* count, hwloc_distances_s** found) {
    return hwloc_distances_get_by_name(topology.get(), name, count, found, 0);
  });
}

HwlocMatrix numa_latencies(const HwlocTopology& topology) {
  return copy_matrix(topology.get(), [&](unsigned* count, hwloc_distances_s** found) {
    return hwloc_distances_get_by_type(topology.get(), HWLOC_OBJ_NUMANODE, count, found,
                                       HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
  });
}

}  // namespace railyard
