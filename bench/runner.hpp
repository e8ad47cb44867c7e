#pragma once

#include <chrono>
#include <cmath>
#include <functional>

#include "progress_bar.hpp"
#include "tools/report/bench/report.hpp"
#include "work.hpp"

namespace railyard::bench {

inline constexpr std::size_t kWordBytes = sizeof(Word);

/// What this PE does in one round. It may leave out any step.
struct Round {
  std::function<void(Word seed)> prepare;
  std::function<void()> run;
  std::function<void(Word seed)> check;
};

/// This PE's round of the work. It is empty if the PE is neither initiator nor target.
Round round_of(const Work& work, const std::function<void(const Work&)>& run);

/// One implementation of an operation, Railyard's or a baseline, with its best time so far.
struct Variant {
  std::string name;
  std::function<Round(Word repeats)> round;
  Word least_repeats = 1;
  Word repeats = 1;
  double best = INFINITY;  ///< Seconds for one operation.
};

/// Runs timed rounds for the tests, and owns their memory and the report. All PEs make the same calls, and only PE 0's
/// report is complete.
class Runner {
 public:
  Runner(bool full, std::size_t tests);

  /// One value for the default run, and one for --full.
  template <class T>
  T default_or_full(const T& brief, const T& full) const {
    return full_ ? full : brief;
  }

  std::vector<std::size_t> sizes() const;

  /// The memory lasts until end_test().
  Buffers allocate_buffers(std::size_t words);
  Word* allocate_words(std::size_t count);
  void end_test();

  /// Prepares, runs and checks one round, with barriers between. Returns the seconds that this PE's run took.
  double run_round(const std::string& name, const Round& round);

  /// The greatest of all PEs' values.
  double max_over_pes(double value);

  /// Finds each variant's best time. The two alternate, round by round, so that both see the same noise.
  void measure(Variant& ours, Variant* baseline = nullptr);

  /// The route of the whole job: direct, network or mixed.
  const std::string& route() const { return route_; }

  /// Whether that PE and this one map each other. Both get the same answer.
  static bool is_mapped(int pe);

  ProgressBar& progress_bar() { return progress_bar_; }
  BenchReport& report() { return report_; }

 private:
  void run_timed_round(Variant& variant);

  bool full_;
  ProgressBar progress_bar_;
  BenchReport report_;
  double* shared_value_;
  std::string route_;
  std::vector<Word*> allocations_;
  Word seed_ = 0;
};

template <class Body>
double seconds_of(const Body& body) {
  const auto began = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

/// Sets a latency's percentiles and value from samples in seconds.
void set_samples(BenchResult& result, std::vector<double> seconds);

}  // namespace railyard::bench
