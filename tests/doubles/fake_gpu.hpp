#pragma once

// The state behind the stand-ins for the HIP and CUDA runtimes. It is stricter than hardware: the CPU faults on GPU
// memory, and a copy happens only when its stream is waited for. No kernel runs here; see simulated_gpu.cpp.

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/file_descriptor.hpp"

#pragma GCC visibility push(default)
namespace railyard::test {

struct FakeAllocation {
  enum class Kind { device, peer, pinned, mapped };

  Kind kind;
  std::size_t size;
  std::byte* backing;  ///< The same memory, where the CPU may touch it.
  FileDescriptor file;
  int device = 0;
  unsigned flags = 0;
};

struct FakeStream {
  int device = 0;
  bool non_blocking = false;
  int priority = 0;
  std::deque<std::function<void()>> queue;
};

struct FakeLaunch {
  std::string kernel;
  int device;
  void* stream;
};

struct FakeGpu {
  /// The one instance. FAKE_GPU_BUSES and FAKE_GPU_TRAITS, both lists with commas, and FAKE_GPU_FAIL set it up.
  /// At exit it prints each complaint and leak to stderr, after "fake GPU:".
  static FakeGpu& get();

  static constexpr std::size_t kMemory = std::size_t{16} << 30;

  std::vector<std::string> buses{"0000:c1:00.0", "0000:0c:00.0"};  ///< By ordinal.
  /// From: large-bar, unmapped-bar, no-peer-access, no-dmabuf, no-uncached, no-fine-grained, foreign, lazy, mig,
  /// no-fabric-handles, no-imex-channel, no-multicast, orders-writes, rocm-6.2, rocm-6.3 (else it is 7.1), full:
  /// kernels leave no room for another, and busy: they hold up all copies.
  std::set<std::string> traits;
  std::string failing_call;    ///< Fails each time. Without its prefix, as in "IpcOpenMemHandle".
  std::size_t failing_at = 0;  ///< The call with this number, from 1, fails.
  bool kernel_is_running = false;
  std::function<void()> before_copy;  ///< May block, as a copy does while the launch queue is full.

  std::recursive_mutex mutex;
  std::vector<std::string> calls;
  std::vector<std::string> complaints;  ///< Calls that would hang or are undefined on hardware.
  std::vector<FakeLaunch> launches;
  std::map<std::byte*, FakeAllocation> allocations;
  std::map<void*, FakeStream> streams;
  std::map<const void*, std::string> kernels;
  std::set<const void*> loaded_kernels;
  std::map<const void*, std::string> variables;
  std::map<std::uint64_t, FileDescriptor> physical_memory;  ///< By the handle from cuMemCreate or an import.
  std::set<std::byte*> reserved_addresses;
  std::set<void*> registered_pages;
  unsigned context_flags = 0;
  unsigned flush_register = 0;
  bool started = false;
  int hsa_holders = 0;  ///< References to HSA other than the HIP runtime's own.

  struct Thread {
    int device = 0;
    bool has_context = false;
    int last_error = 0;
    int capture_mode = 0;
  };
  static Thread& thread();

  /// As at the start of a process, for the calling thread.
  void reset();

  bool has(const std::string& trait) const { return traits.contains(trait); }

  /// Notes a call, and says whether it is to fail.
  bool fails(const std::string& call);

  /// Notes a call that on hardware waits for all running kernels.
  void waits_for_kernels(const std::string& call);

  /// Notes work that on hardware is a kernel.
  void needs_room(const std::string& work);

  /// Null if there is too little memory. Only `mapped` memory has its address given, as `at`.
  void* allocate(FakeAllocation::Kind kind, std::size_t size, unsigned flags = 0, FileDescriptor file = {},
                 void* at = nullptr);
  bool release(FakeAllocation::Kind kind, void* memory);
  const FakeAllocation* find(const void* address) const;

  /// Empty unless the address lies in an allocation.
  std::span<std::byte> range_around(void* address) {
    const std::lock_guard lock(mutex);
    if (find(address) == nullptr) return {};
    const auto& [start, allocation] = *std::prev(allocations.upper_bound(static_cast<std::byte*>(address)));
    return {start, allocation.size};
  }

  /// A pointer through which the CPU can access the GPU memory at `address`.
  std::byte* reach(const void* address, std::size_t bytes);

  /// Any module stands for the program itself. Null if it has no variable of that name.
  void* variable_named(const std::string& name) const;

  /// Unprotects GPU memory for the CPU, or protects it again.
  void open_to_cpu(bool open);

  void drain(FakeStream& stream);
  std::vector<std::string> leaks() const;
};

}  // namespace railyard::test
#pragma GCC visibility pop
