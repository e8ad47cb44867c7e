#include <unistd.h>

#include <railyard/faces/hip/atomics.hpp>

#include "api/hip/status.hpp"
#include "bootstrap/cluster.hpp"

namespace railyard::hip {
namespace {

thread_local int current_device = 0;

/// Enough for a program that takes the device of its rank.
int device_count() {
  static const int count = std::max(8, bootstrap::launched_as(process_environment()).size);
  return count;
}

bool is_device(int device) { return device >= 0 && device < device_count(); }

hipDeviceProp_t cpu_properties() {
  constexpr int kThreads = cpu::kMostThreads;
  return {.name = "Railyard CPU target",
          .gcnArchName = "cpu",
          .totalGlobalMem = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize(),
          .sharedMemPerBlock = cpu::kMostSharedBytes,
          .maxSharedMemoryPerMultiProcessor = cpu::kMostSharedBytes,
          .warpSize = target::kWaveSize,
          .maxThreadsPerBlock = kThreads,
          .maxThreadsDim = {kThreads, kThreads, kThreads},
          .maxGridSize = {INT32_MAX, INT32_MAX, INT32_MAX},
          .multiProcessorCount = processor_count(),
          .maxThreadsPerMultiProcessor = kThreads,
          .clockRate = kClockKilohertz,
          .clockInstructionRate = kClockKilohertz,
          .concurrentKernels = 1,
          .cooperativeLaunch = 1,
          .canMapHostMemory = 1,
          .managedMemory = 1,
          .isLargeBar = 1};
}

std::optional<int> value_of(hipDeviceAttribute_t attribute) {
  const hipDeviceProp_t cpu = cpu_properties();
  switch (attribute) {
    case hipDeviceAttributeCanMapHostMemory: return cpu.canMapHostMemory;
    case hipDeviceAttributeClockInstructionRate:
    case hipDeviceAttributeClockRate:
    case hipDeviceAttributeWallClockRate: return cpu.clockRate;
    case hipDeviceAttributeComputeCapabilityMajor: return cpu.major;
    case hipDeviceAttributeComputeCapabilityMinor: return cpu.minor;
    case hipDeviceAttributeConcurrentKernels: return cpu.concurrentKernels;
    case hipDeviceAttributeCooperativeLaunch: return cpu.cooperativeLaunch;
    case hipDeviceAttributeManagedMemory: return cpu.managedMemory;
    case hipDeviceAttributeMaxBlockDimX:
    case hipDeviceAttributeMaxBlockDimY:
    case hipDeviceAttributeMaxBlockDimZ:
    case hipDeviceAttributeMaxThreadsPerBlock: return cpu.maxThreadsPerBlock;
    case hipDeviceAttributeMaxGridDimX:
    case hipDeviceAttributeMaxGridDimY:
    case hipDeviceAttributeMaxGridDimZ: return cpu.maxGridSize[0];
    case hipDeviceAttributeMaxSharedMemoryPerBlock: return static_cast<int>(cpu.sharedMemPerBlock);
    case hipDeviceAttributeMaxThreadsPerMultiProcessor: return cpu.maxThreadsPerMultiProcessor;
    case hipDeviceAttributeMultiprocessorCount: return cpu.multiProcessorCount;
    case hipDeviceAttributeVirtualMemoryManagementSupported: return 0;
    case hipDeviceAttributeWarpSize: return cpu.warpSize;
  }
  return std::nullopt;
}

}  // namespace
}  // namespace railyard::hip

inline namespace railyard_hip {

namespace hip = railyard::hip;

hipError_t hipGetDeviceCount(int* count) { return hip::give(count, hip::device_count()); }
hipError_t hipGetDevice(int* device) { return hip::give(device, hip::current_device); }

hipError_t hipSetDevice(int device) {
  return hip::is_device(device) ? hip::give(&hip::current_device, device) : hip::noted(hipErrorInvalidDevice);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  return hip::is_device(device) ? hip::give(properties, hip::cpu_properties()) : hip::noted(hipErrorInvalidDevice);
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  if (!hip::is_device(device)) return hip::noted(hipErrorInvalidDevice);
  const std::optional<int> found = hip::value_of(attribute);
  return found ? hip::give(value, *found) : hip::noted(hipErrorInvalidValue);
}

hipError_t hipDeviceCanAccessPeer(int* allowed, int device, int peer) {
  if (!hip::is_device(device) || !hip::is_device(peer)) return hip::noted(hipErrorInvalidDevice);
  return hip::give(allowed, device != peer ? 1 : 0);
}

hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total) {
  if (total != nullptr) *total = hip::cpu_properties().totalGlobalMem;
  if (free != nullptr) *free = static_cast<std::size_t>(sysconf(_SC_AVPHYS_PAGES)) * getpagesize();
  return hipSuccess;
}

}  // namespace railyard_hip
