#pragma once

#include <cstddef>
#include <cstdint>

namespace railyard {

/// The local end of a transfer: a place in this PE's heap, or host memory.
class Local {
 public:
  Local() = default;

  static Local in_heap(std::uint64_t offset) { return {nullptr, offset}; }
  static Local at(const void* pointer) { return {static_cast<std::byte*>(const_cast<void*>(pointer)), 0}; }

  bool is_heap() const { return base_ == nullptr; }
  std::uint64_t offset() const { return offset_; }
  std::byte* pointer() const { return base_ + offset_; }
  Local operator+(std::size_t bytes) const { return {base_, offset_ + bytes}; }

 private:
  Local(std::byte* base, std::uint64_t offset) : base_(base), offset_(offset) {}

  std::byte* base_ = nullptr;
  std::uint64_t offset_ = 0;
};

}  // namespace railyard
