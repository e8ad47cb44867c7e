#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <railyard/error.hpp>

namespace railyard {

/// The first failure of a job, kept for every thread that waits on it.
class JobStatus {
 public:
  /// False if the job had already failed.
  bool fail(const Error& error) {
    const std::lock_guard lock(mutex_);
    if (error_) return false;
    error_ = error;
    failed_.store(true, std::memory_order_release);
    raise_flag();
    return true;
  }

  /// Sets `*flag`, which kernels poll, when the job fails or if it has already failed. Pass null to stop that.
  void mirror_to(std::uint32_t* flag) {
    const std::lock_guard lock(mutex_);
    flag_ = flag;
    if (error_) raise_flag();
  }

  bool failed() const { return failed_.load(std::memory_order_acquire); }

  /// A kernel's fault sets the mirrored word before any host thread has noticed it.
  bool kernel_has_failed() const {
    const std::lock_guard lock(mutex_);
    return flag_ != nullptr && __atomic_load_n(flag_, __ATOMIC_ACQUIRE) != 0;
  }

  void check() const {
    if (failed()) [[unlikely]]
      throw Error(*error_);
  }

 private:
  void raise_flag() {
    if (flag_ != nullptr) __atomic_store_n(flag_, 1, __ATOMIC_RELEASE);
  }

  std::uint32_t* flag_ = nullptr;
  mutable std::mutex mutex_;
  std::optional<Error> error_;
  std::atomic<bool> failed_ = false;
};

}  // namespace railyard
