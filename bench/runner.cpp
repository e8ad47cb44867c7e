#include "runner.hpp"

#include <malloc.h>

#include <algorithm>
#include <railyard/collectives.hpp>
#include <railyard/host.hpp>

#include "base/error.hpp"
#include "checks.hpp"

namespace railyard::bench {
namespace {

constexpr double kLongestRound = 0.05;

}  // namespace

Round round_of(const Work& work, const std::function<void(const Work&)>& run) {
  if (!work.is_initiator && !work.is_target) return {};
  Round round{[=](Word seed) { prepare(work, seed); }, {}, [=](Word seed) { check(work, seed); }};
  if (work.is_initiator || is_ping_pong(work.operation)) round.run = [=] { run(work); };
  return round;
}

void set_samples(BenchResult& result, std::vector<double> seconds) {
  for (double& sample : seconds) sample = figure_of(result, sample);
  result.percentiles = percentiles_of(std::move(seconds));
  result.value = result.percentiles->front();
}

Runner::Runner(bool full, std::size_t tests)
    : full_(full),
      progress_bar_(my_pe() == 0, tests),
      report_{target_name(), n_pes()},
      shared_value_(allocate<double>()) {
  // The checks take large buffers for every round, and fresh pages would cost more than the round.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);

  const double largest_island = max_over_pes(shared_team().n_pes());
  route_ = largest_island == n_pes() ? "direct" : largest_island == 1 ? "network" : "mixed";
  // A ping-pong whose two ends share a core measures the scheduler. Network jobs stay unbound, since their proxies need
  // cores too.
  if (route_ == "direct" && n_pes() == 2) bind_to_own_core();
}

std::vector<std::size_t> Runner::sizes() const {
  return default_or_full<std::vector<std::size_t>>(
      {8, 4 << 10, 64 << 10, 1 << 20}, {8, 64, 512, 4 << 10, 32 << 10, 256 << 10, 1 << 20, 4 << 20, 16 << 20});
}

Word* Runner::allocate_words(std::size_t count) { return allocations_.emplace_back(allocate<Word>(count, 4096)); }

Buffers Runner::allocate_buffers(std::size_t words) {
  return {allocate_words(words), allocate_words(words + 1), allocate_words(1), allocate_words(1)};
}

void Runner::end_test() {
  for (Word* const words : std::exchange(allocations_, {})) deallocate(words);
  progress_bar_.end_test();
}

double Runner::run_round(const std::string& name, const Round& round) {
  ++seed_;
  if (round.prepare) round.prepare(seed_);
  barrier();
  const double seconds = round.run ? seconds_of(round.run) : 0;
  barrier();
  try {
    if (round.check) round.check(seed_);
  } catch (const Error& error) {
    fail(error.kind(), "after {}, {}", name, error.what());
  }
  return seconds;
}

double Runner::max_over_pes(double value) {
  p(shared_value_, value, my_pe());
  reduce(world(), shared_value_, shared_value_, 1, Max());
  return g(shared_value_, my_pe());
}

bool Runner::is_mapped(int pe) { return shared_team().member(pe) >= 0; }

void Runner::measure(Variant& ours, Variant* baseline) {
  // A ratio has the noise of two figures, so it gets more rounds.
  const int rounds = baseline != nullptr ? default_or_full(15, 101) : default_or_full(3, 25);
  for (int round = 0; round < rounds; ++round) {
    run_timed_round(ours);
    if (baseline != nullptr) run_timed_round(*baseline);
  }
}

void Runner::run_timed_round(Variant& variant) {
  const double wanted = default_or_full(0.001, 0.004);
  variant.repeats = std::max(variant.repeats, variant.least_repeats);
  // A round too short to hide a kernel's launch only serves to size the next.
  double seconds = 0;
  while ((seconds = max_over_pes(run_round(variant.name, variant.round(variant.repeats)))) < wanted / 2) {
    variant.repeats *= 4;
  }
  const double each = seconds / static_cast<double>(variant.repeats);
  // On a busy machine a launch alone can fill a round. Longer rounds then keep getting faster.
  const bool still_gaining = each < 0.75 * variant.best;
  variant.best = std::min(variant.best, each);
  const auto fitting = static_cast<Word>(wanted / variant.best) + 1;
  const bool may_grow = still_gaining && seconds < kLongestRound;
  variant.repeats = may_grow ? std::max(fitting, 4 * variant.repeats) : fitting;
}

}  // namespace railyard::bench
