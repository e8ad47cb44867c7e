#pragma once

#include <map>
#include <memory>

#include "gpu/cpu/kernel_queue.hpp"

namespace railyard::cpu {

/// The streams of the CPU target. cpu::launch() goes to the one executor that exists.
///
/// A kernel that fails sets Mailbox::aborted and leaves no fault there; each later launch or synchronize throws its
/// error. The mailbox must outlive the kernels, but not the executor.
class Executor {
 public:
  Executor(CpuSet cpus, detail::Mailbox* mailbox);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  void launch(Kernel kernel);
  NativeStream create_stream();

  /// Returns at once, and the stream's kernels still run.
  void destroy_stream(NativeStream stream) noexcept;

  void synchronize(NativeStream stream);
  void synchronize_all();

 private:
  struct Slot {
    std::unique_ptr<KernelQueue> queue;
    bool in_use = true;
  };

  KernelQueue& queue_of(NativeStream stream);
  std::unique_ptr<KernelQueue> make_queue();

  Device device_;
  std::mutex mutex_;
  std::map<NativeStream, Slot> streams_;  ///< Never shrinks: a destroyed stream is used again once it is idle.
};

}  // namespace railyard::cpu
