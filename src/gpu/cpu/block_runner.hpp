#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/backoff.hpp"
#include "gpu/cpu/chaos/chaos.hpp"
#include "gpu/cpu/fiber.hpp"
#include "gpu/cpu/kernel.hpp"

namespace railyard::cpu {

/// Runs one block at a time on the thread that made it. A kernel thread takes a fiber when it starts and hands it to
/// the next when it ends, so a kernel that never waits runs as a plain loop.
class BlockRunner {
 public:
  explicit BlockRunner(Device& device) : device_(device) {}

  /// Of the block that the caller is in; null outside kernels.
  static BlockRunner* current();

  /// Failures go to the device. `crowded` says that other threads want this core.
  void run(const Kernel& kernel, std::size_t block, bool crowded);

  /// After its last block of a kernel. Hands the stacks back if many are out, since each takes two of the process's
  /// 65530 mappings.
  void end_kernel();

  /// Null without RAILYARD_CHAOS.
  Chaos* chaos() const { return chaos_.get(); }

  void sync_block();
  void sync_wave() { sync(wave().barrier); }
  const Offers& exchange(std::uint64_t value, unsigned line);
  void give_way(bool still_waiting);
  [[noreturn]] void exit_thread();

 private:
  struct Lane {
    explicit Lane(MemoryBlock stack) : fiber(run_threads, std::move(stack)) {}

    Fiber fiber;
    Lane* next = nullptr;
    dim3 thread;
    unsigned rank = 0;
    unsigned line = 0;  ///< Of the exchange that it waits in.
    std::uint64_t offer = 0;
    bool abandoned = false;
  };

  /// First in, first out. A lane is in at most one.
  class Lanes {
   public:
    unsigned size() const { return size_; }
    void push(Lane* lane);
    Lane* pop();
    void take_all(Lanes& other);

   private:
    Lane* first_ = nullptr;
    Lane* last_ = nullptr;
    unsigned size_ = 0;
  };

  struct Barrier {
    unsigned members = 0;  ///< Threads that have not ended, started or not.
    Lanes waiting;
  };

  struct Wavefront {
    Barrier barrier;
    unsigned at_block = 0;  ///< Lanes that wait for the whole block.
    Lanes exchanging;
    Offers offers;
  };

  Wavefront& wave() { return waves_[running_->rank / target::kWaveSize]; }

  static void run_threads();
  void run_thread();
  void end_thread();
  void sync(Barrier& barrier);
  void open(Barrier& barrier);
  void shuffle(Lanes& lanes);
  void settle_exchange(Wavefront& wave);
  void back_off();
  void suspend();
  Lane* take_idle_lane();
  void resume(Lane* lane);
  void switch_to(Lane& lane);
  void abort(ErrorKind kind, const std::string& what);

  Device& device_;
  Fiber home_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<Lane*> idle_;
  MemoryBlock shared_;
  std::unique_ptr<Chaos> chaos_;

  const Kernel* kernel_ = nullptr;
  unsigned size_ = 0;
  unsigned started_ = 0;
  unsigned first_rank_ = 0;  ///< Of the thread that starts first.
  Lane* running_ = nullptr;
  Lanes ready_;
  Barrier block_;
  std::array<Wavefront, kMostThreads / target::kWaveSize> waves_{};
  bool any_abandoned_ = false;

  Backoff backoff_;
  bool crowded_ = false;
  bool progressed_ = false;
  unsigned turns_ = 0;
  unsigned busy_rounds_ = 0;
};

}  // namespace railyard::cpu
