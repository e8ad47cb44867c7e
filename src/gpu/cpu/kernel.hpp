#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>
#include <railyard/launch.hpp>
#include <span>

#include "gpu/cpu/stack_pool.hpp"
#include "topology/model/machine.hpp"

namespace railyard::cpu {

inline constexpr unsigned kMostThreads = 1024;
inline constexpr std::size_t kMostSharedBytes = 64 << 10;

inline std::size_t volume(dim3 shape) { return std::size_t{shape.x} * shape.y * shape.z; }

/// One launch of a grid whose shape has been checked.
struct Kernel {
  Grid grid;
  std::function<void()> body;
};

inline std::size_t most_resident(const Grid& grid) { return std::min<std::size_t>(256, 16384 / volume(grid.threads)); }

/// What all threads of one executor share.
class Device {
 public:
  Device(CpuSet cpus, detail::KernelStatus* kernel_status) : cpus_(std::move(cpus)), kernel_status_(kernel_status) {}

  const CpuSet& cpus() const { return cpus_; }
  StackPool& stacks() { return stacks_; }
  bool aborted() const { return __atomic_load_n(&kernel_status_->aborted, __ATOMIC_ACQUIRE) != 0; }

  /// Call it before any kernel runs. A seed of 0 means no chaos.
  void set_chaos(std::uint64_t seed, std::span<const std::byte> heap) {
    chaos_seed_ = seed;
    heap_ = heap;
  }

  std::uint64_t chaos_seed() const { return chaos_seed_; }
  std::span<const std::byte> heap() const { return heap_; }

  /// Ends all kernels. `cause` is kept only if neither a kernel nor the job has failed before.
  void abort(const Error& cause) {
    const std::scoped_lock lock(mutex_);
    if (!aborted()) failure_ = cause;
    __atomic_store_n(&kernel_status_->aborted, 1U, __ATOMIC_RELEASE);
  }

  void throw_if_failed() {
    const std::scoped_lock lock(mutex_);
    if (failure_) throw Error(*failure_);
  }

 private:
  CpuSet cpus_;
  detail::KernelStatus* kernel_status_;
  std::uint64_t chaos_seed_ = 0;
  std::span<const std::byte> heap_;
  StackPool stacks_;
  std::mutex mutex_;
  std::optional<Error> failure_;
};

}  // namespace railyard::cpu
