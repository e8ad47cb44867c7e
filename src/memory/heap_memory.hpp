#pragma once

#include <cstdint>
#include <string>

#include "base/file_descriptor.hpp"
#include "memory/block.hpp"
#include "memory/heap_access.hpp"

namespace railyard {

struct DmaBuf {
  FileDescriptor descriptor;
  std::uint64_t offset = 0;
};

struct HeapGpu {
  bool is_amd;
  int ordinal;
};

/// The memory behind this PE's symmetric heap. It starts at a multiple of kHeapAlignment.
class HeapMemory {
 public:
  virtual ~HeapMemory() = default;

  /// The heap, at the address that kernels use.
  virtual std::span<std::byte> bytes() const = 0;

  virtual std::optional<HeapGpu> gpu() const { return std::nullopt; }

  /// If true, the host may touch the heap only through access().
  bool on_gpu() const { return gpu().has_value(); }

  virtual HeapAccess& access() = 0;

  /// Whether the other machines of a link domain can map it too.
  virtual bool spans_machines() const { return false; }

  /// What another process passes to its map_peer().
  virtual std::string export_handle() const = 0;

  /// Throws a system error that gives the cause and the remedy.
  virtual MemoryBlock map_peer(const std::string& handle) const = 0;

  /// Throws a system error if the driver cannot export the heap as a dma-buf.
  virtual DmaBuf export_dmabuf() const = 0;

  /// Called before a NIC pins the first `bytes`: makes them resident and verifies where they lie.
  virtual void make_resident(std::size_t bytes) = 0;
};

}  // namespace railyard
