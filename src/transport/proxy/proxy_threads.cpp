// The proxy's own threads, and when they run, nap and sleep.

#include "base/stopwatch.hpp"
#include "base/threads.hpp"
#include "transport/proxy/proxy.hpp"

namespace railyard {

void Proxy::start() {
  if (!threads_.empty()) return;
  const std::size_t count = std::min<std::size_t>(options_.count, queues_.size());
  for (std::size_t thread = 0; thread < count; ++thread) {
    std::vector<Queue*> own;
    for (std::size_t index = thread; index < queues_.size(); index += count) own.push_back(queues_[index]);
    threads_.emplace_back([this, own](const std::stop_token& stop) {
      name_and_bind_thread("railyard-proxy", options_.cpus);
      try {
        serve(own, stop);
      } catch (const Error&) {
        return;  // guarded() has failed the job, so every other thread will report it
      }
    });
  }
}

void Proxy::stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
}

void Proxy::serve(const std::vector<Queue*>& queues, const std::stop_token& stop) {
  using namespace std::chrono_literals;
  constexpr std::uint64_t kTurnsOfABusyHost = 8;
  constexpr std::chrono::microseconds kShortestNap = 50us;
  constexpr std::chrono::microseconds kLongestNap = 1ms;
  const auto host_turns = [&] {
    std::uint64_t turns = 0;
    for (const Queue* const queue : queues) turns += queue->host_turns();
    return turns;
  };
  const Idle idle = options_.idle;
  Backoff backoff =
      idle == Idle::spins ? Backoff::sleepless() : Backoff(idle == Idle::spins_then_sleeps ? spin_budget() : 0);
  std::uint64_t turns_at_last_nap = 0;
  std::vector<std::uint64_t> consumed(queues.size());
  std::chrono::microseconds nap_time = kShortestNap;
  while (!stop.stop_requested() && !status_.failed()) {
    // A host thread that is busy with the network does all the work, and each turn of this thread delays it. So the
    // turns grow rare, unless kernels are filling the rings too.
    const std::uint64_t turns = host_turns();
    const bool host_is_busy = turns - turns_at_last_nap >= kTurnsOfABusyHost;
    if (host_is_busy) {
      turns_at_last_nap = turns;
      nap(nap_time);
    }
    nap_time = host_is_busy ? std::min(nap_time + nap_time / 4, kLongestNap) : kShortestNap;
    bool happened = false;
    for (std::size_t index = 0; index < queues.size(); ++index) {
      Queue& queue = *queues[index];
      const std::unique_lock lock = queue.try_lock();
      if (!lock) continue;
      guarded([&] { happened |= queue.progress(); });
      const std::uint64_t now = queue.reader().consumed();
      if (std::exchange(consumed[index], now) != now) nap_time = kShortestNap;
    }
    if (happened || (host_is_busy && host_turns() - turns >= kTurnsOfABusyHost)) {
      backoff.reset();
    } else if (!backoff.dozing() || !sleep_while_promised()) {
      backoff.wait();
    }
  }
}

/// The host thread may stop at any moment, so a thread that is to answer at once only spins briefly.
void Proxy::nap(std::chrono::microseconds time) const {
  constexpr std::chrono::microseconds kLongestSpin{4};
  if (options_.idle != Idle::spins) return std::this_thread::sleep_for(time);
  for (Stopwatch spun; spun.elapsed() < kLongestSpin;) spin_budget() != 0 ? cpu_pause() : std::this_thread::yield();
}

/// False if no host thread has promised progress. It returns after a while in any case, to see whether it is to stop.
bool Proxy::sleep_while_promised() {
  std::unique_lock lock(promises_, std::try_to_lock);
  if (lock) return false;
  // ThreadSanitizer does not know the call that the steady clock would take.
  lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
  return true;
}

}  // namespace railyard
