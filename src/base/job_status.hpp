#pragma once

#include <atomic>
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
    return true;
  }

  bool failed() const { return failed_.load(std::memory_order_acquire); }

  void check() const {
    if (failed()) [[unlikely]] throw Error(*error_);
  }

 private:
  std::mutex mutex_;
  std::optional<Error> error_;
  std::atomic<bool> failed_ = false;
};

}  // namespace railyard
