// With fake_runtime.cpp, stands in for libamdhip64 and for the two calls of HSA that go with it.

#include <cstring>

#include "doubles/fake_runtime.hpp"

using railyard::test::FakeAllocation;
using railyard::test::FakeGpu;
using railyard::test::runtime_call;
using Kind = FakeAllocation::Kind;

FAKE_CALL hipError_t hipExtMallocWithFlags(void** memory, std::size_t size, unsigned flags) {
  const FakeGpu& gpu = FakeGpu::get();
  if (flags > hipDeviceMallocFinegrained && gpu.has("no-uncached")) return hipErrorInvalidValue;
  *memory = nullptr;
  if (gpu.has("no-fine-grained")) return hipSuccess;
  return railyard::test::allocate("Malloc", Kind::device, memory, size, flags);
}

FAKE_CALL hipError_t hipHostMalloc(void** memory, std::size_t size, unsigned flags) {
  return railyard::test::allocate("HostMalloc", Kind::pinned, memory, size, flags);
}

FAKE_CALL hipError_t hipHostFree(void* memory) { return railyard::test::release("HostFree", Kind::pinned, memory); }

FAKE_CALL hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int /*device*/) {
  return runtime_call("GetDeviceProperties", hipErrorUnknown, [=](FakeGpu& gpu) {
    *properties = {};
    const std::string name = gpu.has("foreign") ? "gfx803" : RAILYARD_FIRST_ARCHITECTURE ":sramecc+:xnack-";
    name.copy(properties->gcnArchName, name.size());
    properties->isLargeBar = static_cast<int>(gpu.has("large-bar") || gpu.has("unmapped-bar"));
    properties->hdpMemFlushCntl = &gpu.flush_register;
    return hipSuccess;
  });
}

FAKE_CALL hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int /*device*/) {
  *value = 4;
  return attribute == hipDeviceAttributeMultiprocessorCount ? hipSuccess : hipErrorInvalidValue;
}

FAKE_CALL hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  return runtime_call("PointerGetAttributes", hipErrorUnknown, [=](FakeGpu& gpu) {
    const FakeAllocation* const allocation = gpu.find(pointer);
    if (allocation == nullptr) return hipErrorInvalidValue;
    *attributes = {};
#if HIP_VERSION_MAJOR < 6 && HIP_VERSION_MINOR < 5
    attributes->memoryType = allocation->kind == Kind::pinned ? hipMemoryTypeHost : hipMemoryTypeDevice;
#else
    attributes->type = allocation->kind == Kind::pinned ? hipMemoryTypeHost : hipMemoryTypeDevice;
#endif
    return hipSuccess;
  });
}

FAKE_CALL unsigned hsa_system_get_info(unsigned /*attribute*/, void* /*value*/) {
  return FakeGpu::get().started ? 0 : 0x100b;
}

FAKE_CALL unsigned hsa_amd_portable_export_dmabuf(const void* memory, std::size_t bytes, int* descriptor,
                                                  std::uint64_t* offset) {
  *descriptor = railyard::test::fake_dmabuf(memory, bytes);
  *offset = 0;
  return *descriptor >= 0 ? 0 : 0x1000;
}

FAKE_CALL hipError_t hipModuleGetGlobal(hipDeviceptr_t* address, std::size_t* /*bytes*/, hipModule_t /*module*/,
                                        const char* name) {
  *address = FakeGpu::get().variable_named(name);
  return *address != nullptr ? hipSuccess : hipErrorNotFound;
}

// The compiler makes these calls as a program loads and ends.

FAKE_CALL void** __hipRegisterFatBinary(const void* binary) { return static_cast<void**>(const_cast<void*>(binary)); }
FAKE_CALL void __hipUnregisterFatBinary(void** /*binary*/) {}

FAKE_CALL void __hipRegisterVar(void** /*binary*/, const void* shadow, char* /*address*/, const char* name) {
  const std::lock_guard lock(FakeGpu::get().mutex);
  FakeGpu::get().variables[shadow] = name;
}

FAKE_CALL void __hipRegisterFunction(void** /*binary*/, const void* kernel, char* name) {
  const std::lock_guard lock(FakeGpu::get().mutex);
  FakeGpu::get().kernels[kernel] = name;
}
