// The calls that HIP and CUDA spell alike.

#include "doubles/fake_runtime.hpp"

#include <fcntl.h>

#include <cstring>
#include <railyard/detail/protocol.hpp>
#include <thread>

using railyard::test::FakeAllocation;
using railyard::test::FakeGpu;
using railyard::test::runtime_call;
using railyard::vendor::kSuccess;
using railyard::vendor::Status;
using railyard::vendor::StreamHandle;
using Kind = FakeAllocation::Kind;

namespace {

constexpr Status kUnknown = RAILYARD_GPU(ErrorUnknown);
constexpr Status kInvalid = RAILYARD_GPU(ErrorInvalidValue);

struct IpcHandle {
  int process;
  int descriptor;
  std::size_t size;
};

bool exists(const FakeGpu& gpu, int device) { return device >= 0 && device < std::ssize(gpu.buses); }

/// The default stream's work is done at once.
Status enqueue(FakeGpu& gpu, StreamHandle handle, const std::function<void()>& work) {
  if (handle == nullptr) {
    work();
    return kSuccess;
  }
  const auto stream = gpu.streams.find(handle);
  if (stream == gpu.streams.end()) return kInvalid;
  stream->second.queue.push_back(work);
  return kSuccess;
}

/// What the library's kernel update_for_host does, which the host's atomics depend on.
std::function<void()> update_for_host(FakeGpu& gpu, void** arguments) {
  using namespace railyard::detail;
  return [&gpu, word = *static_cast<void**>(arguments[0]), update = *static_cast<WordUpdate*>(arguments[1]),
          state = *static_cast<DeviceState**>(arguments[2])] {
    KernelStatus& kernel_status = *reinterpret_cast<DeviceState*>(gpu.reach(state, sizeof *state))->kernel_status;
    // The kernels that fill the GPU wait for this one, or for the job to end.
    while (gpu.has("full") && __atomic_load_n(&kernel_status.aborted, __ATOMIC_ACQUIRE) == 0) std::this_thread::yield();
    std::byte* const at = gpu.reach(word, update.width);
    const std::uint64_t old = update.width == 4 ? update_on_cpu(reinterpret_cast<std::uint32_t*>(at), update)
                                                : update_on_cpu(reinterpret_cast<std::uint64_t*>(at), update);
    kernel_status.fetched = old;
  };
}

/// What the library's kernel copy_words does.
std::function<void()> copy_words(FakeGpu& gpu, unsigned threads, void** arguments) {
  auto* const to = *static_cast<std::byte**>(arguments[0]);
  auto* const from = *static_cast<std::byte**>(arguments[1]);
  const std::size_t bytes = *static_cast<std::size_t*>(arguments[2]);
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(to) % 8;
  if (gpu.find(to) == nullptr || gpu.find(from) == nullptr) gpu.complaints.emplace_back("a kernel faults");
  if (lead != reinterpret_cast<std::uintptr_t>(from) % 8) gpu.complaints.emplace_back("a kernel's load is misaligned");
  gpu.needs_room("a kernel that copies words");
  return [=, &gpu] {
    std::memmove(gpu.reach(to, bytes), gpu.reach(from, bytes), std::min(bytes, threads * std::size_t{8} - lead));
  };
}

}  // namespace

int railyard::test::fake_dmabuf(const void* memory, std::size_t bytes) {
  FakeGpu& gpu = FakeGpu::get();
  const std::lock_guard lock(gpu.mutex);
  const FakeAllocation* const allocation = gpu.find(memory);
  if (gpu.fails("ExportDmaBuf") || gpu.has("no-dmabuf") || allocation == nullptr) return -1;
  gpu.reach(memory, bytes);
  return fcntl(allocation->file.get(), F_DUPFD_CLOEXEC, 0);
}

FAKE_CALL const char* RAILYARD_GPU(GetErrorString)(Status status) {
  if (status == RAILYARD_GPU(ErrorNoDevice)) return "no device";
  return status == RAILYARD_GPU(ErrorMemoryAllocation) ? "out of memory" : "fake failure";
}

FAKE_CALL Status RAILYARD_GPU(GetLastError)() {
  return static_cast<Status>(std::exchange(FakeGpu::thread().last_error, 0));
}

FAKE_CALL Status RAILYARD_GPU(GetDeviceCount)(int* count) {
  return runtime_call("GetDeviceCount", RAILYARD_GPU(ErrorInsufficientDriver), [=](FakeGpu& gpu) {
    *count = static_cast<int>(gpu.buses.size());
    return *count > 0 ? kSuccess : RAILYARD_GPU(ErrorNoDevice);
  });
}

FAKE_CALL Status RAILYARD_GPU(DeviceGetPCIBusId)(char* text, int size, int device) {
  return runtime_call("DeviceGetPCIBusId", kUnknown, [=](FakeGpu& gpu) {
    return exists(gpu, device) && std::snprintf(text, size, "%s", gpu.buses[device].c_str()) < size ? kSuccess
                                                                                                    : kInvalid;
  });
}

FAKE_CALL Status RAILYARD_GPU(GetDevice)(int* device) {
  return runtime_call("GetDevice", kUnknown, [=](FakeGpu&) {
    *device = FakeGpu::thread().device;
    return kSuccess;
  });
}

FAKE_CALL Status RAILYARD_GPU(SetDevice)(int device) {
  return runtime_call("SetDevice", kUnknown, [=](FakeGpu& gpu) {
    if (!exists(gpu, device)) return RAILYARD_GPU(ErrorInvalidDevice);
    FakeGpu::thread().device = device;
    FakeGpu::thread().has_context = true;
    return kSuccess;
  });
}

FAKE_CALL Status RAILYARD_GPU(ThreadExchangeStreamCaptureMode)(RAILYARD_GPU(StreamCaptureMode) * mode) {
  return runtime_call("ThreadExchangeStreamCaptureMode", kUnknown, [=](FakeGpu&) {
    *mode = static_cast<RAILYARD_GPU(StreamCaptureMode)>(std::exchange(FakeGpu::thread().capture_mode, *mode));
    return kSuccess;
  });
}

FAKE_CALL Status RAILYARD_GPU(DeviceCanAccessPeer)(int* allowed, int device, int peer) {
  return runtime_call("DeviceCanAccessPeer", kUnknown, [=](FakeGpu& gpu) {
    *allowed = static_cast<int>(device != peer && !gpu.has("no-peer-access"));
    return exists(gpu, device) && exists(gpu, peer) ? kSuccess : RAILYARD_GPU(ErrorInvalidDevice);
  });
}

FAKE_CALL Status RAILYARD_GPU(Malloc)(void** memory, std::size_t size) {
  return railyard::test::allocate("Malloc", Kind::device, memory, size, 0);
}

FAKE_CALL Status RAILYARD_GPU(Free)(void* memory) { return railyard::test::release("Free", Kind::device, memory); }

/// Kernels reach a registered page at the host's own address.
FAKE_CALL Status RAILYARD_GPU(HostRegister)(void* memory, std::size_t /*size*/, unsigned /*flags*/) {
  return runtime_call("HostRegister", kUnknown, [=](FakeGpu& gpu) {
    gpu.waits_for_kernels("HostRegister");
    return gpu.registered_pages.insert(memory).second ? kSuccess : RAILYARD_GPU(ErrorHostMemoryAlreadyRegistered);
  });
}

FAKE_CALL Status RAILYARD_GPU(HostGetDevicePointer)(void** address, void* memory, unsigned /*flags*/) {
  return runtime_call("HostGetDevicePointer", kUnknown, [=](FakeGpu& gpu) {
    *address = memory;
    return gpu.registered_pages.contains(memory) ? kSuccess : kInvalid;
  });
}

FAKE_CALL Status RAILYARD_GPU(HostUnregister)(void* memory) {
  return runtime_call("HostUnregister", kUnknown,
                      [=](FakeGpu& gpu) { return gpu.registered_pages.erase(memory) == 1 ? kSuccess : kInvalid; });
}

FAKE_CALL Status RAILYARD_GPU(IpcGetMemHandle)(RAILYARD_GPU(IpcMemHandle_t) * handle, void* memory) {
  return runtime_call("IpcGetMemHandle", kUnknown, [=](FakeGpu& gpu) {
    const auto found = gpu.allocations.find(static_cast<std::byte*>(memory));
    if (found == gpu.allocations.end()) return kInvalid;
    const IpcHandle contents{getpid(), found->second.file.get(), found->second.size};
    std::memcpy(handle, &contents, sizeof contents);
    return kSuccess;
  });
}

FAKE_CALL Status RAILYARD_GPU(IpcOpenMemHandle)(void** memory, RAILYARD_GPU(IpcMemHandle_t) handle, unsigned flags) {
  return runtime_call("IpcOpenMemHandle", kUnknown, [&](FakeGpu& gpu) {
    IpcHandle contents{};
    std::memcpy(&contents, &handle, sizeof contents);
    const std::string path = "/proc/" + std::to_string(contents.process) + "/fd/" + std::to_string(contents.descriptor);
    railyard::FileDescriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (!file || flags != RAILYARD_GPU(IpcMemLazyEnablePeerAccess)) return kInvalid;
    *memory = gpu.allocate(Kind::peer, contents.size, flags, std::move(file));
    return kSuccess;
  });
}

FAKE_CALL Status RAILYARD_GPU(IpcCloseMemHandle)(void* memory) {
  return railyard::test::release("IpcCloseMemHandle", Kind::peer, memory);
}

FAKE_CALL Status RAILYARD_GPU(DeviceGetStreamPriorityRange)(int* least, int* greatest) {
  return runtime_call("DeviceGetStreamPriorityRange", kUnknown, [=](FakeGpu&) {
    *least = 1;
    *greatest = -1;
    return kSuccess;
  });
}

FAKE_CALL Status RAILYARD_GPU(StreamCreateWithPriority)(StreamHandle* stream, unsigned flags, int priority) {
  return runtime_call("StreamCreateWithPriority", kUnknown, [=](FakeGpu& gpu) {
    static std::uintptr_t next_handle = 0x1000;
    *stream = reinterpret_cast<StreamHandle>(++next_handle);
    gpu.streams[*stream] = {FakeGpu::thread().device, flags == RAILYARD_GPU(StreamNonBlocking), priority};
    return kSuccess;
  });
}

FAKE_CALL Status RAILYARD_GPU(StreamDestroy)(StreamHandle stream) {
  const std::lock_guard lock(FakeGpu::get().mutex);
  const bool known = FakeGpu::get().streams.erase(stream) == 1;
  return runtime_call("StreamDestroy", kUnknown, [=](FakeGpu&) { return known ? kSuccess : kInvalid; });
}

FAKE_CALL Status RAILYARD_GPU(StreamQuery)(StreamHandle /*handle*/) { return kSuccess; }

FAKE_CALL Status RAILYARD_GPU(StreamSynchronize)(StreamHandle handle) {
  return runtime_call("StreamSynchronize", RAILYARD_GPU(ErrorLaunchFailure), [=](FakeGpu& gpu) {
    const auto stream = gpu.streams.find(handle);
    if (stream == gpu.streams.end()) {
      gpu.waits_for_kernels("the default stream");
      return handle == nullptr ? kSuccess : kInvalid;
    }
    if (!stream->second.non_blocking) gpu.waits_for_kernels("a blocking stream");
    if (stream->second.priority == 0) gpu.waits_for_kernels("a stream that may share its hardware queue");
    gpu.drain(stream->second);
    return kSuccess;
  });
}

FAKE_CALL Status RAILYARD_GPU(DeviceSynchronize)() {
  return runtime_call("DeviceSynchronize", RAILYARD_GPU(ErrorLaunchFailure), [](FakeGpu& gpu) {
    gpu.waits_for_kernels("DeviceSynchronize");
    for (auto& [handle, stream] : gpu.streams) gpu.drain(stream);
    return kSuccess;
  });
}

FAKE_CALL Status RAILYARD_GPU(MemcpyAsync)(void* to, const void* from, std::size_t bytes, RAILYARD_GPU(MemcpyKind) kind,
                                           StreamHandle stream) {
  return runtime_call("MemcpyAsync", kUnknown, [=](FakeGpu& gpu) {
    if (stream == nullptr) gpu.waits_for_kernels("a copy on the default stream");
    if (!railyard::test::admit_copy(gpu, to, from, bytes, kind)) return RAILYARD_GPU(ErrorInvalidMemcpyDirection);
    if (gpu.before_copy) gpu.before_copy();
    return enqueue(gpu, stream, [=, &gpu] { std::memmove(gpu.reach(to, bytes), gpu.reach(from, bytes), bytes); });
  });
}

/// The host's shadow of a variable stands in for the GPU's copy.
FAKE_CALL Status RAILYARD_GPU(GetSymbolAddress)(void** address, const void* symbol) {
  return runtime_call("GetSymbolAddress", kUnknown, [=](FakeGpu& gpu) {
    *address = const_cast<void*>(symbol);
    return gpu.variables.contains(symbol) ? kSuccess : RAILYARD_GPU(ErrorInvalidSymbol);
  });
}

FAKE_CALL Status RAILYARD_GPU(FuncGetAttributes)(RAILYARD_GPU(FuncAttributes) * /*attributes*/, const void* kernel) {
  return runtime_call("FuncGetAttributes", kUnknown, [=](FakeGpu& gpu) {
    if (!gpu.kernels.contains(kernel) || gpu.has("foreign")) return RAILYARD_GPU(ErrorInvalidDeviceFunction);
    gpu.loaded_kernels.insert(kernel);
    return kSuccess;
  });
}

FAKE_CALL Status RAILYARD_GPU(LaunchKernel)(const void* kernel, dim3 /*blocks*/, dim3 threads, void** arguments,
                                            std::size_t /*shared_bytes*/, StreamHandle stream) {
  return runtime_call("LaunchKernel", RAILYARD_GPU(ErrorInvalidDeviceFunction), [=](FakeGpu& gpu) {
    if (!gpu.kernels.contains(kernel)) return RAILYARD_GPU(ErrorInvalidDeviceFunction);
    if (threads.x * threads.y * threads.z > 1024) return RAILYARD_GPU(ErrorInvalidConfiguration);
    if (gpu.loaded_kernels.insert(kernel).second) gpu.waits_for_kernels("loading a kernel");
    const std::string& name = gpu.kernels[kernel];
    gpu.launches.push_back({name, FakeGpu::thread().device, stream});
    if (name.find("copy_words") != std::string::npos)
      return enqueue(gpu, stream, copy_words(gpu, threads.x, arguments));
    const bool is_update = name.find("update_for_host") != std::string::npos;
    return is_update ? enqueue(gpu, stream, update_for_host(gpu, arguments)) : kSuccess;
  });
}

FAKE_CALL Status RAILYARD_GPU(OccupancyMaxActiveBlocksPerMultiprocessor)(int* blocks, const void* /*kernel*/,
                                                                         int threads, std::size_t /*shared_bytes*/) {
  return runtime_call("OccupancyMaxActiveBlocksPerMultiprocessor", kUnknown, [=](FakeGpu&) {
    *blocks = 2048 / threads;
    return kSuccess;
  });
}
