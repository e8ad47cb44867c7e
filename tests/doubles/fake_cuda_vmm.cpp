// The stand-in for libcuda's virtual memory calls. Physical memory is a nameless file, which a fabric handle names by
// its process and descriptor.

#include <cuda.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>

#include "base/bytes.hpp"
#include "doubles/fake_runtime.hpp"

namespace railyard::test {
namespace {

constexpr std::size_t kGranule = std::size_t{4} << 20;  // not the usual 2 MiB, so that callers must ask
constexpr int kFabricHandleType = 8;                    // by number, since older headers lack it
constexpr int kFabricHandlesSupported = 128;
constexpr int kMulticastSupported = 132;

struct ExportedMemory {
  int process;
  int descriptor;
};

template <class Body>
CUresult driver_call(const char* name, Body body) {
  FakeGpu& gpu = FakeGpu::get();
  const std::lock_guard lock(gpu.mutex);
  if (gpu.fails(name)) return CUDA_ERROR_UNKNOWN;
  return FakeGpu::thread().has_context ? body(gpu) : CUDA_ERROR_INVALID_CONTEXT;
}

/// Frees even when the call is made to fail, or a test would mistake the failure for a leak.
template <class Body>
CUresult freeing_call(const char* name, Body body) {
  FakeGpu& gpu = FakeGpu::get();
  const std::lock_guard lock(gpu.mutex);
  if (!body(gpu)) gpu.complaints.push_back(fmt::format("{} is given what it cannot free", name));
  return gpu.fails(name) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult adopt(FakeGpu& gpu, FileDescriptor file, CUmemGenericAllocationHandle* handle) {
  if (!file) return CUDA_ERROR_INVALID_VALUE;
  *handle = file.get();
  gpu.physical_memory[*handle] = std::move(file);
  return CUDA_SUCCESS;
}

std::size_t size_of(const FileDescriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status.st_size;
}

std::byte* as_bytes(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }

}  // namespace

FAKE_CALL CUresult cuGetErrorName(CUresult result, const char** name) {
  *name = result == CUDA_ERROR_NOT_PERMITTED ? "CUDA_ERROR_NOT_PERMITTED" : "a fake failure";
  return CUDA_SUCCESS;
}

FAKE_CALL CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  return driver_call("DeviceGetAttribute", [=](FakeGpu& gpu) {
    const auto lacks = [&](int number, const char* trait) {
      return static_cast<int>(attribute) == number && gpu.has(trait);
    };
    *value = static_cast<int>(!lacks(kFabricHandlesSupported, "no-fabric-handles") &&
                              !lacks(kMulticastSupported, "no-multicast"));
    return CUDA_SUCCESS;
  });
}

FAKE_CALL CUresult cuCtxGetFlags(unsigned* flags) {
  return driver_call("CtxGetFlags", [=](FakeGpu& gpu) {
    *flags = gpu.context_flags;
    return CUDA_SUCCESS;
  });
}

FAKE_CALL CUresult cuCtxSetFlags(unsigned flags) {
  return driver_call("CtxSetFlags", [=](FakeGpu& gpu) {
    gpu.context_flags = flags;
    return CUDA_SUCCESS;
  });
}

FAKE_CALL CUresult cuMemGetAllocationGranularity(std::size_t* bytes, const CUmemAllocationProp* /*properties*/,
                                                 CUmemAllocationGranularity_flags /*kind*/) {
  return driver_call("MemGetAllocationGranularity", [=](FakeGpu&) {
    *bytes = kGranule;
    return CUDA_SUCCESS;
  });
}

FAKE_CALL CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t bytes,
                               const CUmemAllocationProp* properties, unsigned long long flags) {
  return driver_call("MemCreate", [=](FakeGpu& gpu) {
    if (flags != 0 || bytes % kGranule != 0 || properties->location.id != FakeGpu::thread().device ||
        static_cast<int>(properties->requestedHandleTypes) != kFabricHandleType) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    if (gpu.has("no-imex-channel")) return CUDA_ERROR_NOT_PERMITTED;
    FileDescriptor file(memfd_create("fake-gpu", MFD_CLOEXEC));
    if (bytes > FakeGpu::kMemory || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0)
      return CUDA_ERROR_OUT_OF_MEMORY;
    return adopt(gpu, std::move(file), handle);
  });
}

FAKE_CALL CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return freeing_call("MemRelease", [=](FakeGpu& gpu) { return gpu.physical_memory.erase(handle) == 1; });
}

FAKE_CALL CUresult cuMemExportToShareableHandle(void* exported, CUmemGenericAllocationHandle handle,
                                                CUmemAllocationHandleType type, unsigned long long flags) {
  return driver_call("MemExportToShareableHandle", [=](FakeGpu& gpu) {
    if (flags != 0 || static_cast<int>(type) != kFabricHandleType || !gpu.physical_memory.contains(handle)) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    const ExportedMemory contents{getpid(), gpu.physical_memory[handle].get()};
    std::memcpy(exported, &contents, sizeof contents);
    return CUDA_SUCCESS;
  });
}

FAKE_CALL CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* exported,
                                                  CUmemAllocationHandleType type) {
  return driver_call("MemImportFromShareableHandle", [=](FakeGpu& gpu) {
    if (static_cast<int>(type) != kFabricHandleType) return CUDA_ERROR_INVALID_VALUE;
    if (gpu.has("no-imex-channel")) return CUDA_ERROR_NOT_PERMITTED;
    ExportedMemory contents{};
    std::memcpy(&contents, exported, sizeof contents);
    const std::string path = fmt::format("/proc/{}/fd/{}", contents.process, contents.descriptor);
    return adopt(gpu, FileDescriptor(open(path.c_str(), O_RDWR | O_CLOEXEC)), handle);
  });
}

FAKE_CALL CUresult cuMemAddressReserve(CUdeviceptr* address, std::size_t bytes, std::size_t /*alignment*/,
                                       CUdeviceptr /*wanted*/, unsigned long long /*flags*/) {
  return driver_call("MemAddressReserve", [=](FakeGpu& gpu) {
    void* const range = mmap(nullptr, bytes + kGranule, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    const auto start = reinterpret_cast<std::uintptr_t>(range);
    *address = round_up(start, kGranule);
    munmap(range, *address - start);
    munmap(as_bytes(*address + bytes), start + kGranule - *address);
    gpu.reserved_addresses.insert(as_bytes(*address));
    return CUDA_SUCCESS;
  });
}

FAKE_CALL CUresult cuMemAddressFree(CUdeviceptr address, std::size_t bytes) {
  return freeing_call("MemAddressFree", [=](FakeGpu& gpu) {
    return gpu.find(as_bytes(address)) == nullptr && gpu.reserved_addresses.erase(as_bytes(address)) == 1 &&
           munmap(as_bytes(address), bytes) == 0;
  });
}

FAKE_CALL CUresult cuMemMap(CUdeviceptr address, std::size_t bytes, std::size_t offset,
                            CUmemGenericAllocationHandle handle, unsigned long long flags) {
  return driver_call("MemMap", [=](FakeGpu& gpu) {
    const auto memory = gpu.physical_memory.find(handle);
    if (offset != 0 || flags != 0 || !gpu.reserved_addresses.contains(as_bytes(address)) ||
        memory == gpu.physical_memory.end() || bytes != size_of(memory->second)) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    gpu.allocate(FakeAllocation::Kind::mapped, bytes, 0,
                 FileDescriptor(fcntl(memory->second.get(), F_DUPFD_CLOEXEC, 0)), as_bytes(address));
    return CUDA_SUCCESS;
  });
}

FAKE_CALL CUresult cuMemUnmap(CUdeviceptr address, std::size_t /*bytes*/) {
  return freeing_call("MemUnmap",
                      [=](FakeGpu& gpu) { return gpu.release(FakeAllocation::Kind::mapped, as_bytes(address)); });
}

FAKE_CALL CUresult cuMemSetAccess(CUdeviceptr address, std::size_t bytes, const CUmemAccessDesc* access,
                                  std::size_t count) {
  return driver_call("MemSetAccess", [=](FakeGpu& gpu) {
    const auto mapping = gpu.allocations.find(as_bytes(address));
    if (mapping == gpu.allocations.end() || mapping->second.size != bytes || count != 1 ||
        access->location.id != FakeGpu::thread().device) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    mapping->second.flags = access->flags;
    return CUDA_SUCCESS;
  });
}

#if CUDA_VERSION >= 12040

// A multicast object is memory whose first word counts the members that have yet to join. It copies nothing.

FAKE_CALL CUresult cuMulticastCreate(CUmemGenericAllocationHandle* handle, const CUmulticastObjectProp* properties) {
  return driver_call("MulticastCreate", [=](FakeGpu& gpu) {
    FileDescriptor file(memfd_create("fake-multicast", MFD_CLOEXEC));
    if (properties->handleTypes != kFabricHandleType || properties->size % kGranule != 0 ||
        ftruncate(file.get(), static_cast<off_t>(properties->size)) != 0 ||
        pwrite(file.get(), &properties->numDevices, sizeof properties->numDevices, 0) < 0) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    return adopt(gpu, std::move(file), handle);
  });
}

static unsigned members_missing(FakeGpu& gpu, CUmemGenericAllocationHandle handle, unsigned joining) {
  void* const page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, gpu.physical_memory.at(handle).get(), 0);
  const unsigned missing = __atomic_sub_fetch(static_cast<unsigned*>(page), joining, __ATOMIC_SEQ_CST);
  munmap(page, 1);
  return missing;
}

FAKE_CALL CUresult cuMulticastAddDevice(CUmemGenericAllocationHandle handle, CUdevice device) {
  return driver_call("MulticastAddDevice", [=](FakeGpu& gpu) {
    members_missing(gpu, handle, 1);
    return device == FakeGpu::thread().device ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
  });
}

FAKE_CALL CUresult cuMulticastBindAddr(CUmemGenericAllocationHandle handle, std::size_t offset, CUdeviceptr memory,
                                       std::size_t bytes, unsigned long long flags) {
  return driver_call("MulticastBindAddr", [=](FakeGpu& gpu) {
    if (members_missing(gpu, handle, 0) != 0) gpu.complaints.emplace_back("a binding waits for a member for ever");
    const std::span<std::byte> range = gpu.range_around(as_bytes(memory));
    const bool is_whole = offset == 0 && flags == 0 && range.data() == as_bytes(memory) && range.size() == bytes;
    return is_whole && gpu.find(range.data())->kind == FakeAllocation::Kind::mapped ? CUDA_SUCCESS
                                                                                    : CUDA_ERROR_INVALID_VALUE;
  });
}

FAKE_CALL CUresult cuMulticastUnbind(CUmemGenericAllocationHandle handle, CUdevice /*device*/, std::size_t /*offset*/,
                                     std::size_t /*bytes*/) {
  return freeing_call("MulticastUnbind", [=](FakeGpu& gpu) { return gpu.physical_memory.contains(handle); });
}

#endif

}  // namespace railyard::test
