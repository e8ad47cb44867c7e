#pragma once

#include <cstring>

#include "memory/heap_memory.hpp"
#include "transport/transport_set.hpp"

namespace railyard {

/// This PE's heap as one queue sees it. It takes offsets, since the host may be unable to address a GPU's heap.
class OwnHeap {
 public:
  OwnHeap(HeapMemory& memory, HeapAtomics& atomics, const TransportSet& transports)
      : access_(memory.access()),
        atomics_(atomics),
        base_(memory.bytes().data()),
        size_(memory.bytes().size()),
        on_gpu_(memory.on_gpu()),
        transports_(transports) {}

  const std::byte* base() const { return base_; }
  std::size_t size() const { return size_; }
  bool on_gpu() const { return on_gpu_; }

  /// Empty unless those bytes lie in the heap or in a buffer that is still registered.
  std::optional<Local> at_place(std::uint64_t place, std::size_t bytes) const {
    if (!is_in_buffer(place)) {
      return place <= size_ && bytes <= size_ - place ? std::optional(Local::in_heap(place)) : std::nullopt;
    }
    for (const LocalBuffer* const buffer : transports_.buffers()) {
      if (buffer->slot != slot_of(place) || !buffer->holds(offset_of(place), bytes)) continue;
      return Local::in_buffer(*buffer, &buffer->bytes[offset_of(place)]);
    }
    return std::nullopt;
  }

  /// These two are not for memory that is neither in the heap nor registered.
  static std::uint64_t place_of(Local local) {
    return local.is_heap() ? local.offset() : local.buffer().place_of(local.pointer());
  }
  std::byte* address_of(Local local) const { return local.is_heap() ? base_ + local.offset() : local.pointer(); }

  /// The host buffers of these two are in use until finish_copies().
  void read(Local from, void* to, std::size_t bytes) {
    if (from.is_heap()) {
      access_.read(from.offset(), to, bytes);
      copying_ = true;
    } else if (BufferAccess* const gpu = from.buffer().gpu) {
      gpu->read(to, from.pointer(), bytes);
    } else {
      std::memcpy(to, from.pointer(), bytes);
    }
  }

  void write(Local to, const void* from, std::size_t bytes) {
    if (to.is_heap()) {
      access_.write(to.offset(), from, bytes);
      copying_ = true;
    } else if (BufferAccess* const gpu = to.buffer().gpu) {
      gpu->write(to.pointer(), from, bytes);
    } else {
      std::memcpy(to.pointer(), from, bytes);
    }
  }

  void finish_copies() {
    if (std::exchange(copying_, false)) access_.complete();
  }

  /// Returns the old word. It comes after the writes before.
  std::uint64_t atomic(std::uint64_t offset, WordUpdate update) {
    finish_copies();
    return atomics_.apply(offset, update);
  }

  /// Waits until what this queue's NICs have written to the heap is in its memory.
  void flush_inbound() {
    for (const auto& transport : transports_.all()) transport->flush_inbound();
  }

 private:
  HeapAccess& access_;
  HeapAtomics& atomics_;
  std::byte* base_;
  std::size_t size_;
  bool on_gpu_;
  const TransportSet& transports_;
  bool copying_ = false;
};

}  // namespace railyard
