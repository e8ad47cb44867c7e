#pragma once

#include <cstdint>
#include <string>

#include "base/error.hpp"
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

/// One member's part in an NVLink multicast object over the heaps of several GPUs. Each call throws a system error
/// with the cause.
class MulticastGroup {
 public:
  virtual ~MulticastGroup() = default;

  virtual std::string export_handle() const = 0;
  virtual void join() = 0;

  /// Only once all members have joined. The addresses are valid while the group lives.
  virtual std::span<std::byte> bind_and_map() = 0;
};

/// A buffer of the program's that other processes can map.
struct ExportedBuffer {
  std::string handle;  ///< For HeapMemory::map_peer().
  MemoryBlock owner;   ///< Makes the memory private again, where that takes work.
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

  /// The same for memory of the heap's kind, whose contents stay. Throws an error that says what memory would do.
  virtual ExportedBuffer export_buffer(std::span<std::byte> /*buffer*/) const {
    fail(ErrorKind::system, "memory of this kind cannot be shared");
  }

  /// For a heap that spans_machines(). One member makes the group, and the others open its handle.
  virtual std::unique_ptr<MulticastGroup> make_multicast_group(int /*members*/) const { refuse_multicast(); }
  virtual std::unique_ptr<MulticastGroup> open_multicast_group(const std::string& /*handle*/) const {
    refuse_multicast();
  }

  /// Throws a system error that gives the cause and the remedy.
  virtual MemoryBlock map_peer(const std::string& handle) const = 0;

  /// Throws a system error if the driver cannot export the heap as a dma-buf.
  virtual DmaBuf export_dmabuf() const = 0;

  /// Called before a NIC pins the first `bytes`: makes them resident and verifies where they lie.
  virtual void make_resident(std::size_t bytes) = 0;

  /// Gives a freed range's memory back to the system, but for what make_resident() has covered: a NIC would go on using
  /// the old pages.
  virtual void release_pages(std::size_t /*offset*/, std::size_t /*bytes*/) {}

 private:
  [[noreturn]] static void refuse_multicast() { fail(ErrorKind::system, "only a GPU's memory has it"); }
};

}  // namespace railyard
