#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "topology/formats/hwloc_xml.hpp"
#include "topology/hwloc/hwloc_tree.hpp"

namespace railyard {
namespace {

constexpr hwloc_uint64_t kHighestBandwidth = 100'000'000;

/// A matrix names a GPU by one of the OS devices under its PCI device.
Gpu* gpu_of(hwloc_obj_t object, Machine& machine) {
  const auto bus = bus_of(object->type == HWLOC_OBJ_OS_DEVICE ? object->parent : object);
  return bus ? find_gpu(machine, *bus) : nullptr;
}

/// The matrix holds the sum of a pair's links, each at the nominal rate of its NVLink version.
int nvlink_count(const Gpu& gpu, int megabytes_per_second) {
  const int generation = compute_capability(gpu).value_or(megabytes_per_second % 25000 == 0 ? 70 : 60);
  const int each = generation < 70 ? 20000 : generation < 100 ? 25000 : 50000;
  return std::max(1, (megabytes_per_second + each / 2) / each);
}

void add_nvlinks(const HwlocTopology& topology, Machine& machine) {
  const HwlocMatrix matrix = matrix_named(topology, "NVLinkBandwidth");
  for (std::size_t i = 0; i < matrix.objects.size(); ++i) {
    Gpu* gpu = gpu_of(matrix.objects[i], machine);
    for (std::size_t j = 0; gpu != nullptr && j < matrix.objects.size(); ++j) {
      const int bandwidth = std::min(std::max(matrix.at(i, j), matrix.at(j, i)), kHighestBandwidth);
      if (i == j || bandwidth == 0) continue;
      GpuLink link{GpuLinkType::nvlink, std::nullopt, nvlink_count(*gpu, bandwidth), bandwidth};
      hwloc_obj_t far_end = matrix.objects[j];
      if (const Gpu* peer = gpu_of(far_end, machine)) {
        link.to = peer->bus;
      } else if (hwloc_obj_type_is_io(far_end->type) == 0) {
        link.to_cpu = true;
        if (const auto numa = numa_node_of(topology, far_end); numa != gpu->numa) link.cpu_numa = numa;
      } else if (far_end->type == HWLOC_OBJ_PCI_DEVICE) {
        link.switch_bus = bus_of(far_end);
      } else {
        continue;
      }
      gpu->links.push_back(link);
    }
  }
}

/// Each partition of either GPU lists the link again.
void add_xgmi_once(Gpu& gpu, const GpuLink& link) {
  if (std::ranges::count(gpu.links, link.to, &GpuLink::to) == 0) gpu.links.push_back(link);
}

// hwloc writes one fixed figure for each pair with XGMI, so only its presence counts.
bool add_xgmi_from_matrix(const HwlocTopology& topology, Machine& machine) {
  const HwlocMatrix matrix = matrix_named(topology, "XGMIBandwidth");
  const HwlocMatrix hops = matrix_named(topology, "XGMIHops");
  std::vector<Gpu*> gpus;
  gpus.reserve(matrix.objects.size());
  for (hwloc_obj_t object : matrix.objects) gpus.push_back(gpu_of(object, machine));
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    for (std::size_t j = 0; j < gpus.size(); ++j) {
      if (gpus[i] == nullptr || gpus[j] == nullptr || gpus[i] == gpus[j] || matrix.at(i, j) == 0) continue;
      GpuLink link{GpuLinkType::xgmi, gpus[j]->bus};
      if (hops.objects == matrix.objects) link.hops = std::clamp<hwloc_uint64_t>(hops.at(i, j), 1, gpus.size());
      add_xgmi_once(*gpus[i], link);
    }
  }
  return !gpus.empty();
}

/// Before 2.5, hwloc gave each GPU a list of names and no matrix.
void add_xgmi_from_lists(const HwlocTopology& topology, Machine& machine) {
  const std::vector<hwloc_obj_t> devices = topology.objects(HWLOC_OBJ_OS_DEVICE);
  std::map<std::string_view, Gpu*> gpus;
  for (hwloc_obj_t device : devices) {
    if (Gpu* gpu = gpu_of(device, machine); gpu != nullptr && device->name != nullptr) gpus[device->name] = gpu;
  }
  for (hwloc_obj_t device : devices) {
    Gpu* gpu = gpu_of(device, machine);
    for (const std::string_view name : split(info_of(device, "XGMIPeers"), " ")) {
      if (gpu != nullptr && gpus.contains(name)) add_xgmi_once(*gpu, {GpuLinkType::xgmi, gpus[name]->bus});
    }
  }
}

}  // namespace

void add_gpu_links(const HwlocTopology& topology, Machine& machine) {
  add_nvlinks(topology, machine);
  if (!add_xgmi_from_matrix(topology, machine)) add_xgmi_from_lists(topology, machine);
}

}  // namespace railyard
