// Tests in which all PEs take part at once.

#include <algorithm>
#include <bit>
#include <railyard/host.hpp>

#include "checks.hpp"
#include "tests.hpp"

namespace railyard::bench {
namespace {

/// The limit for a buffer that holds a block for each PE, in a job of any size.
constexpr std::size_t kMostAllPeBytes = 32 << 20;

/// PE i and PE i + N/2 put to each other. If N is odd, the last PE is idle.
Round bisection_round(std::size_t words, Word repeats, const Buffers& buffers) {
  const int half = n_pes() / 2;
  const bool joins = my_pe() < 2 * half;
  return round_of({Operation::put, words, repeats, buffers, (my_pe() + half) % (2 * half), joins, joins},
                  run_in_kernel);
}

/// Every other PE puts to a block of its own on PE 0.
Round incast_round(std::size_t words, std::size_t spacing, Word repeats, const Buffers& buffers) {
  const auto work_of = [=](int sender) {
    const bool is_initiator = my_pe() != 0;
    Work work{Operation::put, words, repeats, buffers, is_initiator ? 0 : sender, is_initiator, !is_initiator};
    work.buffers.destination += sender * spacing;
    return work;
  };
  if (my_pe() != 0) return round_of(work_of(my_pe()), run_in_kernel);
  const auto for_each_sender = [=](void (*step)(const Work&, Word)) {
    return [=](Word seed) {
      for (int sender = 1; sender < n_pes(); ++sender) step(work_of(sender), seed);
    };
  };
  return {for_each_sender(prepare), {}, for_each_sender(check)};
}

struct CollectiveTest {
  const char* name;
  Collective collective;
};

constexpr CollectiveTest kCollectiveTests[] = {{"barrier", Collective::barrier},
                                               {"broadcast", Collective::broadcast},
                                               {"all-reduce", Collective::all_reduce},
                                               {"all-gather", Collective::all_gather},
                                               {"all-to-all", Collective::all_to_all}};

struct TeamCaller {
  const char* name;
  void (*run)(const TeamWork& work);
};

constexpr TeamCaller kTeamCallers[] = {
    {"kernel", run_team_in_kernel}, {"stream", run_team_on_stream}, {"host", run_team_on_host}};

/// What each PE must send and receive at the least, by which nccl-tests works out its bus bandwidth.
double bus_bytes(Collective collective, double bytes) {
  const double others = n_pes() - 1;
  if (collective == Collective::broadcast) return bytes;
  return collective == Collective::all_reduce ? 2 * bytes * others / n_pes() : bytes * others;
}

BenchResult measure_collective(Runner& runner, const CollectiveTest& test, TeamCaller caller, std::size_t bytes,
                               const Buffers& buffers) {
  Variant ours{fmt::format("{} of {} bytes", test.name, bytes), [&](Word repeats) {
                 const TeamWork work{test.collective, bytes / kWordBytes, repeats, buffers,
                                     test.collective == Collective::all_reduce && caller.run == run_team_on_stream};
                 return Round{[=](Word seed) { prepare(work, seed); }, [=] { caller.run(work); },
                              [=](Word seed) { check(work, seed); }};
               }};
  runner.measure(ours);
  BenchResult result{"collectives", "latency", runner.route(), caller.name, test.name, bytes};
  result.value = figure_of(result, ours.best);
  if (bytes != 0) result.bus_bandwidth = bus_bytes(test.collective, static_cast<double>(bytes)) / ours.best / 1e9;
  return result;
}

}  // namespace

void test_traffic(Runner& runner) {
  const std::size_t bytes = std::clamp(std::bit_floor(kMostAllPeBytes / n_pes()), kWordBytes, kLinkBytes);
  const std::size_t words = bytes / kWordBytes;
  const std::size_t spacing = words + 16;
  const Buffers buffers = runner.allocate_buffers(spacing * n_pes());
  const auto measure = [&](Variant variant, int senders) {
    runner.progress_bar().show(0, 1, variant.name);
    runner.measure(variant);
    BenchResult result{"traffic", "bandwidth", runner.route(), "kernel", variant.name, bytes};
    result.value = senders * figure_of(result, variant.best);
    runner.report().results.push_back(result);
  };
  measure({"bisection", [&](Word repeats) { return bisection_round(words, repeats, buffers); }}, n_pes() / 2 * 2);
  measure({"incast", [&](Word repeats) { return incast_round(words, spacing, repeats, buffers); }}, n_pes() - 1);
}

void test_collectives(Runner& runner) {
  const std::vector<std::size_t> sizes = runner.sizes();
  const std::size_t capacity = std::min(sizes.back() * n_pes(), kMostAllPeBytes);
  const Buffers buffers = runner.allocate_buffers(capacity / kWordBytes);
  std::size_t done = 0;
  for (const CollectiveTest& test : kCollectiveTests) {
    runner.progress_bar().show(done++, std::size(kCollectiveTests), test.name);
    for (const TeamCaller caller : kTeamCallers) {
      for (const std::size_t bytes : test.collective == Collective::barrier ? std::vector<std::size_t>{0} : sizes) {
        if (test.collective >= Collective::all_gather && bytes * n_pes() > capacity) break;
        runner.report().results.push_back(measure_collective(runner, test, caller, bytes, buffers));
      }
    }
  }
}

}  // namespace railyard::bench
