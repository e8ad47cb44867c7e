// With fake_runtime.cpp, stands in for libcudart and for libcuda.

#include <cuda.h>

#include "doubles/fake_runtime.hpp"

using railyard::test::FakeAllocation;
using railyard::test::FakeGpu;
using railyard::test::runtime_call;
using Kind = FakeAllocation::Kind;

bool railyard::test::admit_copy(FakeGpu& gpu, const void* to, const void* from, std::size_t /*bytes*/, int kind) {
  const auto is_on_gpu = [&](const void* at) { return gpu.find(at) != nullptr && gpu.find(at)->kind != Kind::pinned; };
  if (is_on_gpu(to) && is_on_gpu(from)) gpu.needs_room("a copy within GPU memory");
  return kind <= cudaMemcpyDefault;
}

FAKE_CALL cudaError_t cudaHostAlloc(void** memory, std::size_t size, unsigned flags) {
  return railyard::test::allocate("HostMalloc", Kind::pinned, memory, size, flags);
}

FAKE_CALL cudaError_t cudaFreeHost(void* memory) { return railyard::test::release("HostFree", Kind::pinned, memory); }

FAKE_CALL cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  if (attribute == cudaDevAttrGPUDirectRDMAWritesOrdering) {
    const bool orders = FakeGpu::get().has("orders-writes");
    *value = orders ? cudaGPUDirectRDMAWritesOrderingOwner : cudaGPUDirectRDMAWritesOrderingNone;
    return cudaSuccess;
  }
  *value = 4;
  return attribute == cudaDevAttrMultiProcessorCount ? cudaSuccess : cudaErrorInvalidValue;
}

FAKE_CALL cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return runtime_call("PointerGetAttributes", cudaErrorUnknown, [=](FakeGpu& gpu) {
    *attributes = {.type = cudaMemoryTypeUnregistered};
    if (const FakeAllocation* const allocation = gpu.find(pointer)) {
      attributes->type = allocation->kind == Kind::pinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    }
    return cudaSuccess;
  });
}

FAKE_CALL CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = FakeGpu::thread().has_context ? reinterpret_cast<CUcontext>(&FakeGpu::thread()) : nullptr;
  return CUDA_SUCCESS;
}

FAKE_CALL CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

/// Under MIG, each process is given an instance of its own.
FAKE_CALL CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  const FakeGpu& gpu = FakeGpu::get();
  *uuid = {};
  (gpu.has("mig") ? std::to_string(getpid()) : gpu.buses.at(device)).copy(uuid->bytes, sizeof uuid->bytes);
  return CUDA_SUCCESS;
}

FAKE_CALL CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  const char* const asked = std::getenv("CUDA_MODULE_LOADING");
  const bool is_lazy = FakeGpu::get().has("lazy") || asked == nullptr || asked != std::string_view("EAGER");
  *mode = is_lazy ? CU_MODULE_LAZY_LOADING : CU_MODULE_EAGER_LOADING;
  return FakeGpu::get().fails("ModuleGetLoadingMode") ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

FAKE_CALL CUresult cuPointerSetAttribute(const void* /*value*/, CUpointer_attribute /*attribute*/, CUdeviceptr memory) {
  FakeGpu& gpu = FakeGpu::get();
  const FakeAllocation* const allocation = gpu.find(reinterpret_cast<void*>(memory));
  const bool known = allocation != nullptr && allocation->kind != Kind::mapped;
  return gpu.fails("PointerSetAttribute") || !known ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

FAKE_CALL CUresult cuMemGetHandleForAddressRange(void* handle, CUdeviceptr memory, std::size_t bytes,
                                                 CUmemRangeHandleType /*type*/, unsigned long long /*flags*/) {
  if (!FakeGpu::thread().has_context) return CUDA_ERROR_INVALID_CONTEXT;
  if ((memory | bytes) % getpagesize() != 0) return CUDA_ERROR_INVALID_VALUE;
  const int descriptor = railyard::test::fake_dmabuf(reinterpret_cast<void*>(memory), bytes);
  *static_cast<int*>(handle) = descriptor;
  return descriptor >= 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

FAKE_CALL CUresult cuMemGetAddressRange(CUdeviceptr* start, std::size_t* bytes, CUdeviceptr address) {
  const std::span<std::byte> range = FakeGpu::get().range_around(reinterpret_cast<void*>(address));
  *start = reinterpret_cast<CUdeviceptr>(range.data());
  *bytes = range.size();
  return range.empty() ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

FAKE_CALL CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t* /*bytes*/, CUmodule /*module*/,
                                     const char* name) {
  *address = reinterpret_cast<CUdeviceptr>(FakeGpu::get().variable_named(name));
  return *address != 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

// The compiler makes these calls as a program loads and ends.

FAKE_CALL void** __cudaRegisterFatBinary(void* binary) { return static_cast<void**>(binary); }
FAKE_CALL void __cudaRegisterFatBinaryEnd(void** /*binary*/) {}
FAKE_CALL void __cudaUnregisterFatBinary(void** /*binary*/) {}

FAKE_CALL void __cudaRegisterVar(void** /*binary*/, const void* shadow, char* /*address*/, const char* name) {
  const std::lock_guard lock(FakeGpu::get().mutex);
  FakeGpu::get().variables[shadow] = name;
}

FAKE_CALL void __cudaRegisterFunction(void** /*binary*/, const char* kernel, char* name) {
  const std::lock_guard lock(FakeGpu::get().mutex);
  FakeGpu::get().kernels[kernel] = name;
}
