#include "suite.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <railyard/host.hpp>

#include "base/error.hpp"
#include "checks.hpp"
#include "loops.hpp"

namespace railyard::bench {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
constexpr std::uint64_t kLeastRateRepeats = 4096;  // with fewer, a rate is only the latency of its quiet()

constexpr double kLongestRound = 0.05;

struct Effort {
  double round_seconds;
  int rounds;
  int compared_rounds;  ///< A ratio has the noise of two figures.
  std::vector<std::size_t> sizes;
};

Effort effort_of(bool full) {
  if (!full) return {0.001, 7, 31, {8, 4 << 10, 64 << 10, 1 << 20}};
  return {0.004, 25, 101, {8, 64, 512, 4 << 10, 32 << 10, 256 << 10, 1 << 20, 4 << 20, 16 << 20}};
}

struct Test {
  const char* measure;
  const char* name;
  Operation operation;
  bool sized;
};

constexpr Test kTests[] = {
    {"latency", "p ping-pong", Operation::ping_pong, false},
    {"latency", "put_signal ping-pong", Operation::signal_ping_pong, true},
    {"latency", "g", Operation::g, false},
    {"latency", "fetch_atomic add", Operation::fetch_add, false},
    {"rate", "p, neighbouring", Operation::p_neighbouring, false},
    {"rate", "p, scattered", Operation::p_scattered, false},
    {"bandwidth", "put", Operation::put, true},
    {"bandwidth", "get", Operation::get, true},
};

bool takes_two(Operation operation) {
  return operation == Operation::ping_pong || operation == Operation::signal_ping_pong;
}

struct Contender {
  std::string name;
  std::function<void(const Work&)> run;
  double best = INFINITY;  ///< Seconds for one operation.
  std::uint64_t repeats = 1;
};

/// What the machine does without Railyard, on the same memory.
std::optional<Contender> baseline_of(const Work& work, bool in_kernel) {
  const Buffers at = work.buffers;
  const int peer = 1 - my_pe();
  if (ptr(at.flag, peer) == nullptr) return std::nullopt;
  if (work.operation == Operation::put || work.operation == Operation::get) {
    void* const to = work.operation == Operation::put ? ptr(at.destination, peer) : at.destination;
    const void* const from = work.operation == Operation::put ? at.source : ptr(at.source, peer);
    const auto copy = in_kernel ? plain_copy_on_stream : plain_copy;
    return Contender{copy_name(), [=](const Work& now) { copy(to, from, now.words * kWordBytes, now.repeats); }};
  }
  const bool host_reaches_heap = std::string_view(target_name()) == "cpu";
  if (work.operation != Operation::ping_pong || !(in_kernel || host_reaches_heap)) return std::nullopt;
  const auto bare = in_kernel ? bare_ping_pong_in_kernel : bare_ping_pong_on_cpu;
  return Contender{"bare ping-pong",
                   [=](const Work& now) { bare(at.flag, ptr(at.flag, peer), peer == 1, now.repeats); }};
}

class Suite {
 public:
  explicit Suite(Effort effort) : effort_(std::move(effort)) {}

  BenchReport run() {
    // Two ends of a ping-pong that share a core measure the scheduler. On the network it has the proxies to place too.
    if (is_direct()) take_own_core();

    BenchReport report{target_name()};
    for (const Test& test : kTests) {
      for (const bool in_kernel : {true, false}) {
        for (const std::size_t bytes : test.sized ? effort_.sizes : std::vector{kWordBytes}) {
          report.results.push_back(measure(test, in_kernel, bytes));
        }
      }
    }
    return report;
  }

 private:
  bool is_direct() const { return ptr(buffers_.flag, 1 - my_pe()) != nullptr; }

  BenchResult measure(const Test& test, bool in_kernel, std::size_t bytes) {
    BenchResult result{.measure = test.measure,
                       .route = is_direct() ? "direct" : "network",
                       .from = in_kernel ? "kernel" : "host",
                       .operation = test.name,
                       .bytes = bytes};
    const Work work{test.operation, bytes / kWordBytes, 0, buffers_};
    Contender ours{test.name, in_kernel ? run_in_kernel : run_on_host};
    std::optional<Contender> baseline = baseline_of(work, in_kernel);

    // Taking turns, each meets the same noise; the best round is the one with the least of it.
    for (int round = 0; round < (baseline ? effort_.compared_rounds : effort_.rounds); ++round) {
      take_turn(ours, work);
      if (baseline) take_turn(*baseline, work);
    }

    const double legs = takes_two(test.operation) ? 2 : 1;
    result.value = figure_of(result, ours.best / legs);
    if (baseline) result.baseline = {baseline->name, figure_of(result, baseline->best / legs)};
    return result;
  }

  /// A round too short to hide a kernel's launch only serves to size the next.
  void take_turn(Contender& contender, const Work& work) {
    if (is_rate(work.operation)) contender.repeats = std::max(contender.repeats, kLeastRateRepeats);
    double seconds = 0;
    while ((seconds = time_round(contender, work)) < effort_.round_seconds / 2) contender.repeats *= 4;
    const double each = seconds / static_cast<double>(contender.repeats);
    // On a busy machine a launch alone can fill a round. Longer rounds then keep getting faster.
    const bool still_gaining = each < 0.75 * contender.best;
    contender.best = std::min(contender.best, each);
    const auto fitting = static_cast<std::uint64_t>(effort_.round_seconds / contender.best) + 1;
    const bool may_grow = still_gaining && seconds < kLongestRound;
    contender.repeats = may_grow ? std::max(fitting, 4 * contender.repeats) : fitting;
  }

  /// Returns PE 0's time on both PEs, so that both decide alike.
  double time_round(const Contender& contender, Work work) {
    work.repeats = contender.repeats;
    prepare(work, ++seed_);
    barrier();
    const auto began = std::chrono::steady_clock::now();
    if (my_pe() == 0 || takes_two(work.operation)) contender.run(work);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    for (int pe = 0; my_pe() == 0 && pe < 2; ++pe) p(seconds_, took.count(), pe);
    barrier();
    try {
      check(work, seed_);
    } catch (const Error& error) {
      fail(error.kind(), "after {} of {} bytes, {}", contender.name, work.words * kWordBytes, error.what());
    }
    return g(seconds_, my_pe());
  }

  Effort effort_;
  std::size_t capacity_ = std::max(effort_.sizes.back() / kWordBytes, kRateWords) + 1;
  Buffers buffers_{allocate<std::uint64_t>(capacity_, 4096), allocate<std::uint64_t>(capacity_, 4096),
                   allocate<std::uint64_t>(), allocate<std::uint64_t>()};
  double* seconds_ = allocate<double>();
  std::uint64_t seed_ = 0;
};

}  // namespace

BenchReport run_suite(bool full) { return Suite(effort_of(full)).run(); }

}  // namespace railyard::bench
