#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "topology/formats/hwloc_xml.hpp"
#include "topology/formats/snapshot.hpp"
#include "topology/formats/xml_file.hpp"
#include "topology/hwloc/hwloc_tree.hpp"
#include "topology/model/coherent_gpus.hpp"
#include "topology/model/limits.hpp"
#include "topology/model/normalise.hpp"

namespace railyard {
namespace {

constexpr std::uint16_t kEthernetClass = 0x0200;
constexpr std::uint16_t kInfinibandClass = 0x0207;
constexpr double kIdleGts = 2.5;

/// hwloc keeps only the product of speed and width. Of the links that give it, this is the widest.
std::optional<PcieLink> link_above(hwloc_obj_t object) {
  const auto speed_of = [](hwloc_obj_t pci) { return bus_of(pci) ? pci->attr->pcidev.linkspeed : 0; };
  const double speed = speed_of(object) > 0 ? speed_of(object) : speed_of(object->parent);
  if (!(speed > 0)) return std::nullopt;
  std::optional<PcieLink> best;
  double least_error = INFINITY;
  for (const int width : {16, 8, 4, 2, 1}) {
    for (const double gts : {2.5, 5.0, 8.0, 16.0, 32.0, 64.0}) {
      const double error = std::abs(gts * width / 8 * (gts < 8 ? 8 / 10.0 : 128 / 130.0) - speed);
      if (error >= least_error) continue;
      least_error = error;
      best = PcieLink{gts, width};
    }
  }
  return best;
}

std::vector<hwloc_obj_t> os_devices(hwloc_obj_t parent) {
  std::vector<hwloc_obj_t> found;
  for (hwloc_obj_t child = parent->io_first_child; child != nullptr; child = child->next_sibling) {
    if (child->type == HWLOC_OBJ_OS_DEVICE && child->name != nullptr) found.push_back(child);
  }
  return found;
}

#if HWLOC_API_VERSION >= 0x00030000
bool has_type(hwloc_obj_t device, unsigned long type) { return (device->attr->osdev.types & type) != 0; }
#else
bool has_type(hwloc_obj_t device, hwloc_obj_osdev_type_t type) { return device->attr->osdev.type == type; }
#endif

/// Each runtime lists an OS device for each partition. Where AMD's driver gives a partition a PCI function that does
/// not exist, hwloc hangs it from the bridge above the GPU.
int partitions_of(const PciDevice& device) {
  std::vector<hwloc_obj_t> logical = os_devices(device.object);
  hwloc_obj_t bridge = device.object->parent;
  const bool is_end_of_link = bus_of(bridge) && device.place.bus.device == 0 && device.place.bus.function == 0;
  if (is_end_of_link) std::ranges::copy(os_devices(bridge), std::back_inserter(logical));
  std::map<std::string_view, int> counts;
  int most = 1;
  for (hwloc_obj_t object : logical) {
    const std::string_view name = object->name;
    const std::string_view runtime =
        name.substr(0, name.find_last_not_of("0123456789") + 1);  // "opencl0d" of "opencl0d3"
    if (runtime == "rsmi" || runtime == "cuda" || runtime == "nvml" || runtime.starts_with("opencl")) {
      most = std::max(most, ++counts[runtime]);
    }
  }
  return most;
}

Gpu describe_gpu(const PciDevice& device, const PciPlace& place) {
  auto gpu = device_at<Gpu>(place);
  const auto fill = [](std::string& field, hwloc_obj_t object, const char* name) {
    if (field.empty()) field = info_of(object, name);
  };
  for (hwloc_obj_t child : os_devices(device.object)) {
    fill(gpu.model, child, "GPUModel");
    for (const char* name : {"NVIDIAUUID", "AMDUUID"}) fill(gpu.uuid, child, name);
    for (const char* name : {"NVIDIASerial", "AMDSerial"}) fill(gpu.serial, child, name);
  }
  fill(gpu.model, device.object, "PCIDevice");
  identify(gpu, device.identity);
  gpu.partitions = partitions_of(device);
  // The file holds the link's speed at the time of export, and an idle GPU drops to the lowest.
  if (gpu.pcie && gpu.pcie->gts == kIdleGts) gpu.pcie.reset();
  return gpu;
}

// The GIDs are left out: without their types they cannot be paired.
std::vector<Port> ports_of(hwloc_obj_t verbs_device, const PciIdentity& id) {
  constexpr std::string_view kActive = "4";
  const auto link_of = [&](std::optional<int> lid) -> std::optional<LinkLayer> {
    if (lid || id.kind == kInfinibandClass) return LinkLayer::infiniband;
    return id.kind == kEthernetClass ? std::optional(LinkLayer::ethernet) : std::nullopt;
  };
  std::vector<Port> ports;
  for (int number = 1; std::cmp_less_equal(number, kMaxPorts); ++number) {
    const std::string_view state = info_of(verbs_device, fmt::format("Port{}State", number).c_str());
    if (state.empty()) break;
    std::string_view lid = info_of(verbs_device, fmt::format("Port{}LID", number).c_str());
    if (lid.starts_with("0x")) lid.remove_prefix(2);
    Port port{.number = number, .active = state == kActive, .lid = parse_number<std::uint16_t>(lid, 16)};
    if (port.lid == 0) port.lid.reset();
    port.link = link_of(port.lid);
    ports.push_back(port);
  }
  if (ports.empty()) ports.push_back({.link = link_of(std::nullopt)});
  return ports;
}

std::vector<Nic> describe_nics(const PciDevice& device) {
  std::vector<Nic> nics;
  std::string interface;
  for (hwloc_obj_t child : os_devices(device.object)) {
    if (has_type(child, HWLOC_OBJ_OSDEV_OPENFABRICS)) {
      nics.push_back({.name = to_valid_utf8(child->name), .ports = ports_of(child, device.identity)});
      nics.back().guid = guid_name(info_of(child, "SysImageGUID"));
    } else if (has_type(child, HWLOC_OBJ_OSDEV_NETWORK)) {
      interface = to_valid_utf8(child->name);
    }
  }
  if (nics.empty() && is_slingshot(device.identity)) nics.push_back({.name = interface, .ports = {Port{}}});
  return nics;
}

void add_nic(Machine& machine, Nic nic, const PciDevice& device) {
  put_at(nic, with_links(device, link_above, machine));
  identify(nic, device.identity);
  nic.model = info_of(device.object, "PCIDevice");
  if (nic.api == NicApi::fabric) {
    for (Port& port : nic.ports) port.link.reset();
  }
  for (int i = 0; trim(nic.name).empty() || find_nic(machine, nic.name) != nullptr; ++i) {
    nic.name = fmt::format("nic{}", machine.nics.size() + i);
  }
  machine.nics.push_back(std::move(nic));
}

}  // namespace

Machine read_hwloc_xml(XmlFile& file) {
  const HwlocTopology topology = load_hwloc_xml(file);
  Machine machine = describe_host(topology);
  const std::vector<PciDevice> devices = pci_devices(topology);
  if (devices.empty()) warn(machine, "holds no PCI devices; export it with `lstopo --whole-io --of xml`");
  for (const PciDevice& device : devices) {
    if (is_compute_gpu(device.identity)) {
      machine.gpus.push_back(describe_gpu(device, with_links(device, link_above, machine)));
    } else {
      for (Nic& nic : describe_nics(device)) add_nic(machine, std::move(nic), device);
    }
    if (machine.gpus.size() > kMaxGpus || machine.nics.size() > kMaxNics) {
      file.refuse(file.root(), fmt::format("at {}: more devices than the limit of {} GPUs and {} NICs",
                                           to_string(device.place.bus), kMaxGpus, kMaxNics));
    }
  }
  add_gpu_links(topology, machine);
  for (const PciDevice& device : devices) {
    if (is_compute_gpu(device.identity)) identify_coherent(*find_gpu(machine, device.place.bus), device.identity);
  }
  normalise(machine);
  return machine;
}

}  // namespace railyard
