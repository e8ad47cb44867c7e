#pragma once

#include <cstring>

#include "memory/heap_memory.hpp"
#include "transport/transport_set.hpp"

namespace railyard {

/// This PE's heap as the proxy sees it: offsets only, and one updater for each word.
class OwnHeap {
 public:
  OwnHeap(HeapMemory& memory, const TransportSet& transports)
      : access_(memory.access()), size_(memory.bytes().size()), on_gpu_(memory.on_gpu()), transports_(transports) {}

  std::size_t size() const { return size_; }
  bool on_gpu() const { return on_gpu_; }

  /// The host buffers of these two are in use until finish_copies().
  void read(Local from, void* to, std::size_t bytes) {
    if (from.is_heap()) {
      access_.read(from.offset(), to, bytes);
      copying_ = true;
    } else {
      std::memcpy(to, from.pointer(), bytes);
    }
  }

  void write(Local to, const void* from, std::size_t bytes) {
    if (to.is_heap()) {
      access_.write(to.offset(), from, bytes);
      copying_ = true;
    } else {
      std::memcpy(to.pointer(), from, bytes);
    }
  }

  void finish_copies() {
    if (std::exchange(copying_, false)) access_.flush();
  }

  /// NICs have no atomics of 4 bytes, so the proxy stays the updater of those. It still reaches a GPU's through the
  /// NIC, which unlike a copy never waits for a kernel.
  std::uint64_t atomic(std::uint64_t offset, WordUpdate update) {
    if (Transport* const nic = transports_.updater(); nic != nullptr && (update.width == 8 || on_gpu_)) {
      finish_copies();
      const std::uint64_t old = nic->update(offset, update);
      // The NIC's completion follows its write to host memory, but may overtake one to a GPU.
      if (on_gpu_ && update.op != WordOp::load) nic->flush_inbound();
      return old;
    }
    copying_ = true;
    return access_.atomic(offset, update);
  }

  void flush_inbound() {
    for (const auto& transport : transports_.all()) transport->flush_inbound();
  }

 private:
  HeapAccess& access_;
  std::size_t size_;
  bool on_gpu_;
  const TransportSet& transports_;
  bool copying_ = false;
};

}  // namespace railyard
