#include "transport/proxy/proxy.hpp"

#include "base/stopwatch.hpp"
#include "base/threads.hpp"

namespace railyard {

Proxy::Proxy(Dispatcher& dispatcher, RingReader& ring, const JobStatus& status,
             std::function<void(const Error&)> on_failure, const std::vector<int>& cpus, Idle idle)
    : dispatcher_(dispatcher),
      ring_(ring),
      status_(status),
      on_failure_(std::move(on_failure)),
      cpus_(cpus),
      idle_(idle) {
  start();
}

void Proxy::start() {
  if (thread_.joinable()) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    settle_thread("railyard-proxy", cpus_);
    serve(stop);
  });
}

void Proxy::fence() {
  exclusively([&] {
    catch_up();
    dispatcher_.fence();
  });
}

void Proxy::quiet() {
  post([&](Dispatcher& dispatcher) {
    // The search of the ring overlaps the round trip, and seldom finds anything.
    dispatcher.quiet();
    dispatcher.submit();
    if (catch_up()) dispatcher.quiet();
    return false;
  });
}

bool Proxy::lend_a_hand() {
  bool happened = false;
  exclusively([&] { happened = turn(); });
  return happened;
}

std::uint64_t Proxy::submit() {
  posted_ = 0;
  const std::uint64_t ticket = dispatcher_.submit();
  return dispatcher_.is_done(ticket) ? 0 : ticket;
}

bool Proxy::turn() {
  if (posted_ != 0) submit();
  return ring_.step();
}

void Proxy::await(std::uint64_t ticket) {
  for (Backoff backoff;;) {
    bool happened = false;
    bool done = false;
    exclusively([&] {
      happened = turn();
      done = dispatcher_.is_done(ticket);
    });
    if (done) return;
    happened ? backoff.reset() : backoff.wait_without_pause();
  }
}

bool Proxy::catch_up() {
  if (!kernels_.load(std::memory_order_relaxed)) return false;
  const std::uint64_t end = ring_.last_ready();
  if (end == ring_.consumed()) return ring_.release_late_puts();
  for (Backoff backoff; ring_.consumed() < end && !ring_.aborted(); backoff.wait()) {
    status_.check();
    if (ring_.step()) backoff.reset();
  }
  ring_.release_late_puts();
  return true;
}

std::unique_lock<std::mutex> Proxy::contend() {
  // The thread's turn is short, and it starts no other while a host thread waits.
  contenders_.fetch_add(1, std::memory_order_relaxed);
  std::unique_lock lock(mutex_, std::defer_lock);
  for (Backoff backoff; backoff.spinning() && !lock.try_lock();) backoff.wait();
  if (!lock) lock.lock();
  contenders_.fetch_sub(1, std::memory_order_relaxed);
  return lock;
}

/// False if nobody relieves the thread. It returns after a while in any case, to see whether it is to stop.
bool Proxy::rest_while_relieved() {
  std::unique_lock lock(relieved_, std::try_to_lock);
  if (lock) return false;
  // ThreadSanitizer does not know the call that the steady clock would take.
  lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
  return true;
}

Backoff Proxy::idle_backoff() const {
  if (idle_ == Idle::spins) return Backoff::sleepless();
  return Backoff(idle_ == Idle::spins_then_sleeps ? spin_budget() : 0);
}

/// The host thread may stop working or fall asleep at any moment, so a thread that is to answer at once stays near.
void Proxy::stand_aside(std::chrono::microseconds nap) const {
  constexpr std::chrono::microseconds kLongestSpin{4};
  if (idle_ != Idle::spins) return std::this_thread::sleep_for(nap);
  for (Stopwatch spun; spun.elapsed() < kLongestSpin;) spin_budget() != 0 ? cpu_pause() : std::this_thread::yield();
}

void Proxy::serve(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  constexpr std::uint64_t kBusyTurns = 8;
  constexpr std::chrono::microseconds kShortestNap = 50us;
  constexpr std::chrono::microseconds kLongestNap = 1ms;
  std::uint64_t host_turns = 0;
  std::uint64_t consumed = 0;
  std::chrono::microseconds nap = kShortestNap;
  for (Backoff backoff = idle_backoff(); !stop.stop_requested() && !status_.failed();) {
    // A host thread that is busy with the network does all the work. Each look at it costs it time, so the looks grow
    // rare, unless kernels need the thread too.
    const std::uint64_t now = host_turns_.load(std::memory_order_relaxed);
    const bool stands_aside = now - host_turns >= kBusyTurns;
    if (stands_aside) {
      host_turns = now;
      stand_aside(nap);
      nap = std::min(nap + nap / 4, kLongestNap);
    } else {
      nap = kShortestNap;
    }
    bool happened = false;
    std::unique_lock lock(mutex_, std::defer_lock);
    if (contenders_.load(std::memory_order_relaxed) == 0 && lock.try_lock()) {
      try {
        guarded([&] { happened = turn(); });
      } catch (const Error&) {
        return;
      }
      if (std::exchange(consumed, ring_.consumed()) != ring_.consumed()) nap = kShortestNap;
      lock.unlock();
    }
    if (happened || (stands_aside && host_turns_.load(std::memory_order_relaxed) - now >= kBusyTurns)) {
      backoff.reset();
    } else if (!backoff.dozing() || !rest_while_relieved()) {
      backoff.wait();
    }
  }
}

}  // namespace railyard
