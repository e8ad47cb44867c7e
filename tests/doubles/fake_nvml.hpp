#pragma once

// The machine that the stand-in for libnvidia-ml describes.

#include <nvml.h>

#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace railyard::test {

struct FakeNvLink {
  bool active = true;
  std::optional<nvmlPciInfo_t> remote;
  nvmlIntNvLinkDeviceType_t type = NVML_NVLINK_DEVICE_TYPE_UNKNOWN;
  unsigned version_code = 6;
};

struct FakeNvidiaGpu {
  nvmlPciInfo_t pci{};
  std::vector<FakeNvLink> links;
  bool refuses_peers = false;
  bool in_other_control_group = false;
  std::vector<bool> c2c_links;  ///< Whether each is active.
  std::optional<nvmlGpuFabricInfoV_t> fabric;
  bool is_lost = false;
};

struct FakeNvml {
  static FakeNvml& get();

  std::vector<FakeNvidiaGpu> gpus;
  std::size_t failing_at = 0;  ///< The call with this number, from 1, fails.
  std::vector<std::string> calls;
  int references = 0;
};

}  // namespace railyard::test
#pragma GCC visibility pop
