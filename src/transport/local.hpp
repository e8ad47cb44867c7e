#pragma once

#include <cstddef>
#include <cstdint>

#include "transport/local_buffer.hpp"

namespace railyard {

/// The local end of a transfer: a place in this PE's heap, in a registered buffer, or in other host memory.
class Local {
 public:
  Local() = default;

  static Local in_heap(std::uint64_t offset) { return {nullptr, offset}; }
  static Local at(const void* pointer) { return in_buffer(kUnregistered, pointer); }
  static Local in_buffer(const LocalBuffer& buffer, const void* pointer) {
    return {&buffer, reinterpret_cast<std::uintptr_t>(pointer)};
  }

  bool is_heap() const { return buffer_ == nullptr; }
  bool is_registered() const { return !is_heap() && buffer_ != &kUnregistered; }
  std::uint64_t offset() const { return place_; }

  /// These two are not for the heap. The host may use the pointer only if the buffer is not on a GPU.
  const LocalBuffer& buffer() const { return *buffer_; }
  std::byte* pointer() const { return reinterpret_cast<std::byte*>(place_); }

  Local operator+(std::size_t bytes) const { return {buffer_, place_ + bytes}; }

 private:
  /// Stands for all other host memory, so that a Local still fits two registers.
  static constexpr LocalBuffer kUnregistered{};

  Local(const LocalBuffer* buffer, std::uint64_t place) : buffer_(buffer), place_(place) {}

  const LocalBuffer* buffer_ = nullptr;
  std::uint64_t place_ = 0;
};

}  // namespace railyard
