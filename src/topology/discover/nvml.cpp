#include <fmt/format.h>
#include <nvml.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"
#include "base/shared_library.hpp"
#include "topology/discover/gpu_drivers.hpp"
#include "topology/model/normalise.hpp"

namespace railyard {
namespace {

// Names a function twice: for its signature in the header and for its symbol in the library.
#define RAILYARD_NVML_CALL(name) \
  Call<decltype(name)> { #name }

template <class Function>
struct Call {
  const char* name;
};

/// Holds a reference to NVML, which is reference-counted. Failed calls become warnings in the Machine.
class Nvml {
 public:
  /// Throws a system error if the library or the driver is absent.
  explicit Nvml(Machine& machine) : machine_(machine) {
    const nvmlReturn_t status = library_.get<decltype(nvmlInit_v2)>("nvmlInit_v2")();
    if (status != NVML_SUCCESS) fail(ErrorKind::system, "nvmlInit_v2 failed: {}", error_string_(status));
  }
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() { shut_down_(); }

  /// Calls a function whose last parameter receives the answer. Absent if the driver or the GPU has none.
  template <class T, class Function, class... Arguments>
  std::optional<T> ask(Call<Function> call, Arguments... arguments) {
    T answer{};
    return succeeds(call, arguments..., &answer) ? std::optional(answer) : std::nullopt;
  }

  template <class Function>
  std::string text(Call<Function> call, nvmlDevice_t device) {
    std::array<char, NVML_DEVICE_NAME_V2_BUFFER_SIZE + 1> letters{};
    return succeeds(call, device, letters.data(), NVML_DEVICE_NAME_V2_BUFFER_SIZE) ? letters.data() : "";
  }

  template <class Function, class... Arguments>
  bool succeeds(Call<Function> call, Arguments... arguments) {
    last_status_ = NVML_ERROR_FUNCTION_NOT_FOUND;
    Function* const function = library_.find<Function>(call.name);
    if (function == nullptr) return false;  // an older driver
    const nvmlReturn_t status = function(arguments...);
    last_status_ = status;
    // These are how NVML says that a GPU lacks a feature or a link, or belongs to another control group.
    const bool ordinary = status == NVML_SUCCESS || status == NVML_ERROR_NOT_SUPPORTED ||
                          status == NVML_ERROR_INVALID_ARGUMENT || status == NVML_ERROR_NO_PERMISSION ||
                          status == NVML_ERROR_NOT_FOUND;
    if (!ordinary) {
      warn(machine_, fmt::format("{} failed: {}. The NVIDIA GPUs may be described in part; check them with nvidia-smi",
                                 call.name, error_string_(status)));
    }
    return status == NVML_SUCCESS;
  }

  /// Whether the last call failed because its GPU has fallen off the bus.
  bool met_lost_gpu() const { return last_status_ == NVML_ERROR_GPU_IS_LOST; }

 private:
  Machine& machine_;
  nvmlReturn_t last_status_ = NVML_SUCCESS;
  SharedLibrary library_{"libnvidia-ml.so.1"};
  decltype(nvmlShutdown)* shut_down_ = library_.get<decltype(nvmlShutdown)>("nvmlShutdown");
  decltype(nvmlErrorString)* error_string_ = library_.get<decltype(nvmlErrorString)>("nvmlErrorString");
};

/// Above the header's limit, which may be older than the driver.
constexpr unsigned kMostLinks = 64;

using Devices = std::map<BusId, nvmlDevice_t>;

BusId bus_of(const nvmlPciInfo_t& pci) {
  return {pci.domain, static_cast<std::uint8_t>(pci.bus), static_cast<std::uint8_t>(pci.device), 0};
}

Devices list_devices(Nvml& nvml) {
  Devices devices;
  const unsigned count = nvml.ask<unsigned>(RAILYARD_NVML_CALL(nvmlDeviceGetCount_v2)).value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    const auto device = nvml.ask<nvmlDevice_t>(RAILYARD_NVML_CALL(nvmlDeviceGetHandleByIndex_v2), index);
    if (!device) continue;
    const auto pci = nvml.ask<nvmlPciInfo_t>(RAILYARD_NVML_CALL(nvmlDeviceGetPciInfo_v3), *device);
    if (pci) devices[bus_of(*pci)] = *device;
  }
  return devices;
}

void describe(Nvml& nvml, nvmlDevice_t device, Gpu& gpu) {
  if (auto model = nvml.text(RAILYARD_NVML_CALL(nvmlDeviceGetName), device); !model.empty()) gpu.model = model;
  gpu.vendor = GpuVendor::nvidia;
  gpu.serial = nvml.text(RAILYARD_NVML_CALL(nvmlDeviceGetSerial), device);
  gpu.uuid = nvml.text(RAILYARD_NVML_CALL(nvmlDeviceGetUUID), device);
  gpu.lost = nvml.met_lost_gpu();

  int major = 0;
  int minor = 0;
  if (nvml.succeeds(RAILYARD_NVML_CALL(nvmlDeviceGetCudaComputeCapability), device, &major, &minor)) {
    gpu.arch = fmt::format("sm_{}{}", major, minor);
  }

  // An idle GPU drops to a slower generation, but keeps its width.
  constexpr std::array gts_by_generation{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};
  const auto generation = nvml.ask<unsigned>(RAILYARD_NVML_CALL(nvmlDeviceGetMaxPcieLinkGeneration), device);
  const auto width = nvml.ask<unsigned>(RAILYARD_NVML_CALL(nvmlDeviceGetCurrPcieLinkWidth), device);
  if (generation >= 1U && generation <= gts_by_generation.size() && width > 0U) {
    gpu.pcie = PcieLink{gts_by_generation[*generation - 1], static_cast<int>(*width)};
  }
}

/// The bandwidth of one link in one direction. NVML's version code is not the NVLink version number.
std::optional<int> nvlink_megabytes_per_second(unsigned version_code) {
  if (version_code == 1) return 20000;
  if (version_code >= 2 && version_code <= 6) return 25000;
  if (version_code == 7) return 50000;
  return std::nullopt;
}

nvmlIntNvLinkDeviceType_t remote_type(Nvml& nvml, nvmlDevice_t device, unsigned link,
                                      const std::optional<nvmlPciInfo_t>& remote) {
  const auto type =
      nvml.ask<nvmlIntNvLinkDeviceType_t>(RAILYARD_NVML_CALL(nvmlDeviceGetNvLinkRemoteDeviceType), device, link);
  if (type && *type != NVML_NVLINK_DEVICE_TYPE_UNKNOWN) return *type;
  // The low 16 bits are the vendor. Only NVSwitches have these device ids; any other NVIDIA device is a GPU that we
  // cannot see.
  constexpr std::array nvswitches{0x1ac210deU, 0x1af110deU, 0x22a310deU};
  const unsigned id = remote ? remote->pciDeviceId : 0;
  if ((id & 0xffff) == 0x1014) return NVML_NVLINK_DEVICE_TYPE_IBMNPU;
  return std::ranges::count(nvswitches, id) > 0 ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_UNKNOWN;
}

/// Absent if the far end is unknown.
std::optional<GpuLink> far_end_of(Nvml& nvml, nvmlDevice_t device, unsigned link, const Machine& machine) {
  constexpr auto nvlink = GpuLinkType::nvlink;
  const auto remote = nvml.ask<nvmlPciInfo_t>(RAILYARD_NVML_CALL(nvmlDeviceGetNvLinkRemotePciInfo_v2), device, link);
  // In a virtual machine a switch has no address, or one of all ones.
  const auto bus = remote && remote->domain != ~0U ? std::optional(bus_of(*remote)) : std::nullopt;
  if (bus && find_gpu(machine, *bus) != nullptr) return GpuLink{.type = nvlink, .to = bus};
  switch (remote_type(nvml, device, link, remote)) {
    case NVML_NVLINK_DEVICE_TYPE_SWITCH: return GpuLink{.type = nvlink, .switch_bus = bus};
    // POWER8 misreports where its bridges lie, so the link is taken to end at the GPU's own NUMA node.
    case NVML_NVLINK_DEVICE_TYPE_IBMNPU: return GpuLink{.type = nvlink, .to_cpu = true};
    default: return std::nullopt;
  }
}

void add_nvlinks(Nvml& nvml, nvmlDevice_t device, Machine& machine, Gpu& gpu) {
  gpu.links.clear();
  for (unsigned index = 0; index < kMostLinks; ++index) {
    const auto state = nvml.ask<nvmlEnableState_t>(RAILYARD_NVML_CALL(nvmlDeviceGetNvLinkState), device, index);
    if (state != NVML_FEATURE_ENABLED) continue;
    std::optional<GpuLink> link = far_end_of(nvml, device, index, machine);
    if (!link) {
      warn(machine, "NVLinks to a device that this system does not show are left out");
      continue;
    }
    if (const auto version = nvml.ask<unsigned>(RAILYARD_NVML_CALL(nvmlDeviceGetNvLinkVersion), device, index)) {
      link->megabytes_per_second = nvlink_megabytes_per_second(*version);
      if (!link->megabytes_per_second) {
        warn(machine, fmt::format("NVLink version code {} is unknown, so its bandwidth is not shown", *version));
      }
    }
    gpu.links.push_back(*link);
  }
}

#if defined(NVML_FI_DEV_C2C_LINK_COUNT)
void add_c2c_links(Nvml& nvml, nvmlDevice_t device, Gpu& gpu) {
  const auto field = [&](unsigned id, unsigned link) -> std::optional<unsigned> {
    nvmlFieldValue_t answer{.fieldId = id, .scopeId = link};
    const bool known = nvml.succeeds(RAILYARD_NVML_CALL(nvmlDeviceGetFieldValues), device, 1, &answer) &&
                       answer.nvmlReturn == NVML_SUCCESS;
    return known ? std::optional(answer.value.uiVal) : std::nullopt;
  };
  const unsigned count = std::min(field(NVML_FI_DEV_C2C_LINK_COUNT, 0).value_or(0), kMostLinks);
  for (unsigned link = 0; link < count; ++link) {
    if (field(NVML_FI_DEV_C2C_LINK_GET_STATUS, link) != 1U) continue;
    gpu.links.push_back({.type = GpuLinkType::c2c,
                         .megabytes_per_second = field(NVML_FI_DEV_C2C_LINK_GET_MAX_BW, link),
                         .to_cpu = true});
  }
}
#else
void add_c2c_links(Nvml& /*nvml*/, nvmlDevice_t /*device*/, Gpu& /*gpu*/) {}
#endif

#if defined(nvmlGpuFabricInfo_v2)
/// GPUs reach each other by NVLink if they are in the same cluster, and in the same partition (clique) of it.
std::string link_domain_of(Nvml& nvml, nvmlDevice_t device, Machine& machine, const Gpu& gpu) {
  // Every driver that has the call knows version 2, and later versions only add to the end.
  nvmlGpuFabricInfoV_t fabric{.version = nvmlGpuFabricInfo_v2};
  if (!nvml.succeeds(RAILYARD_NVML_CALL(nvmlDeviceGetGpuFabricInfoV), device, &fabric) ||
      fabric.state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED) {
    return {};
  }
  if (fabric.state != NVML_GPU_FABRIC_STATE_COMPLETED || fabric.status != NVML_SUCCESS) {
    // A GPU with no link to a switch has nothing to join.
    if (has_switch_link(gpu)) {
      warn(machine, fmt::format("GPU {} has not joined its NVLink fabric; check the fabric manager, and \"Fabric\" in "
                                "nvidia-smi -q",
                                to_string(gpu.bus)));
    }
    return {};
  }
  const bool has_cluster = std::ranges::any_of(fabric.clusterUuid, [](unsigned char byte) { return byte != 0; });
  if (!has_cluster) return {};
  return fmt::format("{:02x}.{}", fmt::join(fabric.clusterUuid, ""), fabric.cliqueId);
}
#else
std::string link_domain_of(Nvml& /*nvml*/, nvmlDevice_t /*device*/, Machine& /*machine*/, const Gpu& /*gpu*/) {
  return {};
}
#endif

bool refuses_peer_access(Nvml& nvml, nvmlDevice_t device, nvmlDevice_t peer) {
  return std::ranges::any_of(std::array{NVML_P2P_CAPS_INDEX_READ, NVML_P2P_CAPS_INDEX_WRITE}, [&](auto access) {
    const auto status = nvml.ask<nvmlGpuP2PStatus_t>(RAILYARD_NVML_CALL(nvmlDeviceGetP2PStatus), device, peer, access);
    return status && *status != NVML_P2P_STATUS_OK && *status != NVML_P2P_STATUS_UNKNOWN;
  });
}

/// A lost GPU gives no handle by its index, and so no address. Asking by address tells it from another container's.
void find_lost_gpus(Nvml& nvml, const Devices& devices, Machine& machine) {
  for (Gpu& gpu : machine.gpus) {
    if (gpu.vendor == GpuVendor::nvidia && !devices.contains(gpu.bus)) {
      const std::string address = to_string(gpu.bus);
      nvml.ask<nvmlDevice_t>(RAILYARD_NVML_CALL(nvmlDeviceGetHandleByPciBusId_v2), address.c_str());
      gpu.lost = nvml.met_lost_gpu();
    }
    if (gpu.lost)
      warn(machine, fmt::format("GPU {} has fallen off the bus; check dmesg for Xid 79", to_string(gpu.bus)));
  }
}

void add_devices(Nvml& nvml, Machine& machine) {
  const Devices devices = list_devices(nvml);
  for (const auto& [bus, device] : devices) describe(nvml, device, find_or_add_gpu(machine, bus));
  find_lost_gpus(nvml, devices, machine);
  for (const auto& [bus, device] : devices) {
    Gpu& gpu = find_or_add_gpu(machine, bus);
    add_nvlinks(nvml, device, machine, gpu);
    add_c2c_links(nvml, device, gpu);
    gpu.link_domain = link_domain_of(nvml, device, machine, gpu);
    gpu.no_peer_access.clear();
    for (const auto& [peer_bus, peer] : devices) {
      if (peer_bus != bus && refuses_peer_access(nvml, device, peer)) gpu.no_peer_access.push_back(peer_bus);
    }
  }
}

}  // namespace

void add_nvidia_gpus(Machine& machine) {
  try {
    Nvml nvml(machine);
    add_devices(nvml, machine);
  } catch (const Error& error) {
    if (std::ranges::count(machine.gpus, GpuVendor::nvidia, &Gpu::vendor) == 0) return;
    warn(machine,
         fmt::format("the NVIDIA GPUs' links are unknown: {}; check the driver with nvidia-smi", error.what()));
  }
}

}  // namespace railyard
