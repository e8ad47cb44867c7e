#pragma once

#include <cstring>
#include <vector>

#include "memory/heap_memory.hpp"
#include "transport/transport.hpp"

namespace railyard {

/// The local end of a transfer: a place in this PE's heap, or host memory.
class Local {
 public:
  static Local in_heap(std::uint64_t offset) { return {nullptr, offset}; }
  static Local at(const void* pointer) { return {static_cast<std::byte*>(const_cast<void*>(pointer)), 0}; }

  bool is_heap() const { return base_ == nullptr; }
  std::uint64_t offset() const { return offset_; }
  std::byte* pointer() const { return base_ + offset_; }
  Local operator+(std::size_t bytes) const { return {base_, offset_ + bytes}; }

 private:
  Local(std::byte* base, std::uint64_t offset) : base_(base), offset_(offset) {}

  std::byte* base_;
  std::uint64_t offset_;
};

/// This PE's heap as the proxy sees it: offsets only, and one updater for each word.
class OwnHeap {
 public:
  OwnHeap(HeapMemory& memory, std::vector<Transport*> transports)
      : access_(memory.access()),
        size_(memory.bytes().size()),
        on_gpu_(memory.on_gpu()),
        transports_(std::move(transports)) {
    for (Transport* transport : transports_) {
      if (!nic_updater_) nic_updater_ = transport->updater();
      kernels_need_flush_ |= transport->kernels_need_flush();
    }
  }

  std::size_t size() const { return size_; }
  bool on_gpu() const { return on_gpu_; }
  bool kernels_need_flush() const { return kernels_need_flush_; }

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

  /// No NIC touches a 4-byte word, so the host stays the updater of those.
  std::uint64_t atomic(std::uint64_t offset, WordUpdate update) {
    if (nic_updater_ && update.width == 8) {
      finish_copies();
      const std::uint64_t old = nic_updater_(offset, update);
      // The NIC's completion follows its write to host memory, but may overtake one to a GPU.
      if (on_gpu_ && update.op != WordOp::load) flush_inbound();
      return old;
    }
    copying_ = true;
    return access_.atomic(offset, update);
  }

  void flush_inbound() {
    for (Transport* transport : transports_) transport->flush_inbound();
  }

 private:
  HeapAccess& access_;
  std::size_t size_;
  bool on_gpu_;
  std::vector<Transport*> transports_;
  NicUpdater nic_updater_;
  bool kernels_need_flush_ = false;
  bool copying_ = false;
};

}  // namespace railyard
