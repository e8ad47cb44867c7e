#pragma once

#include <railyard/detail/protocol.hpp>

#include "base/job_status.hpp"
#include "bootstrap/bootstrap.hpp"
#include "gpu/accelerator.hpp"

namespace railyard {

/// Spreads a failure: from a kernel, the proxy or a host thread to all of those and to the other PEs.
class Health {
 public:
  Health(JobStatus& status, Bootstrap& bootstrap, Accelerator& accelerator, std::optional<int> node);
  Health(const Health&) = delete;
  Health& operator=(const Health&) = delete;
  ~Health();

  const JobStatus& status() const { return status_; }
  detail::KernelStatus& kernel_status() const { return *kernel_status_; }

  void fail(const Error& error) noexcept;

  /// Ends the job and the process if a kernel has called for a global exit. check() does so too.
  void exit_if_a_kernel_asks();

  /// Throws the job's first failure, if it has had one.
  void check() {
    if (__atomic_load_n(&kernel_status_->aborted, __ATOMIC_ACQUIRE) != 0 || status_.failed()) [[unlikely]]
      report();
  }

 private:
  void report();
  Error kernel_fault() const;

  JobStatus& status_;
  Bootstrap& bootstrap_;
  Accelerator& accelerator_;
  MemoryBlock memory_;
  detail::KernelStatus* kernel_status_;
};

}  // namespace railyard
