#include "transport/proxy.hpp"

#include "base/backoff.hpp"
#include "base/threads.hpp"

namespace railyard {

Proxy::Proxy(Dispatcher& dispatcher, RingReader& ring, const JobStatus& status,
             std::function<void(const Error&)> on_failure, const std::vector<int>& cpus)
    : dispatcher_(dispatcher), ring_(ring), status_(status), on_failure_(std::move(on_failure)), cpus_(cpus) {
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

bool Proxy::step() {
  bool happened = ring_.drain();
  happened |= dispatcher_.poll();
  ring_.report();
  return happened;
}

bool Proxy::turn() {
  if (posted_ != 0) submit();
  return step();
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
    happened ? backoff.reset() : backoff.wait();
  }
}

bool Proxy::catch_up() {
  if (!kernels_.load(std::memory_order_relaxed)) return false;
  const std::uint64_t end = ring_.last_ready();
  if (end == ring_.consumed()) return false;
  for (Backoff backoff; ring_.consumed() < end && !ring_.aborted(); backoff.wait()) {
    status_.check();
    if (step()) backoff.reset();
  }
  return true;
}

void Proxy::serve(const std::stop_token& stop) {
  constexpr std::chrono::microseconds kStandAside(50);
  std::uint64_t host_turns = 0;
  for (Backoff backoff; !stop.stop_requested() && !status_.failed();) {
    if (const std::uint64_t now = host_turns_.load(std::memory_order_relaxed); std::exchange(host_turns, now) != now) {
      std::this_thread::sleep_for(kStandAside);
      backoff.reset();
    }
    bool happened = false;
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
      try {
        guarded([&] { happened = turn(); });
      } catch (const Error&) {
        return;
      }
    }
    happened ? backoff.reset() : backoff.wait();
  }
}

}  // namespace railyard
