#include <railyard/host.hpp>
#include <thread>

#include "base/backoff.hpp"
#include "loops.hpp"

namespace railyard::bench {
namespace {

using Word = std::uint64_t;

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

  template <class>
  static void put_nbi(Word* to, const Word* from, std::size_t count, int peer) {
    railyard::put_nbi(to, from, count, peer);
  }

  template <class>
  static void get_nbi(Word* to, const Word* from, std::size_t count, int peer) {
    railyard::get_nbi(to, from, count, peer);
  }

  template <class>
  static void put_signal_nbi(Word* to, const Word* from, std::size_t count, Signal signal, int peer) {
    railyard::put_signal_nbi(to, from, count, signal, peer);
  }

  template <class>
  static void quiet() {
    railyard::quiet();
  }
};

}  // namespace

void run_on_host(const Work& work) { perform<void>(Host{}, work, {}, {}); }

void bare_ping_pong_on_cpu(const Word* mine, Word* theirs, bool serves, Word repeats) {
  for (Word i = 1; i <= repeats; ++i) {
    if (serves) __atomic_store_n(theirs, i, __ATOMIC_RELEASE);
    for (unsigned polls = 0; __atomic_load_n(mine, __ATOMIC_ACQUIRE) < i; ++polls) {
      polls < 4096 ? cpu_pause() : std::this_thread::yield();
    }
    if (!serves) __atomic_store_n(theirs, i, __ATOMIC_RELEASE);
  }
}

}  // namespace railyard::bench
