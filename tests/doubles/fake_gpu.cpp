#include "doubles/fake_gpu.hpp"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/text.hpp"

namespace railyard::test {
namespace {

using Kind = FakeAllocation::Kind;

std::byte* map(std::size_t size, int protection, const FileDescriptor& file, void* at = nullptr) {
  return static_cast<std::byte*>(
      mmap(at, size, protection, MAP_SHARED | (at != nullptr ? MAP_FIXED : 0), file.get(), 0));
}

/// CUDA aligns its allocations so, and its dma-buf has no offset that could make up for less.
void* aligned_place([[maybe_unused]] std::size_t size) {
#if defined(RAILYARD_VENDOR_HIP)
  return nullptr;
#else
  constexpr std::size_t kAlignment = 2 << 20;
  std::size_t room = size + kAlignment;
  void* place = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return std::align(kAlignment, size, place, room);
#endif
}

int protection_of(Kind kind, bool open) {
  const bool cpu_reaches = open || kind == Kind::pinned || (kind == Kind::device && FakeGpu::get().has("large-bar"));
  return cpu_reaches ? PROT_READ | PROT_WRITE : PROT_NONE;
}

FakeGpu* from_environment() {
  auto* const gpu = new FakeGpu;
  if (const char* const buses = std::getenv("FAKE_GPU_BUSES")) {
    gpu->buses.clear();
    for (const std::string_view bus : split(buses, ",")) gpu->buses.emplace_back(bus);
  }
  if (const char* const traits = std::getenv("FAKE_GPU_TRAITS")) {
    for (const std::string_view trait : split(traits, ",")) gpu->traits.emplace(trait);
  }
  if (const char* const call = std::getenv("FAKE_GPU_FAIL")) gpu->failing_call = call;
  return gpu;
}

__attribute__((destructor)) void report_at_exit() {
  const FakeGpu& gpu = FakeGpu::get();
  for (const std::string& complaint : gpu.complaints) std::fprintf(stderr, "fake GPU: %s\n", complaint.c_str());
  for (const std::string& leak : gpu.leaks()) std::fprintf(stderr, "fake GPU: leaked %s\n", leak.c_str());
}

}  // namespace

FakeGpu& FakeGpu::get() {
  static FakeGpu* const gpu = from_environment();
  return *gpu;
}

FakeGpu::Thread& FakeGpu::thread() {
  static thread_local Thread state;
  return state;
}

void FakeGpu::reset() {
  buses = FakeGpu{}.buses;
  traits.clear();
  failing_call.clear();
  failing_at = 0;
  kernel_is_running = started = false;
  before_copy = nullptr;
  calls.clear();
  complaints.clear();
  launches.clear();
  loaded_kernels.clear();
  flush_register = context_flags = 0;
  thread() = {};
}

bool FakeGpu::fails(const std::string& call) {
  calls.push_back(call);
  return call == failing_call || calls.size() == failing_at;
}

void FakeGpu::waits_for_kernels(const std::string& call) {
  if (kernel_is_running) complaints.push_back(call + " waits for the running kernel");
}

void FakeGpu::needs_room(const std::string& work) {
  if (has("full")) waits_for_kernels(work);
}

void* FakeGpu::allocate(Kind kind, std::size_t size, unsigned flags, FileDescriptor file, void* at) {
  if (size > kMemory) return nullptr;
  if (!file) {
    file = FileDescriptor(memfd_create("fake-gpu", MFD_CLOEXEC));
    if (ftruncate(file.get(), static_cast<off_t>(size)) != 0) return nullptr;
  }
  std::byte* const address = map(size, protection_of(kind, false), file, at != nullptr ? at : aligned_place(size));
  std::byte* const backing = kind == Kind::pinned ? address : map(size, PROT_READ | PROT_WRITE, file);
  allocations.emplace(address, FakeAllocation{kind, size, backing, std::move(file), thread().device, flags});
  return address;
}

bool FakeGpu::release(Kind kind, void* memory) {
  const auto found = allocations.find(static_cast<std::byte*>(memory));
  if (found == allocations.end() || found->second.kind != kind) {
    complaints.emplace_back("memory is freed twice, or by the wrong call");
    return false;
  }
  if (found->second.backing != memory) munmap(found->second.backing, found->second.size);
  if (kind != Kind::mapped) munmap(memory, found->second.size);
  allocations.erase(found);
  return true;
}

const FakeAllocation* FakeGpu::find(const void* address) const {
  auto* const byte = static_cast<std::byte*>(const_cast<void*>(address));
  auto after = allocations.upper_bound(byte);
  if (after == allocations.begin()) return nullptr;
  const auto& [start, allocation] = *--after;
  return byte < start + allocation.size ? &allocation : nullptr;
}

std::byte* FakeGpu::reach(const void* address, std::size_t bytes) {
  auto* const byte = static_cast<std::byte*>(const_cast<void*>(address));
  if (find(address) == nullptr) return byte;
  const auto& [start, allocation] = *std::prev(allocations.upper_bound(byte));
  if (byte + bytes > start + allocation.size) complaints.emplace_back("an access runs past its allocation");
  if (allocation.kind == Kind::mapped && allocation.flags == 0)
    complaints.emplace_back("a mapping is used with no access");
  return allocation.backing + (byte - start);
}

void* FakeGpu::variable_named(const std::string& name) const {
  for (const auto& [address, its_name] : variables) {
    // With relocatable device code, compilers add to the name of a static variable.
    if (its_name.find(name) != std::string::npos) return const_cast<void*>(address);
  }
  return nullptr;
}

void FakeGpu::open_to_cpu(bool open) {
  const std::lock_guard lock(mutex);
  for (const auto& [address, allocation] : allocations) {
    mprotect(address, allocation.size, protection_of(allocation.kind, open));
  }
}

void FakeGpu::drain(FakeStream& stream) {
  for (; !stream.queue.empty(); stream.queue.pop_front()) stream.queue.front()();
}

std::vector<std::string> FakeGpu::leaks() const {
  std::vector<std::string> found(streams.size(), "a stream");
  found.insert(found.end(), physical_memory.size(), "a handle of physical memory");
  found.insert(found.end(), reserved_addresses.size(), "reserved addresses");
  found.insert(found.end(), registered_pages.size(), "a registered page");
  if (hsa_holders != 0) found.emplace_back("a reference to HSA");
  for (const auto& [address, allocation] : allocations) found.push_back(std::to_string(allocation.size) + " bytes");
  return found;
}

}  // namespace railyard::test
