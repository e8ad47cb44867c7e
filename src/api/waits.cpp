// The host's waits, tests and locks.

#include <railyard/detail/ticket_lock.hpp>
#include <railyard/host.hpp>

#include "api/current_job.hpp"
#include "base/error.hpp"
#include "runtime/diagnosis/wait_text.hpp"

namespace railyard {
namespace {

using api::with_job;
namespace tickets = detail::ticket_lock;

class Lock {
 public:
  Lock(Runtime& job, const std::uint64_t* word)
      : host_(job.host()),
        status_(job.health().kernel_status()),
        word_(word),
        offset_(api::checked_word(job, word, sizeof *word, "the lock")) {}

  std::uint64_t offset() const { return offset_; }

  void note_holder(bool holds) const {
    __atomic_store_n(tickets::holder_of(&status_, word_), holds ? tickets::held_by(tickets::kHeldByHost, word_) : 0,
                     __ATOMIC_RELAXED);
  }

  std::uint64_t apply(WordOp op, std::uint64_t operand = 0, std::uint64_t expected = 0) const {
    return host_.atomic(tickets::kHome, offset_, {op, sizeof operand, operand, expected}, true);
  }

 private:
  HostPath& host_;
  detail::KernelStatus& status_;
  const std::uint64_t* word_;
  std::uint64_t offset_;
};

/// A wait brings its type only as a function, which shows it by how it treats a word of all ones: NaN, or -1.
railyard_word_form form_of_wait(const detail::WaitFor& wait, detail::Quantifier quantifier = {}) {
  using Number = detail::Arithmetic::Number;
  const Number number = !wait.condition(UINT64_MAX, Compare::eq, UINT64_MAX) ? Number::real
                        : wait.condition(UINT64_MAX, Compare::lt, 0)         ? Number::integer
                                                                             : Number::natural;
  return {static_cast<std::uint8_t>(wait.compare), static_cast<std::uint8_t>(wait.width),
          static_cast<std::uint8_t>(number), static_cast<std::uint8_t>(quantifier)};
}

}  // namespace

std::uint64_t detail::wait_until(const WaitFor& wait) {
  return with_job("wait_until", [&](Runtime& job) {
    const std::uint64_t offset = api::checked_word(job, wait.word, wait.width, "the word");
    HostPath& host = job.host();
    std::uint64_t seen = 0;
    const TracedSpan span(Timeline::Kind::wait, "wait_until", -1, wait.width, offset);
    host.wait([&] { return wait.condition(seen = host.load(offset, wait.width), wait.compare, wait.reference); },
              [&] {
                return HostAwaited{Waiters::Kind::plain, "wait_until", offset,
                                   wanted_of_word(form_of_wait(wait), wait.reference, seen)};
              });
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
    if (!waits) {
      if (!look()) host.yield();
      return scan.result;
    }
    const char* const name = name_of_watch(static_cast<unsigned>(quantifier));
    const TracedSpan span(Timeline::Kind::wait, name, -1, watch.count * first.width, offset);
    host.wait(look, [&] {
      const auto wanted = watch.references == nullptr ? std::optional(first.reference) : std::nullopt;
      const auto load = [&](std::size_t index) { return host.load(offset + index * first.width, first.width); };
      return HostAwaited{Waiters::Kind::plain, name, offset,
                         wanted_of_words(form_of_wait(first, quantifier), wanted, watch.count, load)};
    });
    return scan.result;
  });
}

void lock(std::uint64_t* word) {
  with_job("lock", [&](Runtime& job) {
    const Lock lock(job, word);
    const TracedSpan span(Timeline::Kind::wait, "lock", -1, 0, lock.offset());
    const std::uint64_t drawn = lock.apply(WordOp::add, tickets::kDraw);
    if (!tickets::is_free(drawn)) {
      job.host().wait([&] { return tickets::served_of(lock.apply(WordOp::load)) == tickets::next_of(drawn); },
                      [&] { return HostAwaited{Waiters::Kind::lock, "lock", lock.offset()}; });
    }
    lock.note_holder(true);
  });
}

bool try_lock(std::uint64_t* word) {
  return with_job("try_lock", [&](Runtime& job) {
    const Lock lock(job, word);
    const std::uint64_t seen = lock.apply(WordOp::load);
    if (tickets::is_free(seen) && lock.apply(WordOp::compare_swap, seen + tickets::kDraw, seen) == seen) {
      lock.note_holder(true);
      return true;
    }
    job.host().yield();
    return false;
  });
}

void unlock(std::uint64_t* word) {
  with_job("unlock", [&](Runtime& job) {
    const Lock lock(job, word);
    lock.note_holder(false);
    job.host().quiet();
    const std::uint64_t seen = lock.apply(WordOp::load);
    if (tickets::is_free(seen)) fail(ErrorKind::usage, "nobody holds the lock");
    lock.apply(WordOp::add, tickets::release_of(seen));
  });
}

}  // namespace railyard
