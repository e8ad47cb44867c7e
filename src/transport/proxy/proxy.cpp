// The calls of host threads. proxy_threads.cpp has the proxy's own.

#include "transport/proxy/proxy.hpp"

namespace railyard {

Proxy::Proxy(std::vector<Queue*> queues, const JobStatus& status, std::function<void(const Error&)> on_failure,
             Threads threads)
    : queues_(std::move(queues)), status_(status), on_failure_(std::move(on_failure)), options_(std::move(threads)) {
  start();
}

/// `done` is called with the queue's lock held.
template <class Done>
void Proxy::await(Queue& queue, Done done) {
  // The other queues need turns too, since the proxy's threads stay away while a host thread is this busy.
  constexpr unsigned kTurnsForEachOfTheOthers = 8;
  unsigned turns = 0;
  for (Backoff backoff;;) {
    bool happened = false;
    bool is_done = false;
    locked(queue, [&] {
      happened = queue.progress();
      is_done = done();
    });
    if (is_done) return;
    if (++turns % kTurnsForEachOfTheOthers == 0 || !backoff.spinning()) {
      for (Queue* const other : queues_) {
        if (other != &queue) locked(*other, [&] { happened |= other->progress(); });
      }
    }
    happened ? backoff.reset() : backoff.wait_without_pause();
  }
}

void Proxy::await_flag(Queue& queue, CompletionFlag flag) {
  try {
    await(queue, [=] { return flag.is_raised(); });
  } catch (const Error&) {
    // The flag and the caller's buffers are about to go. A turn that began before the failure may still write to them.
    const std::unique_lock lock = queue.lock();
    throw;
  }
}

void Proxy::await_room(Queue& queue, int pe, std::uint64_t pending_end) {
  await(queue, [&] {
    Sender& sender = *queue.dispatcher().sender(pe);
    return sender.pending_left() >= pending_end || !sender.is_congested();
  });
}

void Proxy::locked_all(const std::function<void()>& work) {
  std::vector<std::unique_lock<std::mutex>> locks;
  locks.reserve(queues_.size());
  for (Queue* const queue : queues_) locks.push_back(queue->lock());
  guarded(work);
}

void Proxy::fence() {
  for (Queue* const queue : queues_) {
    catch_up(*queue);
    locked(*queue, [&] { queue->dispatcher().fence(); });
  }
}

void Proxy::quiet() {
  std::array<CompletionFlag, RAILYARD_MOST_QUEUES> flags;
  const auto start_quiet = [&](std::size_t index) {
    locked(*queues_[index], [&] { flags.at(index) = queues_[index]->start_quiet(); });
  };
  for (std::size_t index = 0; index < queues_.size(); ++index) start_quiet(index);
  // The search of the rings overlaps those round trips, and seldom finds anything.
  for (std::size_t index = 0; index < queues_.size(); ++index) {
    if (catch_up(*queues_[index])) start_quiet(index);
  }
  for (std::size_t index = 0; index < queues_.size(); ++index) {
    if (!flags.at(index).is_raised()) await_flag(*queues_[index], flags.at(index));
  }
}

bool Proxy::progress() {
  bool happened = false;
  for (Queue* const queue : queues_) locked(*queue, [&] { happened |= queue->progress(); });
  return happened;
}

/// Hands the dispatcher all that ended kernels have left in the ring. True if there was anything.
bool Proxy::catch_up(Queue& queue) {
  if (!has_kernels_.load(std::memory_order_relaxed)) return false;
  RingReader& reader = queue.reader();
  std::uint64_t end = 0;
  bool is_behind = false;
  bool had_late_puts = false;
  locked(queue, [&] {
    end = reader.ready_end();
    is_behind = end != reader.consumed();
    had_late_puts = !is_behind && reader.release_late_puts();
  });
  if (!is_behind) return had_late_puts;
  await(queue, [&] {
    // A kernel that has failed may have ended between claiming a slot and filling it.
    if (reader.consumed() < end && !status_.kernel_has_failed()) return false;
    reader.release_late_puts();
    return true;
  });
  return true;
}

}  // namespace railyard
