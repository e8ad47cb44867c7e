#pragma once

#include <atomic>
#include <condition_variable>
#include <thread>

#include "gpu/cpu/block_runner.hpp"

namespace railyard::cpu {

/// Runs a grid's blocks on the OS thread that created the pool and on worker threads. It starts with one thread for
/// each core, and allows more whenever no block ends for a while, since the running blocks may be waiting for one that
/// has not started.
class WorkerPool {
 public:
  explicit WorkerPool(Device& device);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  void run(const Kernel& kernel);

 private:
  void run_worker();
  void watch_for_stall(std::unique_lock<std::mutex>& lock);
  void wake_or_start_worker();
  void take_blocks(BlockRunner& runner);
  bool wants_workers() const;

  Device& device_;
  BlockRunner runner_;
  std::size_t cores_;

  std::mutex mutex_;
  std::condition_variable work_available_;
  std::condition_variable all_idle_;
  std::vector<std::thread> workers_;
  const Kernel* kernel_ = nullptr;
  std::size_t blocks_ = 0;
  std::size_t busy_workers_ = 0;
  bool watched_ = false;
  bool stopping_ = false;

  std::atomic<std::size_t> concurrency_ = 0;  ///< How many blocks may run at once, the owner's included.
  std::atomic<std::size_t> next_block_ = 0;
  std::atomic<std::size_t> ended_blocks_ = 0;
};

}  // namespace railyard::cpu
