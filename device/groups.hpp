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

/// All threads of a kernel, for collectives alone. Its blocks wait for each other, so start it by launch_resident().
struct WholeGrid {};

namespace detail {

/// Worked out anew at each use: values that the compiler derives from it early would hold registers for a whole call.
template <class Group>
RAILYARD_DEVICE target::Lane lane_in() {
  if constexpr (std::is_same_v<Group, Thread>) return {0, 1};
  return {target::opaque(Group::rank()), target::opaque(Group::size())};
}

/// For an argument that the whole group shares. In a loop round a call, the compiler would otherwise work out ahead all
/// that follows from it, and spill the results.
template <class Group>
RAILYARD_DEVICE int unhoisted(int argument) {
  return std::is_same_v<Group, Thread> ? argument : target::per_wave(argument);
}

/// Whether the caller is the one thread that acts for its group.
template <class Group>
RAILYARD_DEVICE bool is_leader() {
  return std::is_same_v<Group, Thread> || target::opaque(Group::rank()) == 0;
}

/// The caller's part of a copy. The group syncs before and after it.
template <class Group, unsigned InFlight = 4, class Size>
RAILYARD_DEVICE void copy(target::Copy kind, void* to, const void* from, Size bytes) {
  constexpr unsigned kRow = std::is_same_v<Group, Thread> ? 1 : target::kRowLanes;
  target::copy<kRow, InFlight>(kind, to, from, bytes, lane_in<Group>());
}

}  // namespace detail

/// The launch's Grid::shared_bytes: `extern __shared__`, in a spelling that the CPU target has too.
template <class T>
RAILYARD_DEVICE T* dynamic_shared() {
  return static_cast<T*>(target::dynamic_shared());
}

}  // namespace railyard
