#pragma once

#include "memory/heap_memory.hpp"

namespace railyard {

/// How the host and NICs reach the program's own GPU memory, outside the heap. Any thread may call.
class BufferAccess {
 public:
  virtual ~BufferAccess() = default;

  /// These two have finished on return.
  virtual void read(void* host, const std::byte* gpu, std::size_t bytes) = 0;
  virtual void write(std::byte* gpu, const void* host, std::size_t bytes) = 0;

  /// Throws a system error if the driver cannot export that memory.
  virtual DmaBuf export_dmabuf(std::span<std::byte> memory) const = 0;
};

}  // namespace railyard
