#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/backoff.hpp"
#include "gpu/cpu/chaos/chaos.hpp"
#include "gpu/cpu/fiber.hpp"
#include "gpu/cpu/kernel.hpp"

namespace railyard::cpu {

/// Runs one block at a time, on the OS thread that created it. Each of the block's threads runs on a fiber. A thread
/// that ends hands its fiber to the next, so a kernel that never waits runs as a plain loop.
class BlockRunner {
 public:
  explicit BlockRunner(Device& device) : device_(device) {}

  /// The runner of the caller's block; null outside kernels.
  static BlockRunner* current();

  /// Reports failures by Device::abort(). `oversubscribed` says that other OS threads need this core.
  void run(const Kernel& kernel, std::size_t block, bool oversubscribed);

  /// Call it after this runner's last block of a kernel. It frees the stacks if many are in use, since each takes two
  /// memory mappings, and Linux allows a process 65530 by default.
  void end_kernel();

  /// Null without RAILYARD_CHAOS.
  Chaos* chaos() const { return chaos_.get(); }

  void sync_block();
  void sync_wave() { sync(wave().barrier); }
  const Offers& exchange(std::uint64_t value, unsigned line);
  void yield(bool still_waiting);
  [[noreturn]] void exit_thread();

 private:
  /// A fiber, and the thread of the block that it is running.
  struct ThreadFiber {
    explicit ThreadFiber(MemoryBlock stack) : fiber(run_threads, std::move(stack)) {}

    Fiber fiber;
    ThreadFiber* next = nullptr;
    dim3 index;
    unsigned rank = 0;
    unsigned line = 0;  ///< The source line of the exchange() that it waits in.
    std::uint64_t value = 0;
    bool abandoned = false;
  };

  /// An intrusive FIFO, so a fiber is in at most one.
  class FiberQueue {
   public:
    unsigned size() const { return size_; }
    void push(ThreadFiber* thread);
    ThreadFiber* pop();
    void take_all(FiberQueue& other);

   private:
    ThreadFiber* first_ = nullptr;
    ThreadFiber* last_ = nullptr;
    unsigned size_ = 0;
  };

  struct Barrier {
    unsigned members = 0;  ///< Threads that have not ended, started or not.
    FiberQueue waiting;
  };

  struct Wavefront {
    Barrier barrier;
    unsigned at_block = 0;  ///< How many of its lanes wait at the block's barrier.
    FiberQueue exchanging;
    Offers offers;
  };

  Wavefront& wave() { return waves_[running_->rank / target::kWaveSize]; }

  static void run_threads();
  void run_thread();
  void end_thread();
  void sync(Barrier& barrier);
  void release_barrier(Barrier& barrier);
  void shuffle(FiberQueue& threads);
  void try_complete_exchange(Wavefront& wave);
  void back_off();
  void suspend();
  ThreadFiber* take_idle_fiber();
  void resume(ThreadFiber* thread);
  void switch_to(ThreadFiber& thread);
  void abort(ErrorKind kind, const std::string& what);

  Device& device_;
  Fiber os_thread_;
  std::vector<std::unique_ptr<ThreadFiber>> fibers_;
  std::vector<ThreadFiber*> idle_;
  MemoryBlock shared_;
  std::unique_ptr<Chaos> chaos_;

  const Kernel* kernel_ = nullptr;
  unsigned size_ = 0;
  unsigned started_ = 0;
  unsigned first_rank_ = 0;  ///< Of the thread that starts first.
  ThreadFiber* running_ = nullptr;
  FiberQueue ready_;
  Barrier block_;
  std::array<Wavefront, kMostThreads / target::kWaveSize> waves_{};
  bool any_abandoned_ = false;

  Backoff backoff_;
  bool oversubscribed_ = false;
  bool progressed_ = false;
  unsigned turns_ = 0;
  unsigned busy_rounds_ = 0;
};

}  // namespace railyard::cpu
