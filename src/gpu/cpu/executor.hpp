#pragma once

#include <map>
#include <memory>

#include "gpu/cpu/kernel_queue.hpp"

namespace railyard::cpu {

/// The streams of the CPU target. cpu::launch() goes to the job's executor.
///
/// A kernel that fails sets KernelStatus::aborted and leaves no fault there; each later launch or synchronize throws
/// its error. The kernel_status must outlive the kernels, but not the executor.
class Executor {
 public:
  Executor(CpuSet cpus, detail::KernelStatus* kernel_status);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  /// Makes this the job's executor, once the work from before the job is done.
  void serve_job();

  /// For the job's executor, before any launch. `heap` is the PE's own.
  void start_chaos(std::uint64_t seed, std::span<const std::byte> heap);

  void launch(Kernel kernel);
  NativeStream create_stream();

  /// Until end_capture(), the stream's launches are listed and not run.
  void begin_capture(NativeStream stream);
  std::vector<Kernel> end_capture(NativeStream stream);
  bool is_capturing(NativeStream stream);

  /// Does not wait: the stream's pending kernels still run.
  void destroy_stream(NativeStream stream) noexcept;

  bool has(NativeStream stream);
  bool is_idle(NativeStream stream);
  void synchronize(NativeStream stream);
  void synchronize_all();

 private:
  struct Slot {
    std::unique_ptr<KernelQueue> queue;
    bool in_use = true;
    bool joins_default = false;
    std::optional<std::vector<Kernel>> captured;
  };

  Slot& slot_of(NativeStream stream);
  std::vector<KernelQueue*> queues_before(NativeStream stream);
  std::unique_ptr<KernelQueue> take_queue();
  std::unique_ptr<KernelQueue> make_queue();

  Device device_;
  std::mutex mutex_;
  std::map<NativeStream, Slot> streams_;  ///< The queue of a destroyed stream serves another once it is idle.
};

/// Throws if the CPU target cannot launch it.
void check_grid(const Grid& grid);

/// The job's executor or, outside a job, one that the process keeps, since HIP's calls must work there too.
Executor& current_executor();

/// Frees the queues of a program's stream, which may have one in each of those two executors.
void release_program_stream(NativeStream stream);

}  // namespace railyard::cpu
