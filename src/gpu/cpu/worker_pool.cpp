#include "gpu/cpu/worker_pool.hpp"

#include "base/error.hpp"
#include "base/threads.hpp"

namespace railyard::cpu {

constexpr std::chrono::milliseconds kStallTime{1};

WorkerPool::WorkerPool(Device& device) : device_(device), runner_(device), cores_(allowed_cpus().size()) {}

WorkerPool::~WorkerPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  work_available_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void WorkerPool::run(const Kernel& kernel) {
  if (volume(kernel.grid.blocks) == 1) {
    runner_.run(kernel, 0, false);
    runner_.end_kernel();
    return;
  }
  std::unique_lock lock(mutex_);
  kernel_ = &kernel;
  blocks_ = volume(kernel.grid.blocks);
  next_block_ = 0;
  concurrency_ = spin_budget() == 0 ? 1 : cores_;
  wake_or_start_worker();
  lock.unlock();
  take_blocks(runner_);
  lock.lock();
  all_idle_.wait(lock, [this] { return busy_workers_ == 0; });
  kernel_ = nullptr;
}

void WorkerPool::take_blocks(BlockRunner& runner) {
  while (!device_.aborted()) {
    const std::size_t block = next_block_.fetch_add(1, std::memory_order_relaxed);
    if (block >= blocks_) break;
    runner.run(*kernel_, block, concurrency_.load(std::memory_order_relaxed) > cores_);
    ended_blocks_.fetch_add(1, std::memory_order_relaxed);
  }
  runner.end_kernel();
}

bool WorkerPool::wants_workers() const {
  return kernel_ != nullptr && next_block_ < blocks_ && busy_workers_ + 1 < most_resident(kernel_->grid) &&
         !device_.aborted();
}

/// If blocks are left, gets one more worker to run them or to watch for a stall.
void WorkerPool::wake_or_start_worker() {
  if (!wants_workers()) return;
  if (busy_workers_ < workers_.size()) {
    work_available_.notify_one();
    return;
  }
  try {
    workers_.emplace_back(&WorkerPool::run_worker, this);
  } catch (const std::system_error& error) {
    device_.abort(Error(ErrorKind::system, fmt::format("the CPU target cannot start a thread for a block: {}; raise "
                                                       "ulimit -u, or launch fewer blocks",
                                                       error.what())));
  }
}

void WorkerPool::run_worker() {
  name_and_bind_thread("railyard-block", device_.cpus());
  BlockRunner runner(device_);
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (wants_workers() && busy_workers_ + 1 < concurrency_) {
      ++busy_workers_;
      wake_or_start_worker();
      lock.unlock();
      take_blocks(runner);
      lock.lock();
      if (--busy_workers_ == 0) all_idle_.notify_one();
    } else if (wants_workers() && !watched_) {
      watch_for_stall(lock);
    } else {
      work_available_.wait(lock);
    }
  }
}

void WorkerPool::watch_for_stall(std::unique_lock<std::mutex>& lock) {
  const std::size_t ended = ended_blocks_;
  watched_ = true;
  const bool timed_out = work_available_.wait_for(lock, kStallTime) == std::cv_status::timeout;
  watched_ = false;
  if (timed_out && ended == ended_blocks_) concurrency_ = 2 * concurrency_;
}

}  // namespace railyard::cpu
