#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>

namespace railyard {

/// Memory of any origin, with the means to free it.
class MemoryBlock {
 public:
  using Release = std::function<void(std::byte*)>;

  MemoryBlock() = default;
  MemoryBlock(void* data, std::size_t size, Release release)
      : data_(static_cast<std::byte*>(data), std::move(release)), size_(size) {}

  std::byte* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  std::span<std::byte> bytes() const { return {data(), size_}; }

 private:
  std::unique_ptr<std::byte, Release> data_;
  std::size_t size_ = 0;
};

/// Every heap is aligned to this, so it is the largest alignment that an allocation can have on all PEs.
inline constexpr std::size_t kHeapAlignment = std::size_t{2} << 20;

/// Heaps in host memory have this larger alignment.
inline constexpr std::size_t kSharedAlignment = std::size_t{64} << 20;

/// Allocates zeroed, private pages. With a node they are resident, and verified to lie on that NUMA node. Without one
/// they cost nothing until they are touched or pinned, which most of a pool of buffers never is.
MemoryBlock allocate_pages(std::size_t bytes, std::optional<int> node);

/// Maps a shared file at a multiple of kSharedAlignment. Pages cost memory only once they are touched.
MemoryBlock map_shared(int descriptor, std::size_t bytes);

}  // namespace railyard
