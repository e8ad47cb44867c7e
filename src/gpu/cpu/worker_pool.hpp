#pragma once

#include <atomic>
#include <condition_variable>
#include <thread>

#include "gpu/cpu/block_runner.hpp"

namespace railyard::cpu {

/// Runs grids on the thread that made it and on helpers: one for each core at first, and more whenever no block
/// ends for a while, since the running blocks may be waiting for one that has not started.
class Crew {
 public:
  explicit Crew(Device& device);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  void run(const Kernel& kernel);

 private:
  void help();
  void watch(std::unique_lock<std::mutex>& lock);
  void recruit();
  void take_blocks(BlockRunner& runner);
  bool wants_workers() const;

  Device& device_;
  BlockRunner runner_;
  std::size_t cores_;

  std::mutex mutex_;
  std::condition_variable call_;
  std::condition_variable all_left_;
  std::vector<std::thread> helpers_;
  const Kernel* kernel_ = nullptr;
  std::size_t blocks_ = 0;
  std::size_t helping_ = 0;
  bool watched_ = false;
  bool stopping_ = false;

  std::atomic<std::size_t> allowed_ = 0;  ///< Workers, the owner included.
  std::atomic<std::size_t> next_block_ = 0;
  std::atomic<std::size_t> ended_blocks_ = 0;
};

}  // namespace railyard::cpu
