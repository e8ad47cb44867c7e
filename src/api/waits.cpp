// The host's waits, tests and locks.

#include <railyard/detail/ticket_lock.hpp>
#include <railyard/host.hpp>

#include "api/current_job.hpp"
#include "base/error.hpp"

namespace railyard {
namespace {

using api::with_job;
namespace tickets = detail::ticket_lock;

class Lock {
 public:
  Lock(Runtime& job, const std::uint64_t* word)
      : host_(job.host()), offset_(api::checked_word(job, word, sizeof *word, "the lock")) {}

  std::uint64_t apply(WordOp op, std::uint64_t operand = 0, std::uint64_t expected = 0) const {
    return host_.atomic(tickets::kHome, offset_, {op, sizeof operand, operand, expected}, true);
  }

 private:
  HostPath& host_;
  std::uint64_t offset_;
};

}  // namespace

std::uint64_t detail::wait_until(const WaitFor& wait) {
  return with_job("wait_until", [&](Runtime& job) {
    const std::uint64_t offset = api::checked_word(job, wait.word, wait.width, "the word");
    HostPath& host = job.host();
    std::uint64_t seen = 0;
    host.wait("wait_until",
              [&] { return wait.condition(seen = host.load(offset, wait.width), wait.compare, wait.reference); });
    return seen;
  });
}

bool detail::test(const WaitFor& wait) {
  return scan({wait, 1, nullptr, nullptr}, Quantifier::all, nullptr, false) != 0;
}

std::size_t detail::scan(const WatchFor& watch, Quantifier quantifier, std::size_t* indices, bool waits) {
  const char* const call = waits ? "wait" : "test";
  return with_job(call, [&](Runtime& job) {
    const WaitFor& first = watch.first;
    std::uint64_t offset = 0;
    if (watch.count != 0) {
      offset = api::checked_word(job, first.word, first.width, "the word");
      job.heap().offset_of(first.word, bytes_of(watch.count, first.width), "the array");
      if (quantifier == Quantifier::some && indices == nullptr) fail(ErrorKind::usage, "the list of indices is null");
    }
    thread_local std::uint64_t turn = 0;
    Scan scan{quantifier, watch.count, watch.ignored, indices,
              quantifier == Quantifier::any ? scattered_start(++turn, watch.count) : 0};
    HostPath& host = job.host();
    const auto look = [&] {
      return scan.look([&](std::size_t index) {
        std::uint64_t reference = first.reference;
        if (watch.references != nullptr)
          std::memcpy(&reference, shifted(watch.references, index * first.width), first.width);
        return first.condition(host.load(offset + index * first.width, first.width), first.compare, reference);
      });
    };
    if (waits) host.wait(call, look);
    if (!waits && !look()) host.yield();
    return scan.result;
  });
}

void lock(std::uint64_t* word) {
  with_job("lock", [&](Runtime& job) {
    const Lock lock(job, word);
    const std::uint64_t drawn = lock.apply(WordOp::add, tickets::kDraw);
    if (tickets::is_free(drawn)) return;
    job.host().wait("lock", [&] { return tickets::served_of(lock.apply(WordOp::load)) == tickets::next_of(drawn); });
  });
}

bool try_lock(std::uint64_t* word) {
  return with_job("try_lock", [&](Runtime& job) {
    const Lock lock(job, word);
    const std::uint64_t seen = lock.apply(WordOp::load);
    if (tickets::is_free(seen) && lock.apply(WordOp::compare_swap, seen + tickets::kDraw, seen) == seen) return true;
    job.host().yield();
    return false;
  });
}

void unlock(std::uint64_t* word) {
  with_job("unlock", [&](Runtime& job) {
    const Lock lock(job, word);
    job.host().quiet();
    const std::uint64_t seen = lock.apply(WordOp::load);
    if (tickets::is_free(seen)) fail(ErrorKind::usage, "nobody holds the lock");
    lock.apply(WordOp::add, tickets::release_of(seen));
  });
}

}  // namespace railyard
