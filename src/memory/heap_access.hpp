#pragma once

#include <cstddef>
#include <cstdint>
#include <railyard/detail/words.hpp>

namespace railyard {

using detail::WordOp;
using detail::WordUpdate;

/// How the host accesses this PE's heap, which may be GPU memory that it cannot address. Any thread may call it. Reads
/// and writes happen in order, but may be asynchronous: their buffers are in use until flush(). A transfer of up to
/// kWordwiseBytes never tears an aligned word.
class HeapAccess {
 public:
  virtual ~HeapAccess() = default;

  virtual void read(std::uint64_t offset, void* to, std::size_t bytes) = 0;
  virtual void write(std::uint64_t offset, const void* from, std::size_t bytes) = 0;

  /// Returns the old word. Comes after all earlier writes, and is atomic with the other calls of this function.
  virtual std::uint64_t atomic(std::uint64_t offset, WordUpdate update) = 0;

  /// Finishes the reads, and makes the writes visible to kernels.
  virtual void complete() = 0;
};

/// For a heap in plain memory.
class PlainHeapAccess : public HeapAccess {
 public:
  explicit PlainHeapAccess(std::byte* heap) : heap_(heap) {}

  void read(std::uint64_t offset, void* to, std::size_t bytes) override;
  void write(std::uint64_t offset, const void* from, std::size_t bytes) override;
  std::uint64_t atomic(std::uint64_t offset, WordUpdate update) override;
  void complete() override {}

 private:
  std::byte* heap_;
};

inline constexpr std::size_t kWordwiseBytes = 256;

/// Copies from and to memory that others access concurrently: loads acquire and stores release. A copy of up to
/// kWordwiseBytes never tears an aligned word.
void load_shared(void* to, const std::byte* shared, std::size_t bytes);
void store_shared(std::byte* shared, const void* from, std::size_t bytes);

}  // namespace railyard
