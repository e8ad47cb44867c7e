#include "gpu/cpu/worker_pool.hpp"

#include "base/error.hpp"
#include "base/threads.hpp"

namespace railyard::cpu {

constexpr std::chrono::milliseconds kStall{1};

Crew::Crew(Device& device) : device_(device), runner_(device), cores_(allowed_cpus().size()) {}

Crew::~Crew() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  call_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Crew::run(const Kernel& kernel) {
  if (volume(kernel.grid.blocks) == 1) {
    runner_.run(kernel, 0, false);
    runner_.end_kernel();
    return;
  }
  std::unique_lock lock(mutex_);
  kernel_ = &kernel;
  blocks_ = volume(kernel.grid.blocks);
  next_block_ = 0;
  allowed_ = spin_budget() == 0 ? 1 : cores_;
  recruit();
  lock.unlock();
  take_blocks(runner_);
  lock.lock();
  all_left_.wait(lock, [this] { return helping_ == 0; });
  kernel_ = nullptr;
}

void Crew::take_blocks(BlockRunner& runner) {
  while (!device_.aborted()) {
    const std::size_t block = next_block_.fetch_add(1, std::memory_order_relaxed);
    if (block >= blocks_) break;
    runner.run(*kernel_, block, allowed_.load(std::memory_order_relaxed) > cores_);
    ended_blocks_.fetch_add(1, std::memory_order_relaxed);
  }
  runner.end_kernel();
}

bool Crew::wants_workers() const {
  return kernel_ != nullptr && next_block_ < blocks_ && helping_ + 1 < most_resident(kernel_->grid) &&
         !device_.aborted();
}

/// Sees to it that one more helper looks at the grid, to work or to watch.
void Crew::recruit() {
  if (!wants_workers()) return;
  if (helping_ < helpers_.size()) {
    call_.notify_one();
    return;
  }
  try {
    helpers_.emplace_back(&Crew::help, this);
  } catch (const std::system_error& error) {
    device_.abort(Error(ErrorKind::system, fmt::format("the CPU target cannot start a thread for a block: {}; raise "
                                                       "ulimit -u, or launch fewer blocks",
                                                       error.what())));
  }
}

void Crew::help() {
  name_and_bind_thread("railyard-block", device_.cpus());
  BlockRunner runner(device_);
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (wants_workers() && helping_ + 1 < allowed_) {
      ++helping_;
      recruit();
      lock.unlock();
      take_blocks(runner);
      lock.lock();
      if (--helping_ == 0) all_left_.notify_one();
    } else if (wants_workers() && !watched_) {
      watch(lock);
    } else {
      call_.wait(lock);
    }
  }
}

void Crew::watch(std::unique_lock<std::mutex>& lock) {
  const std::size_t ended = ended_blocks_;
  watched_ = true;
  const bool timed_out = call_.wait_for(lock, kStall) == std::cv_status::timeout;
  watched_ = false;
  if (timed_out && ended == ended_blocks_) allowed_ = 2 * allowed_;
}

}  // namespace railyard::cpu
