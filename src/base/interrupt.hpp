#pragma once

#include <atomic>
#include <chrono>

#include "base/error.hpp"

namespace railyard {

/// Set by an interpreter, whose signal handlers run only when it gets the chance.
inline std::atomic<bool (*)()> interrupt_hook = nullptr;

/// Lets the hook end one wait. A short wait never calls it, since the hook may have to wait for a lock.
class InterruptCheck {
 public:
  void poll() {
    if (interrupt_hook == nullptr) return;
    const auto now = std::chrono::steady_clock::now();
    if (due_ != decltype(due_){} && now < due_) return;
    if (due_ != decltype(due_){}) check_now();
    due_ = now + std::chrono::milliseconds(50);
  }

  static void check_now() {
    const auto is_interrupted = interrupt_hook.load();
    if (is_interrupted != nullptr && is_interrupted()) fail(ErrorKind::usage, "a signal has interrupted its wait");
  }

 private:
  std::chrono::steady_clock::time_point due_;
};

}  // namespace railyard
