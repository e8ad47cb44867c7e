#pragma once

#include <atomic>

#include "bootstrap/bootstrap.hpp"
#include "memory/heap_allocator.hpp"
#include "memory/heap_memory.hpp"

namespace railyard {

enum class WhenFull { fail, warn };
enum class WhenUnequal { fail, take_largest };

/// The program's part of the heap, with the collective allocate and deallocate. If they refuse a request, they do so on
/// all PEs, and the job goes on.
class SymmetricHeap {
 public:
  /// The program's part begins `start` bytes in, after the runtime's own flags.
  SymmetricHeap(HeapMemory& memory, std::size_t start, std::size_t capacity, Bootstrap& bootstrap);

  void* allocate(std::size_t bytes, std::size_t alignment, WhenFull when_full, WhenUnequal when_unequal);
  void deallocate(void* pointer);

  std::size_t size_of(const void* pointer) const;

  std::byte* base() const { return base_; }

  std::size_t start() const { return start_; }
  std::size_t capacity() const { return capacity_; }

  /// The end of the highest allocation so far.
  const std::atomic<std::size_t>& extent() const { return extent_; }

  /// Whether the range lies between start() and extent().
  bool is_symmetric(const void* pointer, std::size_t bytes) const {
    const std::uint64_t offset = distance_to(pointer);
    const std::size_t end = extent();
    return offset >= start_ && offset <= end && bytes <= end - offset;
  }

  /// The range's heap offset. Throws unless is_symmetric(); `what` names the argument in the message.
  std::uint64_t offset_of(const void* pointer, std::size_t bytes, const char* what) const {
    if (!is_symmetric(pointer, bytes)) [[unlikely]]
      refuse(pointer, bytes, what);
    return distance_to(pointer);
  }

  bool contains(const void* pointer) const { return distance_to(pointer) < start_ + capacity_; }

 private:
  std::uint64_t distance_to(const void* pointer) const {
    return reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(base_);
  }

  [[noreturn]] void refuse(const void* pointer, std::size_t bytes, const char* what) const;

  HeapMemory& memory_;
  std::byte* base_;
  std::size_t largest_alignment_;
  std::size_t start_;
  std::size_t capacity_;
  Bootstrap& bootstrap_;
  HeapAllocator allocator_;
  std::atomic<std::size_t> extent_;
};

}  // namespace railyard
