#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "base/backoff.hpp"
#include "transport/proxy/ring_reader.hpp"

namespace railyard {

/// Keeps the network moving: drains the kernels' ring and serves the peers. A thread of its own does that, and
/// stands aside for host threads, which skip the ring and drive the network themselves while they wait.
class Proxy {
 public:
  /// What the thread does while it has no work.
  enum class Idle : std::uint8_t { yields_then_sleeps, spins_then_sleeps, spins };

  /// `on_failure` must make `status` fail. It is called on whichever thread meets the error.
  Proxy(Dispatcher& dispatcher, RingReader& ring, const JobStatus& status, std::function<void(const Error&)> on_failure,
        const std::vector<int>& cpus, Idle idle = Idle::spins_then_sleeps);

  /// Starts what `operations` gives the dispatcher, and waits for it if that returns false.
  template <class Operations>
  void post(Operations operations) {
    std::uint64_t ticket = 0;
    exclusively([&] {
      const bool may_leave = operations(dispatcher_);
      if (!may_leave) {
        ticket = submit();
      } else if (++posted_ <= kEagerPosts) {
        dispatcher_.submit();
      } else if (posted_ % kPostsPerDoorbell == 0) {
        dispatcher_.submit();
        ring_.step();
      }
    });
    if (ticket != 0) await(ticket);
  }

  /// Like post(), and never held back for a fuller batch.
  template <class Operations>
  void post_now(Operations operations) {
    post([&](Dispatcher& dispatcher) {
      posted_ = 0;
      return operations(dispatcher);
    });
  }

  /// Runs `work` while nothing else touches the dispatcher or its transports.
  template <class Work>
  void exclusively(Work work) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) [[unlikely]]
      lock = contend();
    host_turns_.store(host_turns_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    guarded(work);
  }

  /// These two also cover the requests of kernels that have ended.
  void fence();
  void quiet();

  /// Says that kernels may use the ring from now on.
  void expect_kernels() { kernels_.store(true, std::memory_order_relaxed); }

  /// One turn of work by a host thread that waits for something else. True if anything happened.
  bool lend_a_hand();

  /// Its holder promises to keep lending a hand, so an idle thread need not wake as well.
  using Relief = std::shared_lock<std::shared_timed_mutex>;
  Relief relieve() { return Relief(relieved_); }

  /// While the thread is stopped, peers and kernels are served only by host calls.
  void start();
  void stop() { thread_ = {}; }

 private:
  /// The first posts of a burst leave at once, for latency; the rest share doorbells, for rate.
  static constexpr unsigned kEagerPosts = 4;
  static constexpr unsigned kPostsPerDoorbell = 512;

  /// An operation that broke off leaves the connections in doubt, so any error here ends the job.
  template <class Work>
  void guarded(Work work) {
    status_.check();
    try {
      work();
    } catch (const Error& error) {
      on_failure_(error);
      status_.check();
      throw;
    }
  }

  std::unique_lock<std::mutex> contend();
  std::uint64_t submit();
  bool turn();
  void await(std::uint64_t ticket);
  bool catch_up();
  bool rest_while_relieved();
  Backoff idle_backoff() const;
  void stand_aside(std::chrono::microseconds nap) const;
  void serve(const std::stop_token& stop);

  Dispatcher& dispatcher_;
  RingReader& ring_;
  const JobStatus& status_;
  std::function<void(const Error&)> on_failure_;
  std::vector<int> cpus_;
  Idle idle_;
  std::mutex mutex_;
  std::shared_timed_mutex relieved_;
  std::atomic<unsigned> contenders_ = 0;
  std::uint64_t posted_ = 0;
  std::atomic<std::uint64_t> host_turns_ = 0;
  std::atomic<bool> kernels_ = false;
  std::jthread thread_;
};

}  // namespace railyard
