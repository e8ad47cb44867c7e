#include "runtime/symmetric_heap.hpp"

#include <algorithm>

#include <bit>

#include "base/bytes.hpp"
#include "memory/numa.hpp"

namespace railyard {
namespace {

struct Request {
  std::size_t bytes;
  std::size_t alignment;
};

template <class T>
std::vector<T> gather(Bootstrap& bootstrap, const T& mine) {
  std::vector<T> all;
  for (const std::string& bytes : bootstrap.all_gather(to_bytes(mine))) all.push_back(from_bytes<T>(bytes));
  return all;
}

}  // namespace

SymmetricHeap::SymmetricHeap(HeapMemory& memory, std::size_t start, std::size_t capacity, Bootstrap& bootstrap)
    : memory_(memory),
      base_(memory.bytes().data()),
      largest_alignment_(memory.on_gpu() ? kHeapAlignment : kSharedAlignment),
      start_(start),
      capacity_(capacity),
      bootstrap_(bootstrap),
      allocator_(start, start + capacity),
      extent_(start) {}

void* SymmetricHeap::allocate(std::size_t bytes, std::size_t alignment, WhenFull when_full, WhenUnequal when_unequal) {
  std::vector<Request> requests = gather(bootstrap_, Request{bytes, alignment});
  const auto [least, most] = std::ranges::minmax(requests, {}, &Request::bytes);
  if (when_unequal == WhenUnequal::take_largest && least.bytes != most.bytes) {
    if (bootstrap_.rank() == 0) {
      log(LogLevel::warning,
          fmt::format("the PEs asked for {} to {} bytes, and each gets the most; all should ask for the same",
                      least.bytes, most.bytes));
    }
    for (Request& request : requests) request.bytes = bytes = most.bytes;
  }
  for (std::size_t pe = 1; pe < requests.size(); ++pe) {
    if (requests[pe].bytes == requests[0].bytes && requests[pe].alignment == requests[0].alignment) continue;
    fail(ErrorKind::usage,
         "PE 0 asked for {} bytes aligned to {}, but PE {} for {} aligned to {}; all PEs must ask for the same",
         requests[0].bytes, requests[0].alignment, pe, requests[pe].bytes, requests[pe].alignment);
  }
  const auto unmet = [&](const std::string& message) {
    if (when_full == WhenFull::fail) throw Error(ErrorKind::usage, message);
    if (bootstrap_.rank() == 0) log(LogLevel::warning, message);
    return nullptr;
  };
  if (!std::has_single_bit(alignment) || alignment > largest_alignment_) {
    return unmet(fmt::format("the alignment is {}; it must be a power of two up to {}", alignment, largest_alignment_));
  }
  if (bytes == 0) return nullptr;
  const std::optional<std::size_t> offset = allocator_.allocate(bytes, alignment);
  if (!offset) {
    return unmet(
        fmt::format("the heap is full: {} bytes do not fit; {} of its {} are free, at most {} in one piece; raise "
                    "RAILYARD_HEAP_SIZE",
                    bytes, allocator_.free_bytes(), capacity_, allocator_.largest_gap()));
  }
  extent_ = std::max<std::size_t>(extent_, std::min(round_up(*offset + bytes, page_size()), start_ + capacity_));
  return base_ + *offset;
}

void SymmetricHeap::deallocate(void* pointer) {
  const std::vector<std::uint64_t> offsets = gather(bootstrap_, distance_to(pointer));
  for (std::size_t pe = 0; pe < offsets.size(); ++pe) {
    if (!allocator_.is_allocated(offsets[pe])) {
      fail(ErrorKind::usage, "the address that PE {} passed did not come from allocate(), or has been freed already",
           pe);
    }
    if (offsets[pe] != offsets[0]) {
      fail(ErrorKind::usage, "PE 0 and PE {} passed different allocations; all PEs must free the same one", pe);
    }
  }
  // A small block is likely to be used again, and its pages would cost a fault each.
  constexpr std::size_t kLeastReleased = 1 << 20;
  if (const std::size_t bytes = allocator_.size_at(offsets[0]); bytes >= kLeastReleased)
    memory_.release_pages(offsets[0], bytes);
  allocator_.release(offsets[0]);
}

std::size_t SymmetricHeap::size_of(const void* pointer) const {
  if (!allocator_.is_allocated(distance_to(pointer))) {
    fail(ErrorKind::usage, "the address did not come from allocate(), or has been freed already");
  }
  return allocator_.size_at(distance_to(pointer));
}

void SymmetricHeap::refuse(const void* pointer, std::size_t bytes, const char* what) const {
  fail(ErrorKind::usage,
       "{}, {} bytes at {}, is outside the allocated part of the symmetric heap ({} to {}); pass memory from "
       "allocate(), or for a put or get that of a symmetric buffer that is still registered",
       what, bytes, pointer, static_cast<const void*>(base_ + start_), static_cast<const void*>(base_ + extent()));
}

}  // namespace railyard
