// Tests between PE 0 and one other PE, while the rest wait.

#include <algorithm>
#include <railyard/host.hpp>
#include <thread>

#include "tests.hpp"

namespace railyard::bench {
namespace {

constexpr Word kLeastRateRepeats = 4096;  // with fewer, a rate is only the latency of its quiet()

/// Long enough for every waiting thread and proxy to reach its deepest sleep.
constexpr std::chrono::milliseconds kIdleTime{10};

struct PointTest {
  const char* measure;
  const char* name;
  Operation operation;
  bool sized;
};

constexpr PointTest kPointTests[] = {
    {"latency", "p ping-pong", Operation::ping_pong, false},
    {"latency", "put_signal ping-pong", Operation::signal_ping_pong, true},
    {"latency", "g", Operation::g, false},
    {"latency", "fetch_atomic add", Operation::fetch_add, false},
    {"rate", "p, neighbouring", Operation::p_neighbouring, false},
    {"rate", "p, scattered", Operation::p_scattered, false},
    {"bandwidth", "put", Operation::put, true},
    {"bandwidth", "get", Operation::get, true},
};

struct Partner {
  int pe;
  bool is_direct;

  const char* route() const { return is_direct ? "direct" : "network"; }

  Work work(Operation operation, std::size_t bytes, Word repeats, const Buffers& buffers) const {
    const int me = my_pe();
    return {operation, bytes / kWordBytes, repeats, buffers, me == 0 ? pe : 0, me == 0, me == pe};
  }
};

/// The first PE that PE 0 reaches by each route.
std::vector<Partner> partners_of_pe_0(Runner& runner) {
  std::vector<Partner> partners;
  for (const bool is_direct : {true, false}) {
    const bool qualifies = my_pe() != 0 && Runner::is_mapped(0) == is_direct;
    const auto first = static_cast<int>(-runner.max_over_pes(qualifies ? -my_pe() : -n_pes()));
    if (first != n_pes()) partners.push_back({first, is_direct});
  }
  return partners;
}

Buffers mapped_on_peer(const Work& work) {
  const Buffers at = work.buffers;
  return {ptr(at.source, work.peer), ptr(at.destination, work.peer), ptr(at.flag, work.peer)};
}

struct Method {
  const char* name;
  std::function<void(const Work&)> run;
};

/// The same operation without Railyard, on the same memory. Empty if there is no such baseline.
std::optional<Method> baseline_method(Operation operation, bool in_kernel) {
  if (operation == Operation::put || operation == Operation::get) {
    return Method{copy_name(), [=, copy = in_kernel ? plain_copy_on_stream : plain_copy](const Work& work) {
                    const Buffers to = operation == Operation::put ? mapped_on_peer(work) : work.buffers;
                    const Buffers from = operation == Operation::put ? work.buffers : mapped_on_peer(work);
                    copy(to.destination, from.source, work.words * kWordBytes, work.repeats);
                  }};
  }
  const bool reaches_heap = in_kernel || std::string_view(target_name()) == "cpu";
  if (!reaches_heap || (operation != Operation::ping_pong && !is_rate(operation))) return std::nullopt;
  return Method{is_rate(operation) ? "plain stores" : "bare ping-pong",
                [bare = in_kernel ? run_bare_in_kernel : run_bare_on_cpu](const Work& work) {
                  bare(work, mapped_on_peer(work));
                }};
}

BenchResult measure_point(Runner& runner, const PointTest& test, Partner partner, bool in_kernel, std::size_t bytes,
                          const Buffers& buffers) {
  const auto variant = [&](const Method& method) {
    return Variant{
        fmt::format("{} of {} bytes", method.name, bytes),
        [=](Word repeats) { return round_of(partner.work(test.operation, bytes, repeats, buffers), method.run); },
        is_rate(test.operation) ? kLeastRateRepeats : 1};
  };
  const std::optional<Method> bare = partner.is_direct ? baseline_method(test.operation, in_kernel) : std::nullopt;
  Variant ours = variant({test.name, in_kernel ? run_in_kernel : run_on_host});
  Variant baseline = bare ? variant(*bare) : Variant{};
  runner.measure(ours, bare ? &baseline : nullptr);

  BenchResult result{"point", test.measure, partner.route(), in_kernel ? "kernel" : "host", test.name, bytes};
  const double legs = is_ping_pong(test.operation) ? 2 : 1;
  result.value = figure_of(result, ours.best / legs);
  if (bare) result.baseline = {bare->name, figure_of(result, baseline.best / legs)};
  return result;
}

BenchResult time_each_round_trip(Runner& runner, Partner partner, const Buffers& buffers) {
  BenchResult result{"tail", "latency", partner.route(), "host", "p round trip", kWordBytes};
  std::vector<double> seconds(runner.default_or_full(1000, 20000));
  const auto round_trip = [&](const Work& work) {
    for (Word i = 1; i <= work.repeats; ++i) {
      seconds[i - 1] = seconds_of([&] {
        if (work.is_initiator) p(buffers.flag, i, work.peer);
        wait_until(buffers.flag, Compare::ge, i);
        if (work.is_target) p(buffers.flag, i, work.peer);
      });
    }
  };
  runner.run_round(result.operation,
                   round_of(partner.work(Operation::ping_pong, kWordBytes, seconds.size(), buffers), round_trip));
  set_samples(result, std::move(seconds));
  return result;
}

BenchResult time_first_puts(Runner& runner, Partner partner, bool in_kernel, const Buffers& buffers) {
  BenchResult result{"tail",    "latency", partner.route(), in_kernel ? "kernel" : "host", "first put after idling",
                     kWordBytes};
  std::vector<double> seconds(runner.default_or_full(10, 200));
  for (double& sample : seconds) {
    runner.run_round(result.operation,
                     round_of(partner.work(Operation::put, kWordBytes, 1, buffers), [&](const Work& work) {
                       std::this_thread::sleep_for(kIdleTime);
                       sample = seconds_of([&] { in_kernel ? run_in_kernel(work) : run_on_host(work); });
                     }));
  }
  set_samples(result, std::move(seconds));
  return result;
}

}  // namespace

void test_point(Runner& runner) {
  const std::vector<std::size_t> sizes = runner.sizes();
  const Buffers buffers = runner.allocate_buffers(std::max(sizes.back() / kWordBytes, kRateWords));
  const std::vector<Partner> partners = partners_of_pe_0(runner);
  std::size_t done = 0;
  for (const Partner partner : partners) {
    for (const PointTest& test : kPointTests) {
      runner.progress_bar().show(done++, partners.size() * std::size(kPointTests),
                                 fmt::format("{}, {}", test.name, partner.route()));
      for (const bool in_kernel : {true, false}) {
        for (const std::size_t bytes : test.sized ? sizes : std::vector{kWordBytes}) {
          runner.report().results.push_back(measure_point(runner, test, partner, in_kernel, bytes, buffers));
        }
      }
    }
  }
}

void test_tail(Runner& runner) {
  const Buffers buffers = runner.allocate_buffers(1);
  runner.progress_bar().show(0, 1, "percentiles");
  std::vector<BenchResult>& results = runner.report().results;
  for (const Partner partner : partners_of_pe_0(runner)) {
    results.push_back(time_each_round_trip(runner, partner, buffers));
    for (const bool in_kernel : {true, false}) results.push_back(time_first_puts(runner, partner, in_kernel, buffers));
  }
}

}  // namespace railyard::bench
