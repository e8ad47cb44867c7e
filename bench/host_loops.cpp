#include <railyard/collectives.hpp>
#include <railyard/host.hpp>
#include <railyard/stream.hpp>
#include <thread>

#include "base/backoff.hpp"
#include "loops.hpp"

namespace railyard::bench {
namespace {

/// The host's API in the shape of a Handle.
struct Host {
  int pe = railyard::my_pe();

  int my_pe() const { return pe; }
  static void p(Word* to, Word value, int peer) { railyard::p(to, value, peer); }
  static Word g(const Word* from, int peer) { return railyard::g(from, peer); }
  static void wait_until(const Word* word, Compare how, Word value) { railyard::wait_until(word, how, value); }
  static Word fetch_atomic(Word* word, Atomic op, Word value, int peer) {
    return railyard::fetch_atomic(word, op, value, peer);
  }

  static Team world() { return railyard::world(); }

// The host has no thread groups.
#define BENCH_WITHOUT_GROUP(call)            \
  template <class, class... Arguments>       \
  static void call(Arguments... arguments) { \
    railyard::call(arguments...);            \
  }
  BENCH_WITHOUT_GROUP(put_nbi)
  BENCH_WITHOUT_GROUP(get_nbi)
  BENCH_WITHOUT_GROUP(put_signal_nbi)
  BENCH_WITHOUT_GROUP(quiet)
  BENCH_WITHOUT_GROUP(barrier)
  BENCH_WITHOUT_GROUP(broadcast)
  BENCH_WITHOUT_GROUP(reduce)
  BENCH_WITHOUT_GROUP(fcollect)
  BENCH_WITHOUT_GROUP(all_to_all)
#undef BENCH_WITHOUT_GROUP
};

/// The same for the default stream.
struct DefaultStream {
  static Team world() { return railyard::world(); }

#define BENCH_ON_STREAM(call)                \
  template <class, class... Arguments>       \
  static void call(Arguments... arguments) { \
    OnStream(nullptr).call(arguments...);    \
  }
  BENCH_ON_STREAM(barrier)
  BENCH_ON_STREAM(broadcast)
  BENCH_ON_STREAM(fcollect)
  BENCH_ON_STREAM(all_to_all)
#undef BENCH_ON_STREAM

  template <class>
  static void reduce(const Team& team, Word* to, const Word* from, std::size_t words, Sum sum) {
    OnStream(nullptr).reduce(team, reinterpret_cast<float*>(to), reinterpret_cast<const float*>(from), 2 * words, sum);
  }
};

}  // namespace

void run_on_host(const Work& work) { perform<void>(Host{}, work, {}, {}); }
void run_team_on_host(const TeamWork& work) { perform_collective<void>(Host{}, work); }

void run_team_on_stream(const TeamWork& work) {
  perform_collective<void>(DefaultStream{}, work);
  synchronize();
}

void run_bare_on_cpu(const Work& work, const Buffers& theirs) {
  if (is_rate(work.operation)) {
    Word* const to = theirs.destination;
    for (Word i = 0, end = work.repeats, stride = stride_of(work.operation); i < end; ++i) {
      const Word word = i * stride % kRateWords;
      __atomic_store_n(to + word, word + 1, __ATOMIC_RELAXED);  // a plain store that is not merged with the next
    }
    return;
  }
  for (Word i = 1; i <= work.repeats; ++i) {
    if (work.is_initiator) __atomic_store_n(theirs.flag, i, __ATOMIC_RELEASE);
    for (unsigned polls = 0; __atomic_load_n(work.buffers.flag, __ATOMIC_ACQUIRE) < i; ++polls) {
      polls < 4096 ? cpu_pause() : std::this_thread::yield();
    }
    if (!work.is_initiator) __atomic_store_n(theirs.flag, i, __ATOMIC_RELEASE);
  }
}

}  // namespace railyard::bench
