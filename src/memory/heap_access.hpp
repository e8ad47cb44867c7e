#pragma once

#include <cstddef>
#include <cstdint>
#include <railyard/detail/words.hpp>

namespace railyard {

using detail::WordOp;
using detail::WordUpdate;

/// The host's one way into this PE's heap, which it may be unable to address. Any thread may call. Reads and
/// writes happen in order, but perhaps later: their buffers are in use until flush(). Up to kWordwiseBytes, they move
/// each aligned word whole.
class HeapAccess {
 public:
  virtual ~HeapAccess() = default;

  virtual void read(std::uint64_t offset, void* to, std::size_t bytes) = 0;
  virtual void write(std::uint64_t offset, const void* from, std::size_t bytes) = 0;

  /// Returns the old word. Comes after all earlier writes, and is atomic with the other calls of this function.
  virtual std::uint64_t atomic(std::uint64_t offset, WordUpdate update) = 0;

  /// Finishes the reads, and makes the writes visible to kernels.
  virtual void flush() = 0;
};

/// For a heap in plain memory.
class PlainHeapAccess : public HeapAccess {
 public:
  explicit PlainHeapAccess(std::byte* heap) : heap_(heap) {}

  void read(std::uint64_t offset, void* to, std::size_t bytes) override;
  void write(std::uint64_t offset, const void* from, std::size_t bytes) override;
  std::uint64_t atomic(std::uint64_t offset, WordUpdate update) override;
  void flush() override {}

 private:
  std::byte* heap_;
};

inline constexpr std::size_t kWordwiseBytes = 256;

/// Copies in order with the accesses around them. Up to kWordwiseBytes, they move each aligned word whole.
void load_shared(void* to, const std::byte* shared, std::size_t bytes);
void store_shared(std::byte* shared, const void* from, std::size_t bytes);

}  // namespace railyard
