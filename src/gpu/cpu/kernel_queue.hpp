#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

#include "gpu/cpu/kernel.hpp"

namespace railyard::cpu {

/// A stream: a thread that runs kernels in order. Its destructor waits for them.
class KernelQueue {
 public:
  explicit KernelQueue(Device& device);
  KernelQueue(const KernelQueue&) = delete;
  KernelQueue& operator=(const KernelQueue&) = delete;
  ~KernelQueue();

  void push(Kernel kernel);

  /// Waits for the first `wanted` kernels, or for those pushed so far.
  void drain(std::uint64_t wanted);
  void drain() { drain(pushed_); }

  std::uint64_t pushed() const { return pushed_; }
  bool idle() const { return ended_ == pushed_; }

 private:
  void serve(Device& device);
  std::optional<Kernel> pop();

  std::mutex mutex_;
  std::condition_variable more_pushed_;
  std::condition_variable more_ended_;
  std::deque<Kernel> kernels_;
  bool stopping_ = false;
  std::atomic<std::uint64_t> pushed_ = 0;
  std::atomic<std::uint64_t> ended_ = 0;
  std::uint64_t wake_at_ = UINT64_MAX;  ///< The least count of ended kernels that a sleeper waits for.
  std::thread thread_;
};

}  // namespace railyard::cpu
