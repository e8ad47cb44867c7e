// Stands in for AMD's kernel driver when preloaded, so that the real HSA and HIP runtimes start and list GPUs.
// FAKE_KFD names a folder that takes the place of the driver's topology files. No kernel can run.
// With FAKE_KFD_ONE_START, a second start of HSA aborts, as it does under rocprofv3.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>

namespace {

constexpr std::string_view topology = "/sys/devices/virtual/kfd/kfd/topology";

std::string redirected(std::string_view path) {
  // The runtime reads the caches of each socket's CPUs, and this machine may have only one socket.
  constexpr std::string_view second_socket = "/sys/devices/system/node/node1";
  if (path.starts_with(second_socket)) {
    return std::string("/sys/devices/system/node/node0").append(path.substr(second_socket.size()));
  }
  if (!path.starts_with(topology)) return std::string(path);
  const char* const folder = std::getenv("FAKE_KFD");
  return std::string(folder != nullptr ? folder : topology).append(path.substr(topology.size()));
}

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

/// The runtime maps GPU memory and doorbells from the device files; a sparse file serves for all of them.
int open_device() {
  if (std::getenv("FAKE_KFD_DENIED") != nullptr) {
    errno = EACCES;
    return -1;
  }
  const int descriptor = memfd_create("kfd", MFD_CLOEXEC);
  return ftruncate(descriptor, off_t{1} << 40) == 0 ? descriptor : -1;
}

int open_file(const char* path, int flags, va_list rest) {
  const std::string_view name = path;
  if (name == "/dev/kfd" || name.starts_with("/dev/dri/renderD")) return open_device();
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  return openat(AT_FDCWD, redirected(name).c_str(), flags, has_mode ? va_arg(rest, mode_t) : 0);
}

void list_apertures(kfd_ioctl_get_process_apertures_new_args& request) {
  auto* const apertures = reinterpret_cast<kfd_process_device_apertures*>(request.kfd_process_device_apertures_ptr);
  unsigned count = 0;
  for (unsigned node = 0, gpu_id = 0; count < request.num_of_nodes; ++node) {
    if (!(std::ifstream(std::string(topology) + "/nodes/" + std::to_string(node) + "/gpu_id") >> gpu_id)) break;
    if (gpu_id == 0) continue;
    apertures[count++] = {.lds_base = 1ULL << 48,
                          .lds_limit = (1ULL << 48) + 0xffffffff,
                          .scratch_base = 2ULL << 48,
                          .scratch_limit = (2ULL << 48) + 0xffffffff,
                          .gpuvm_base = 0x1000000,
                          .gpuvm_limit = (1ULL << 47) - 1,
                          .gpu_id = gpu_id};
  }
  request.num_of_nodes = count;
}

void answer(unsigned long request, void* argument) {
  static std::atomic<unsigned long> next_offset = 1 << 20;
  static std::atomic<unsigned> next_event = 1;
  static bool has_started = false;
  switch (request) {
    case AMDKFD_IOC_GET_VERSION:
      if (std::exchange(has_started, true) && std::getenv("FAKE_KFD_ONE_START") != nullptr) std::abort();
      *static_cast<kfd_ioctl_get_version_args*>(argument) = {1, 11};
      break;
    case AMDKFD_IOC_GET_PROCESS_APERTURES_NEW:
      list_apertures(*static_cast<kfd_ioctl_get_process_apertures_new_args*>(argument));
      break;
    case AMDKFD_IOC_ALLOC_MEMORY_OF_GPU: {
      auto& allocation = *static_cast<kfd_ioctl_alloc_memory_of_gpu_args*>(argument);
      allocation.handle = allocation.mmap_offset = next_offset.fetch_add(allocation.size);
      break;
    }
    case AMDKFD_IOC_MAP_MEMORY_TO_GPU:
    case AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU: {
      auto& mapping = *static_cast<kfd_ioctl_map_memory_to_gpu_args*>(argument);
      mapping.n_success = mapping.n_devices;
      break;
    }
    case AMDKFD_IOC_GET_CLOCK_COUNTERS:
      static_cast<kfd_ioctl_get_clock_counters_args*>(argument)->system_clock_freq = 1000000000;
      break;
    case AMDKFD_IOC_CREATE_EVENT: {
      auto& event = *static_cast<kfd_ioctl_create_event_args*>(argument);
      event.event_id = event.event_slot_index = next_event++;
      break;
    }
    case AMDKFD_IOC_WAIT_EVENTS:
      usleep(1000);
      static_cast<kfd_ioctl_wait_events_args*>(argument)->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
      break;
    default: break;
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

FILE* fopen(const char* path, const char* mode) {
  return original<decltype(fopen)>("fopen")(redirected(path).c_str(), mode);
}

FILE* fopen64(const char* path, const char* mode) { return fopen(path, mode); }

DIR* opendir(const char* path) { return original<decltype(opendir)>("opendir")(redirected(path).c_str()); }

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = open_file(path, flags, rest);
  va_end(rest);
  return descriptor;
}

int open64(const char* path, int flags, ...) __attribute__((alias("open")));

int drmOpenRender(int /*minor*/) { return open_device(); }

/// The runtime asks the graphics driver only for a product name, and does without.
int amdgpu_device_initialize() { return -ENODEV; }

int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE) return original<decltype(ioctl)>("ioctl")(descriptor, request, argument);
  answer(request, argument);
  return 0;
}
}
#pragma GCC visibility pop
