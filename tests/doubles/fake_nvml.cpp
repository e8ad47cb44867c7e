#include "doubles/fake_nvml.hpp"

#include <array>
#include <cstdio>
#include <span>
#include <string_view>

using railyard::test::FakeNvidiaGpu;
using railyard::test::FakeNvLink;
using railyard::test::FakeNvml;

FakeNvml& FakeNvml::get() {
  static FakeNvml nvml;
  return nvml;
}

namespace {

bool fails(const char* call) {
  FakeNvml& nvml = FakeNvml::get();
  nvml.calls.emplace_back(call);
  return nvml.calls.size() == nvml.failing_at;
}

const FakeNvidiaGpu& gpu_of(nvmlDevice_t device) { return *reinterpret_cast<const FakeNvidiaGpu*>(device); }

template <class T>
nvmlReturn_t answer(const char* call, T* to, const T& value) {
  if (FakeNvml::get().references == 0) return NVML_ERROR_UNINITIALIZED;
  if (fails(call)) return NVML_ERROR_GPU_IS_LOST;
  *to = value;
  return NVML_SUCCESS;
}

nvmlReturn_t answer_text(const char* call, char* to, unsigned size, const std::string& text) {
  if (fails(call)) return NVML_ERROR_GPU_IS_LOST;
  return std::snprintf(to, size, "%s", text.c_str()) < static_cast<int>(size) ? NVML_SUCCESS
                                                                              : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t handle_of(const char* call, FakeNvidiaGpu& gpu, nvmlDevice_t* device) {
  if (gpu.in_other_control_group) return NVML_ERROR_NO_PERMISSION;
  return gpu.is_lost ? NVML_ERROR_GPU_IS_LOST : answer(call, device, reinterpret_cast<nvmlDevice_t>(&gpu));
}

const FakeNvLink* link_of(nvmlDevice_t device, unsigned index) {
  return index < gpu_of(device).links.size() ? &gpu_of(device).links[index] : nullptr;
}

}  // namespace

// nvml.h has declared each of these, so the compiler checks its signature.
#define FAKE_CALL extern "C" __attribute__((visibility("default")))

FAKE_CALL nvmlReturn_t nvmlInit_v2() {
  if (fails(__func__)) return NVML_ERROR_DRIVER_NOT_LOADED;
  ++FakeNvml::get().references;
  return NVML_SUCCESS;
}

FAKE_CALL nvmlReturn_t nvmlShutdown() {
  --FakeNvml::get().references;
  return NVML_SUCCESS;
}

FAKE_CALL const char* nvmlErrorString(nvmlReturn_t /*status*/) { return "fake failure"; }

FAKE_CALL nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  return answer(__func__, count, static_cast<unsigned>(FakeNvml::get().gpus.size()));
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  FakeNvidiaGpu& gpu = FakeNvml::get().gpus.at(index);
  return handle_of(__func__, gpu, device);
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* address, nvmlDevice_t* device) {
  for (FakeNvidiaGpu& gpu : FakeNvml::get().gpus) {
    std::array<char, 32> own{};
    std::snprintf(own.data(), own.size(), "%04x:%02x:%02x.0", gpu.pci.domain, gpu.pci.bus, gpu.pci.device);
    if (std::string_view(own.data()) == address) return handle_of(__func__, gpu, device);
  }
  return NVML_ERROR_NOT_FOUND;
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  return answer(__func__, pci, gpu_of(device).pci);
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t /*device*/, char* text, unsigned size) {
  return answer_text(__func__, text, size, "NVIDIA H100 80GB HBM3");
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char* text, unsigned size) {
  return answer_text(__func__, text, size, std::to_string(1000 + gpu_of(device).pci.bus));
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* text, unsigned size) {
  return answer_text(__func__, text, size, "GPU-" + std::to_string(gpu_of(device).pci.bus));
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t /*device*/, int* major, int* minor) {
  *minor = 0;
  return answer(__func__, major, 9);
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t /*device*/, unsigned* generation) {
  return answer(__func__, generation, 5U);
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t /*device*/, unsigned* width) {
  return answer(__func__, width, 16U);
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned index, nvmlEnableState_t* state) {
  const FakeNvLink* const link = link_of(device, index);
  if (link == nullptr) return gpu_of(device).links.empty() ? NVML_ERROR_NOT_SUPPORTED : NVML_ERROR_INVALID_ARGUMENT;
  return answer(__func__, state, link->active ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED);
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetNvLinkVersion(nvmlDevice_t device, unsigned index, unsigned* version) {
  return answer(__func__, version, link_of(device, index)->version_code);
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned index, nvmlPciInfo_t* pci) {
  const auto& remote = link_of(device, index)->remote;
  return remote ? answer(__func__, pci, *remote) : NVML_ERROR_NOT_SUPPORTED;
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned index,
                                                           nvmlIntNvLinkDeviceType_t* type) {
  return answer(__func__, type, link_of(device, index)->type);
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t device, nvmlDevice_t peer, nvmlGpuP2PCapsIndex_t /*access*/,
                                              nvmlGpuP2PStatus_t* status) {
  const bool refused = gpu_of(device).refuses_peers || gpu_of(peer).refuses_peers;
  return answer(__func__, status, refused ? NVML_P2P_STATUS_NOT_SUPPORTED : NVML_P2P_STATUS_OK);
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* fields) {
  if (fails(__func__)) return NVML_ERROR_GPU_IS_LOST;
  const std::vector<bool>& links = gpu_of(device).c2c_links;
  for (nvmlFieldValue_t& field : std::span(fields, count)) {
    field.nvmlReturn = field.scopeId < links.size() ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
    field.value.uiVal = field.nvmlReturn != NVML_SUCCESS                   ? 1  // undefined, so callers must not use it
                        : field.fieldId == NVML_FI_DEV_C2C_LINK_COUNT      ? links.size()
                        : field.fieldId == NVML_FI_DEV_C2C_LINK_GET_STATUS ? static_cast<unsigned>(links[field.scopeId])
                                                                           : 44712;
  }
  return NVML_SUCCESS;
}

FAKE_CALL nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t* fabric) {
  if (fabric->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  return gpu_of(device).fabric ? answer(__func__, fabric, *gpu_of(device).fabric) : NVML_ERROR_NOT_SUPPORTED;
}
