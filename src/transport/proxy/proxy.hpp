#pragma once

#include <shared_mutex>
#include <thread>

#include "base/backoff.hpp"
#include "base/job_status.hpp"
#include "transport/proxy/queue.hpp"

namespace railyard {

/// Keeps a PE's queues moving, with threads of its own. Host calls skip the ring: they take a queue's lock, start their
/// operation, and make progress themselves while they wait. The proxy's threads then keep out of their way.
class Proxy {
 public:
  /// What a thread does while it has no work.
  enum class Idle : std::uint8_t { yields_then_sleeps, spins_then_sleeps, spins };

  struct Threads {
    unsigned count = 1;  ///< At most one for each queue.
    std::vector<int> cpus;
    Idle idle = Idle::spins_then_sleeps;
  };

  /// `on_failure` must make `status` fail. It is called on whichever thread meets the error.
  Proxy(std::vector<Queue*> queues, const JobStatus& status, std::function<void(const Error&)> on_failure,
        Threads threads);

  /// Whether a host's operation may wait for later ones, to share a doorbell with them.
  enum class Batching : std::uint8_t { allowed, none };

  struct Target {
    unsigned queue;
    int pe;
  };

  /// Calls `start(dispatcher, flag)` to start operations on one PE. If `waits`, it returns once they have raised the
  /// flag. Otherwise the flag is null, and it waits only while congestion keeps them from starting.
  template <class Start>
  void post(Target target, Batching batching, bool waits, Start start) {
    Queue& queue = *queues_[target.queue];
    const int pe = target.pe;
    std::uint64_t done = 0;
    bool awaits_flag = false;
    std::uint64_t pending_end = 0;
    locked(queue, [&] {
      start(queue.dispatcher(), CompletionFlag{waits ? &done : nullptr});
      awaits_flag = waits && done == 0;
      if (!awaits_flag && queue.dispatcher().is_congested(pe)) [[unlikely]]
        pending_end = queue.dispatcher().sender(pe)->pending_entered();
      awaits_flag || batching == Batching::none ? queue.end_burst() : queue.extend_burst();
    });
    if (awaits_flag) await_flag(queue, {&done});
    if (pending_end != 0) await_room(queue, pe, pending_end);
  }

  /// Runs `work` while nothing else touches that queue.
  template <class Work>
  void locked(Queue& queue, Work work) {
    const std::unique_lock lock = queue.lock();
    guarded(work);
  }

  /// Runs `work` while nothing else touches any queue.
  void locked_all(const std::function<void()>& work);

  /// These two also cover the requests of kernels that have ended.
  void fence();
  void quiet();

  /// Says that kernels may use the rings from now on.
  void expect_kernels() { has_kernels_.store(true, std::memory_order_relaxed); }

  /// One turn on each queue, by a host thread that waits for something else. True if anything happened.
  bool progress();

  /// While a host thread holds one, it promises to keep calling progress(), so idle threads need not wake as well.
  using ProgressPromise = std::shared_lock<std::shared_timed_mutex>;
  ProgressPromise promise_progress() { return ProgressPromise(promises_); }

  /// While the threads are stopped, peers and kernels are served only by host calls.
  void start();
  void stop();

 private:
  /// An operation that broke off leaves the connections in doubt, so any error here ends the job.
  template <class Work>
  void guarded(const Work& work) {
    status_.check();
    try {
      work();
    } catch (const Error& error) {
      on_failure_(error);
      status_.check();
      throw;
    }
  }

  // proxy.cpp: the calls of host threads
  template <class Done>
  void await(Queue& queue, Done done);
  void await_flag(Queue& queue, CompletionFlag flag);
  void await_room(Queue& queue, int pe, std::uint64_t pending_end);
  bool catch_up(Queue& queue);

  // proxy_threads.cpp
  void serve(const std::vector<Queue*>& queues, const std::stop_token& stop);
  void nap(std::chrono::microseconds time) const;
  bool sleep_while_promised();

  std::vector<Queue*> queues_;
  const JobStatus& status_;
  std::function<void(const Error&)> on_failure_;
  Threads options_;
  std::shared_timed_mutex promises_;
  std::atomic<bool> has_kernels_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace railyard
