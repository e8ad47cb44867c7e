#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <railyard/error.hpp>

namespace railyard {

/// The first failure of a job, kept for every thread that waits on it.
class JobStatus {
 public:
  /// False if the job had already failed.
  bool fail(const Error& error) {
    const std::lock_guard last_call_lock(last_call_mutex_);
    if (last_call_ && !failed()) last_call_(error);
    const std::lock_guard lock(mutex_);
    if (error_) return false;
    error_ = error;
    failed_.store(true, std::memory_order_release);
    raise_flag();
    return true;
  }

  /// `call` runs before any thread learns of the failure, and so before the process may end. It must not fail().
  void before_failure(std::function<void(const Error&)> call) {
    const std::lock_guard lock(last_call_mutex_);
    last_call_ = std::move(call);
  }

  /// Makes that call for a process that is about to end with no failure.
  void announce_exit(const Error& cause) {
    const std::lock_guard lock(last_call_mutex_);
    if (last_call_ && !failed()) last_call_(cause);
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

  std::mutex last_call_mutex_;
  std::function<void(const Error&)> last_call_;
  std::uint32_t* flag_ = nullptr;
  mutable std::mutex mutex_;
  std::optional<Error> error_;
  std::atomic<bool> failed_ = false;
};

}  // namespace railyard
