#include "memory/block.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "memory/numa.hpp"

namespace railyard {
namespace {

void* map_or_fail(void* at, std::size_t bytes, int protection, int flags, int descriptor) {
  void* const data = mmap(at, bytes, protection, flags, descriptor, 0);
  if (data == MAP_FAILED) {
    fail(ErrorKind::system, "cannot map {} bytes: {}; lower RAILYARD_HEAP_SIZE, or raise ulimit -v", bytes,
         errno_text(errno));
  }
  return data;
}

}  // namespace

MemoryBlock allocate_pages(std::size_t bytes, std::optional<int> node) {
  bytes = round_up(bytes, page_size());
  MemoryBlock block(map_or_fail(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1), bytes,
                    [bytes](std::byte* data) { munmap(data, bytes); });
  if (!node) return block;
  prefer_node(block.bytes(), *node);
  std::memset(block.data(), 0, bytes);
  verify_placement(block.bytes(), *node, "a host buffer");
  return block;
}

MemoryBlock map_shared(int descriptor, std::size_t bytes) {
  // The padding stays reserved, so that a store just past the heap faults instead of hitting another mapping.
  const std::size_t reserved = bytes + 2 * kSharedAlignment;
  void* const area = map_or_fail(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
  void* const start = reinterpret_cast<void*>(round_up(reinterpret_cast<std::uintptr_t>(area) + 1, kSharedAlignment));
  MemoryBlock block(start, bytes, [area, reserved](std::byte*) { munmap(area, reserved); });
  map_or_fail(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor);
  return block;
}

}  // namespace railyard
