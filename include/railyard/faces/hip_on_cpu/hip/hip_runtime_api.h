#pragma once

// HIP's host calls on the CPU target. All memory is the host's, and every device is the same CPU.

#include <cstddef>
#include <cstdint>
#include <railyard/device/target/cpu.hpp>

enum hipError_t {
  hipSuccess = 0,
  hipErrorInvalidValue = 1,
  hipErrorOutOfMemory = 2,
  hipErrorMemoryAllocation = 2,
  hipErrorNotInitialized = 3,
  hipErrorInvalidConfiguration = 9,
  hipErrorNoDevice = 100,
  hipErrorInvalidDevice = 101,
  hipErrorInvalidHandle = 400,
  hipErrorInvalidResourceHandle = 400,
  hipErrorIllegalState = 401,
  hipErrorNotReady = 600,
  hipErrorPeerAccessAlreadyEnabled = 704,
  hipErrorLaunchFailure = 719,
  hipErrorCooperativeLaunchTooLarge = 720,
  hipErrorNotSupported = 801,
  hipErrorStreamCaptureUnsupported = 900,
  hipErrorUnknown = 999
};

enum hipMemcpyKind {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault
};

enum hipStreamCaptureMode { hipStreamCaptureModeGlobal, hipStreamCaptureModeThreadLocal, hipStreamCaptureModeRelaxed };
enum hipStreamCaptureStatus {
  hipStreamCaptureStatusNone,
  hipStreamCaptureStatusActive,
  hipStreamCaptureStatusInvalidated
};

enum hipDeviceAttribute_t {
  hipDeviceAttributeCanMapHostMemory,
  hipDeviceAttributeClockInstructionRate,
  hipDeviceAttributeClockRate,
  hipDeviceAttributeComputeCapabilityMajor,
  hipDeviceAttributeComputeCapabilityMinor,
  hipDeviceAttributeConcurrentKernels,
  hipDeviceAttributeCooperativeLaunch,
  hipDeviceAttributeManagedMemory,
  hipDeviceAttributeMaxBlockDimX,
  hipDeviceAttributeMaxBlockDimY,
  hipDeviceAttributeMaxBlockDimZ,
  hipDeviceAttributeMaxGridDimX,
  hipDeviceAttributeMaxGridDimY,
  hipDeviceAttributeMaxGridDimZ,
  hipDeviceAttributeMaxSharedMemoryPerBlock,
  hipDeviceAttributeMaxThreadsPerBlock,
  hipDeviceAttributeMaxThreadsPerMultiProcessor,
  hipDeviceAttributeMultiprocessorCount,
  hipDeviceAttributeVirtualMemoryManagementSupported,
  hipDeviceAttributeWallClockRate,
  hipDeviceAttributeWarpSize
};

struct hipDeviceProp_t {
  char name[256];
  char gcnArchName[256];
  std::size_t totalGlobalMem;
  std::size_t sharedMemPerBlock;
  std::size_t maxSharedMemoryPerMultiProcessor;
  int warpSize;
  int maxThreadsPerBlock;
  int maxThreadsDim[3];
  int maxGridSize[3];
  int multiProcessorCount;
  int maxThreadsPerMultiProcessor;
  int clockRate;
  int clockInstructionRate;
  int major;
  int minor;
  int pciDomainID;
  int pciBusID;
  int pciDeviceID;
  int concurrentKernels;
  int cooperativeLaunch;
  int canMapHostMemory;
  int managedMemory;
  int isLargeBar;
};

using hipStream_t = struct ihipStream_t*;
using hipEvent_t = struct ihipEvent_t*;
using hipGraph_t = struct ihipGraph*;
using hipGraphExec_t = struct hipGraphExec*;
using hipGraphNode_t = struct hipGraphNode*;
using hipModule_t = struct ihipModule_t*;
using hipDeviceptr_t = void*;
using hipHostFn_t = void (*)(void*);

#define hipStreamDefault 0U
#define hipStreamNonBlocking 1U
#define hipStreamPerThread (reinterpret_cast<hipStream_t>(2))
#define hipEventDefault 0U
#define hipEventBlockingSync 1U
#define hipEventDisableTiming 2U

// Kinds of memory, which are all one here.
#define hipHostMallocDefault 0U
#define hipHostMallocPortable 1U
#define hipHostMallocMapped 2U
#define hipHostMallocWriteCombined 4U
#define hipHostMallocCoherent 0x40000000U
#define hipHostMallocNonCoherent 0x80000000U
#define hipHostRegisterDefault 0U
#define hipHostRegisterPortable 1U
#define hipHostRegisterMapped 2U
#define hipMemAttachGlobal 1U
#define hipMemAttachHost 2U
#define hipDeviceMallocDefault 0U
#define hipDeviceMallocFinegrained 1U
#define hipDeviceMallocUncached 3U

#define HIP_SYMBOL(variable) variable

// The inline namespace keeps these apart from the real runtime's, which a GPU-aware MPI may bring into the process.
inline namespace railyard_hip {
#pragma GCC visibility push(default)

hipError_t hipGetLastError();
hipError_t hipPeekAtLastError();
const char* hipGetErrorName(hipError_t error);
const char* hipGetErrorString(hipError_t error);

hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device);
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device);
hipError_t hipDeviceCanAccessPeer(int* allowed, int device, int peer);
hipError_t hipDeviceSynchronize();

hipError_t hipMalloc(void** memory, std::size_t bytes);
hipError_t hipFree(void* memory);
hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total);
hipError_t hipMemcpy(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream = nullptr);
hipError_t hipMemset(void* to, int value, std::size_t bytes);
hipError_t hipMemsetAsync(void* to, int value, std::size_t bytes, hipStream_t stream = nullptr);

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamQuery(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags = 0);
hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* argument);

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop);

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode);
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph);
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status);
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long flags = 0);
hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream);
hipError_t hipGraphDestroy(hipGraph_t graph);
hipError_t hipGraphExecDestroy(hipGraphExec_t executable);

#pragma GCC visibility pop
}  // namespace railyard_hip

namespace railyard::hip {

/// Makes a failure the thread's last error.
RAILYARD_API hipError_t noted(hipError_t status);

template <class T>
hipError_t give(T* to, detail::Given<T> value) {
  if (to == nullptr) return noted(hipErrorInvalidValue);
  *to = value;
  return hipSuccess;
}

inline bool is_within(std::size_t offset, std::size_t bytes, std::size_t size) {
  return offset <= size && bytes <= size - offset;
}

}  // namespace railyard::hip

inline hipError_t hipInit(unsigned /*flags*/) { return hipSuccess; }
inline hipError_t hipDeviceReset() { return hipDeviceSynchronize(); }
inline hipError_t hipDeviceEnablePeerAccess(int /*peer*/, unsigned /*flags*/) { return hipSuccess; }

template <class T>
hipError_t hipMalloc(T** memory, std::size_t bytes) {
  return hipMalloc(reinterpret_cast<void**>(const_cast<std::remove_cv_t<T>**>(memory)), bytes);
}

#define RAILYARD_HIP_ALLOCATOR(name)                                       \
  template <class T>                                                       \
  hipError_t name(T** memory, std::size_t bytes, unsigned /*flags*/ = 0) { \
    return hipMalloc(memory, bytes);                                       \
  }
RAILYARD_HIP_ALLOCATOR(hipHostMalloc)
RAILYARD_HIP_ALLOCATOR(hipHostAlloc)
RAILYARD_HIP_ALLOCATOR(hipMallocHost)
RAILYARD_HIP_ALLOCATOR(hipMallocManaged)
RAILYARD_HIP_ALLOCATOR(hipExtMallocWithFlags)
#undef RAILYARD_HIP_ALLOCATOR

template <class T>
hipError_t hipMallocAsync(T** memory, std::size_t bytes, hipStream_t /*stream*/) {
  return hipMalloc(memory, bytes);
}

inline hipError_t hipFreeAsync(void* memory, hipStream_t /*stream*/) { return hipFree(memory); }
inline hipError_t hipHostFree(void* memory) { return hipFree(memory); }
inline hipError_t hipFreeHost(void* memory) { return hipFree(memory); }
inline hipError_t hipHostRegister(void* /*memory*/, std::size_t /*bytes*/, unsigned /*flags*/) { return hipSuccess; }
inline hipError_t hipHostUnregister(void* /*memory*/) { return hipSuccess; }

inline hipError_t hipHostGetDevicePointer(void** address, void* memory, unsigned /*flags*/) {
  return railyard::hip::give(address, memory);
}

inline hipError_t hipMemPrefetchAsync(const void* /*memory*/, std::size_t /*bytes*/, int /*device*/,
                                      hipStream_t /*stream*/ = nullptr) {
  return hipSuccess;
}

inline hipError_t hipMemcpyHtoD(void* to, const void* from, std::size_t bytes) {
  return hipMemcpy(to, from, bytes, hipMemcpyHostToDevice);
}

inline hipError_t hipMemcpyDtoH(void* to, const void* from, std::size_t bytes) {
  return hipMemcpy(to, from, bytes, hipMemcpyDeviceToHost);
}

inline hipError_t hipMemcpyDtoD(void* to, const void* from, std::size_t bytes) {
  return hipMemcpy(to, from, bytes, hipMemcpyDeviceToDevice);
}

inline hipError_t hipMemcpyWithStream(void* to, const void* from, std::size_t bytes, hipMemcpyKind kind,
                                      hipStream_t stream) {
  const hipError_t status = hipMemcpyAsync(to, from, bytes, kind, stream);
  return status != hipSuccess ? status : hipStreamSynchronize(stream);
}

template <class T>
hipError_t hipGetSymbolAddress(void** address, T& symbol) {
  return railyard::hip::give(address, const_cast<void*>(static_cast<const volatile void*>(&symbol)));
}

template <class T>
hipError_t hipMemcpyToSymbol(T& symbol, const void* from, std::size_t bytes, std::size_t offset = 0,
                             hipMemcpyKind kind = hipMemcpyHostToDevice) {
  if (!railyard::hip::is_within(offset, bytes, sizeof symbol)) return railyard::hip::noted(hipErrorInvalidValue);
  return hipMemcpy(const_cast<char*>(reinterpret_cast<const volatile char*>(&symbol)) + offset, from, bytes, kind);
}

template <class T>
hipError_t hipMemcpyFromSymbol(void* to, T& symbol, std::size_t bytes, std::size_t offset = 0,
                               hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  if (!railyard::hip::is_within(offset, bytes, sizeof symbol)) return railyard::hip::noted(hipErrorInvalidValue);
  return hipMemcpy(to, const_cast<char*>(reinterpret_cast<const volatile char*>(&symbol)) + offset, bytes, kind);
}

inline hipError_t hipStreamCreate(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, hipStreamDefault); }
inline hipError_t hipEventCreate(hipEvent_t* event) { return hipEventCreateWithFlags(event, hipEventDefault); }

inline hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int /*priority*/) {
  return hipStreamCreateWithFlags(stream, flags);
}

inline hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = 0;
  return hipSuccess;
}

inline hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph, hipGraphNode_t* /*bad_node*/,
                                      char* /*log*/, std::size_t /*log_bytes*/) {
  return hipGraphInstantiateWithFlags(executable, graph);
}
