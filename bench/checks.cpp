#include "checks.hpp"

#include <algorithm>
#include <railyard/host.hpp>
#include <vector>

#include "base/error.hpp"

namespace railyard::bench {
namespace {

using Words = std::vector<std::uint64_t>;

/// One word more than the work writes, to catch an overrun.
std::size_t watched_words(const Work& work) { return (is_rate(work.operation) ? kRateWords : work.words) + 1; }

Words pattern(const Work& work, std::uint64_t seed, int pe) {
  Words words(work.words);
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = (seed << 32 | i << 1 | pe) * 0x9e3779b97f4a7c15;
  return words;
}

struct State {
  Words destination;
  std::uint64_t flag = 0;
  std::uint64_t sum = 0;
};

State expected_state(const Work& work, std::uint64_t seed, int pe) {
  State state{Words(watched_words(work))};
  const Words theirs = pattern(work, seed, 1 - pe);
  const auto receive = [&] { std::ranges::copy(theirs, state.destination.begin()); };
  switch (work.operation) {
    case Operation::signal_ping_pong: receive(); [[fallthrough]];
    case Operation::ping_pong: state.flag = work.repeats; break;
    case Operation::g: state.sum = pe == 0 ? work.repeats * theirs.front() : 0; break;
    case Operation::fetch_add:
      state.sum = pe == 0 ? work.repeats * (work.repeats - 1) / 2 : 0;
      state.flag = pe == 1 ? work.repeats : 0;
      break;
    case Operation::p_neighbouring:
    case Operation::p_scattered:
      for (std::uint64_t i = 0; pe == 1 && i < std::min<std::uint64_t>(work.repeats, kRateWords); ++i) {
        const std::uint64_t word = work.operation == Operation::p_scattered ? i * kScatter % kRateWords : i;
        state.destination[word] = word + 1;
      }
      break;
    case Operation::put:
    case Operation::get:
      if (pe == (work.operation == Operation::put ? 1 : 0)) receive();
      break;
  }
  return state;
}

}  // namespace

void prepare(const Work& work, std::uint64_t seed) {
  const int me = my_pe();
  put(work.buffers.source, pattern(work, seed, me).data(), work.words, me);
  put(work.buffers.destination, Words(watched_words(work)).data(), watched_words(work), me);
  p(work.buffers.flag, 0, me);
  p(work.buffers.sum, 0, me);
}

void check(const Work& work, std::uint64_t seed) {
  const int me = my_pe();
  const State expected = expected_state(work, seed, me);
  Words found(expected.destination.size());
  get(found.data(), work.buffers.destination, found.size(), me);
  const auto [wrong, right] = std::ranges::mismatch(found, expected.destination);
  if (wrong != found.end()) {
    fail(ErrorKind::system, "word {} holds {:#x} instead of {:#x}", wrong - found.begin(), *wrong, *right);
  }
  const std::uint64_t flag = g(work.buffers.flag, me);
  const std::uint64_t sum = g(work.buffers.sum, me);
  if (flag != expected.flag) fail(ErrorKind::system, "the counter is {} instead of {}", flag, expected.flag);
  if (sum != expected.sum) fail(ErrorKind::system, "the fetched values add up to {} instead of {}", sum, expected.sum);
}

}  // namespace railyard::bench
