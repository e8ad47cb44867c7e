// With fake_runtime.cpp, stands in for libamdhip64 and for the calls of HSA that go with it.

#include <cstring>

#include "doubles/fake_runtime.hpp"

using railyard::test::FakeAllocation;
using railyard::test::FakeGpu;
using railyard::test::runtime_call;
using Kind = FakeAllocation::Kind;

// Models KernelBlitManager::copyBuffer in ROCm's clr, whose kernel copies the last bytes short of 16 one by one.
bool railyard::test::admit_copy(FakeGpu& gpu, const void* to, const void* from, std::size_t bytes, int kind) {
  constexpr int kWithoutCus = 1024;
  const bool is_older = gpu.has("rocm-6.2") || gpu.has("rocm-6.3");
  const auto is_on_gpu = [&](const void* at) { return gpu.find(at) != nullptr && gpu.find(at)->kind != Kind::pinned; };
  const bool is_refused = kind == kWithoutCus && !is_older && gpu.find(to) != nullptr && gpu.find(from) != nullptr;
  const bool is_chosen = (is_on_gpu(to) && is_on_gpu(from)) || (bytes <= 16 << 10 && !gpu.has("rocm-6.2"));
  const char* const sdma = std::getenv("HSA_ENABLE_SDMA");
  if ((is_chosen && !is_refused) || (sdma != nullptr && sdma == std::string_view("0"))) {
    gpu.needs_room("a copy by a kernel");
    const bool tears = bytes <= kWordwiseBytes && bytes % 16 >= 2 && (is_on_gpu(to) || is_on_gpu(from));
    if (tears) gpu.complaints.emplace_back("a word is copied byte by byte");
  }
  return kind <= hipMemcpyDefault || kind == kWithoutCus;
}

FAKE_CALL hipError_t hipRuntimeGetVersion(int* version) {
  return runtime_call("RuntimeGetVersion", hipErrorUnknown, [=](FakeGpu& gpu) {
    *version = gpu.has("rocm-6.2") ? 60241134 : gpu.has("rocm-6.3") ? 60342134 : 70125424;
    return hipSuccess;
  });
}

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

FAKE_CALL hipError_t hipMemGetAddressRange(void** start, std::size_t* bytes, void* address) {
  const std::span<std::byte> range = FakeGpu::get().range_around(address);
  *start = range.data();
  *bytes = range.size();
  return range.empty() ? hipErrorNotFound : hipSuccess;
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
  return FakeGpu::get().started || FakeGpu::get().hsa_holders > 0 ? 0 : 0x100b;
}

FAKE_CALL unsigned hsa_init() {
  ++FakeGpu::get().hsa_holders;
  return 0;
}

FAKE_CALL unsigned hsa_shut_down() {
  --FakeGpu::get().hsa_holders;
  return 0;
}

FAKE_CALL unsigned hsa_amd_portable_export_dmabuf(const void* memory, std::size_t bytes, int* descriptor,
                                                  std::uint64_t* offset) {
  *descriptor = railyard::test::fake_dmabuf(memory, bytes);
  // The dma-buf is of the whole allocation.
  FakeGpu& gpu = FakeGpu::get();
  const std::lock_guard lock(gpu.mutex);
  *offset = *descriptor >= 0 ? gpu.reach(memory, bytes) - gpu.find(memory)->backing : 0;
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
