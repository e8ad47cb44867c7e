#include "base/backoff.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/threads.hpp"

namespace railyard {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kSpinsOnOwnCore = 1024;
constexpr unsigned kSpinsForARoundTrip = 128;
constexpr auto kYieldFor = 2ms;
constexpr auto kTimeSlice = 300us;
constexpr auto kKeepCoreFor = 200ms;

std::atomic<unsigned> budget = kSpinsOnOwnCore;

/// The cap rises after long waits: waking costs 25 µs in a virtual machine, too much for an idle job to pay every
/// millisecond.
std::chrono::nanoseconds sleep_after(std::chrono::nanoseconds waited) {
  return std::min(waited / 8, std::clamp<std::chrono::nanoseconds>(waited / 128, 1ms, 4ms));
}

}  // namespace

void set_oversubscription(Oversubscription level) {
  const unsigned spins = level == Oversubscription::none ? kSpinsOnOwnCore : kSpinsForARoundTrip;
  budget.store(level == Oversubscription::always ? 0 : spins, std::memory_order_relaxed);
}

unsigned spin_budget() { return budget.load(std::memory_order_relaxed); }

void Backoff::yield_or_sleep() {
  const auto now = std::chrono::steady_clock::now();
  if (since_ == decltype(since_){}) {
    since_ = now;
    if (spins_ != 0) move_to_preferred_cpus();
  }
  const auto waited = now - since_;
  if (sleeps_ && waited >= kYieldFor) {
    const std::chrono::nanoseconds sleep = sleep_after(waited);
    dozing_ = sleep > 1ms;
    return std::this_thread::sleep_for(sleep);
  }

  // Yielding to another program loses a whole time slice. Meanwhile the peer stops spinning and yields too, and the two
  // never catch up. So after one slow yield, spin for a while instead.
  thread_local std::chrono::steady_clock::time_point keep_core_until;
  if (now < keep_core_until) return cpu_pause();
  std::this_thread::yield();
  const auto back = std::chrono::steady_clock::now();
  if (back - now > kTimeSlice && spins_ == kSpinsOnOwnCore) keep_core_until = back + kKeepCoreFor;
}

}  // namespace railyard
