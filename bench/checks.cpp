#include "checks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <railyard/host.hpp>
#include <vector>

#include "base/error.hpp"

namespace railyard::bench {
namespace {

using Words = std::vector<Word>;

/// The test pattern. It is linear in each argument, so the expected sum over all PEs has a closed form.
Word word_of(Word seed, Word pe, Word index) { return ((seed << 44) + (pe << 24) + index) * 0x9e3779b97f4a7c15; }

void append_source(Words& words, Word seed, int pe, std::size_t first, std::size_t count) {
  words.resize(words.size() + count);
  std::ranges::generate(std::span(words).last(count), [&] { return word_of(seed, pe, first++); });
}

struct State {
  Words destination;
  Word flag = 0;
  Word sum = 0;
};

// The word after the destination is cleared and checked too, to catch an overrun.

void reset(const Buffers& buffers, Word seed, std::size_t source_words, std::size_t destination_words) {
  const int me = my_pe();
  Words words;
  append_source(words, seed, me, 0, source_words);
  put(buffers.source, words.data(), words.size(), me);
  words.assign(destination_words + 1, 0);
  put(buffers.destination, words.data(), words.size(), me);
  p(buffers.flag, 0, me);
  p(buffers.sum, 0, me);
}

void require_state(const Buffers& buffers, const State& expected) {
  const int me = my_pe();
  Words found(expected.destination.size() + 1);
  get(found.data(), buffers.destination, found.size(), me);
  const auto [wrong, right] = std::ranges::mismatch(found, expected.destination);
  const bool all_right = right == expected.destination.end();
  if (!all_right || *wrong != 0) {
    fail(ErrorKind::system, "word {} holds {:#x} instead of {:#x}", wrong - found.begin(), *wrong,
         all_right ? 0 : *right);
  }
  const Word flag = g(buffers.flag, me);
  const Word sum = g(buffers.sum, me);
  if (flag != expected.flag) fail(ErrorKind::system, "the counter is {} instead of {}", flag, expected.flag);
  if (sum != expected.sum) fail(ErrorKind::system, "the fetched values add up to {} instead of {}", sum, expected.sum);
}

std::size_t written_words(const Work& work) { return is_rate(work.operation) ? kRateWords : work.words; }

/// The sum of so many sources, whose PEs add up to `pes`. The numbers are small, so it is exact in any order.
std::vector<Word> floats_of(Word seed, std::size_t words, Word pes, Word sources) {
  std::vector<Word> pairs(words);
  for (std::size_t i = 0; i < words; ++i) {
    const auto number = static_cast<float>((seed + i) % 509 * sources + pes);
    pairs[i] = std::bit_cast<Word>(std::array{number, static_cast<float>(sources)});
  }
  return pairs;
}

}  // namespace

void prepare(const Work& work, Word seed) { reset(work.buffers, seed, work.words, written_words(work)); }

void check(const Work& work, Word seed) {
  State state;
  const Operation operation = work.operation;
  if (operation == Operation::signal_ping_pong || (operation == Operation::put && work.is_target) ||
      (operation == Operation::get && work.is_initiator)) {
    append_source(state.destination, seed, work.peer, 0, work.words);
  }
  state.destination.resize(written_words(work));
  for (Word i = 0; is_rate(operation) && work.is_target && i < std::min<Word>(work.repeats, kRateWords); ++i) {
    const Word word = operation == Operation::p_scattered ? i * kScatter % kRateWords : i;
    state.destination[word] = word + 1;
  }
  if (is_ping_pong(operation) || (operation == Operation::fetch_add && work.is_target)) state.flag = work.repeats;
  if (operation == Operation::g && work.is_initiator) state.sum = work.repeats * word_of(seed, work.peer, 0);
  if (operation == Operation::fetch_add && work.is_initiator) state.sum = work.repeats * (work.repeats - 1) / 2;
  require_state(work.buffers, state);
}

void prepare(const TeamWork& work, Word seed) {
  const std::size_t all = work.words * n_pes();
  reset(work.buffers, seed, work.collective == Collective::all_to_all ? all : work.words,
        work.collective >= Collective::all_gather ? all : work.words);
  if (work.sums_floats) put(work.buffers.source, floats_of(seed, work.words, my_pe(), 1).data(), work.words, my_pe());
}

void check(const TeamWork& work, Word seed) {
  const Word pes = n_pes();
  State state;
  switch (work.collective) {
    case Collective::barrier: break;
    case Collective::broadcast:
      append_source(state.destination, seed, static_cast<int>((work.repeats - 1) % pes), 0, work.words);
      break;
    case Collective::all_reduce:
      if (work.sums_floats) state.destination = floats_of(seed, work.words, pes * (pes - 1) / 2, pes);
      for (Word i = state.destination.size(); i < work.words; ++i)
        state.destination.push_back(word_of(seed * pes, pes * (pes - 1) / 2, i * pes));
      break;
    case Collective::all_gather:
    case Collective::all_to_all:
      for (int pe = 0; pe < n_pes(); ++pe) {
        append_source(state.destination, seed, pe, work.collective == Collective::all_to_all ? my_pe() * work.words : 0,
                      work.words);
      }
      break;
  }
  require_state(work.buffers, state);
}

void prepare(const Exchange& exchange, std::size_t source_rows, Word seed) {
  reset(exchange.buffers, seed, source_rows * exchange.row_words, exchange.awaited * exchange.row_words);
}

void check(const Exchange& exchange, std::span<const RowTransfer> arrivals, Word seed) {
  State state{.flag = exchange.awaited};
  for (const RowTransfer& transfer : arrivals) {
    append_source(state.destination, seed, static_cast<int>(transfer.pe), transfer.from_row * exchange.row_words,
                  exchange.row_words);
  }
  require_state(exchange.buffers, state);
}

}  // namespace railyard::bench
