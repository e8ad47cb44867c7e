#include "gpu/cpu/stack_pool.hpp"

#include <sys/mman.h>

#include "base/error.hpp"

namespace railyard::cpu {
namespace {

constexpr std::size_t kStackBytes = 576 << 10;  // a GPU thread may have 512 KiB
constexpr std::size_t kGuardBytes = 452 << 10;  // wide, so that a large frame does not step over it
constexpr std::size_t kMappingBytes = kGuardBytes + kStackBytes;

}  // namespace

MemoryBlock StackPool::take() {
  const std::scoped_lock lock(mutex_);
  if (free_.empty()) free_.push_back(map_stack());
  std::byte* const stack = free_.back();
  free_.pop_back();
  // Stacks that all began at the top of a page would compete for the same few cache sets.
  const std::size_t stagger = in_use_++ % 32 * 64;
  return {stack, kStackBytes - stagger, [this](std::byte* returned) {
            const std::scoped_lock again(mutex_);
            free_.push_back(returned);
            --in_use_;
          }};
}

std::byte* StackPool::map_stack() {
  void* const area = mmap(nullptr, kMappingBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (area != MAP_FAILED) {
    mappings_.emplace_back(area, kMappingBytes, [](std::byte* data) { munmap(data, kMappingBytes); });
    std::byte* const stack = mappings_.back().data() + kGuardBytes;
    if (mprotect(stack, kStackBytes, PROT_READ | PROT_WRITE) == 0) return stack;
  }
  fail(ErrorKind::system, "cannot map a stack beside {} others: {}; raise ulimit -v or vm.max_map_count", in_use(),
       errno_text(errno));
}

}  // namespace railyard::cpu
