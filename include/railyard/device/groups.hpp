#pragma once

#include <railyard/device/target/select.hpp>

namespace railyard {

// The threads that make a call together. All of them must reach it, with the same arguments.

struct Thread {
  static RAILYARD_DEVICE unsigned rank() { return 0; }
  static RAILYARD_DEVICE unsigned size() { return 1; }
  static RAILYARD_DEVICE void sync() {}
};

/// A wavefront or warp. A block's last one may be short.
struct Wave {
  static RAILYARD_DEVICE unsigned rank() { return target::thread_rank() % target::kWaveSize; }
  static RAILYARD_DEVICE unsigned size() {
    const unsigned left = target::block_size() - (target::thread_rank() - rank());
    return left < target::kWaveSize ? left : target::kWaveSize;
  }
  static RAILYARD_DEVICE void sync() { target::sync_wave(); }

  /// Which wavefront of its block the caller is in, and how many there are.
  static RAILYARD_DEVICE unsigned index() { return target::thread_rank() / target::kWaveSize; }
  static RAILYARD_DEVICE unsigned count() { return (target::block_size() - 1) / target::kWaveSize + 1; }
};

struct Block {
  static RAILYARD_DEVICE unsigned rank() { return target::thread_rank(); }
  static RAILYARD_DEVICE unsigned size() { return target::block_size(); }
  static RAILYARD_DEVICE void sync() { target::sync_block(); }
};

/// The launch's Grid::shared_bytes: `extern __shared__`, in a spelling that the CPU target has too.
template <class T>
RAILYARD_DEVICE T* dynamic_shared() {
  return static_cast<T*>(target::dynamic_shared());
}

}  // namespace railyard
