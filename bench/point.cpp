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
std::vector<Partner> partners_of_pe_0(Session& session) {
  std::vector<Partner> partners;
  for (const bool is_direct : {true, false}) {
    const bool qualifies = my_pe() != 0 && Session::is_near(0) == is_direct;
    const auto first = static_cast<int>(-session.greatest(qualifies ? -my_pe() : -n_pes()));
    if (first != n_pes()) partners.push_back({first, is_direct});
  }
  return partners;
}

Buffers mapped_on_peer(const Work& work) {
  const Buffers at = work.buffers;
  return {ptr(at.source, work.peer), ptr(at.destination, work.peer), ptr(at.flag, work.peer)};
}

struct Way {
  const char* name;
  std::function<void(const Work&)> run;
};

/// What the machine does without Railyard, on the same memory.
std::optional<Way> bare_way(Operation operation, bool in_kernel) {
  if (operation == Operation::put || operation == Operation::get) {
    return Way{copy_name(), [=, copy = in_kernel ? plain_copy_on_stream : plain_copy](const Work& work) {
                 const Buffers to = operation == Operation::put ? mapped_on_peer(work) : work.buffers;
                 const Buffers from = operation == Operation::put ? work.buffers : mapped_on_peer(work);
                 copy(to.destination, from.source, work.words * kWordBytes, work.repeats);
               }};
  }
  const bool reaches_heap = in_kernel || std::string_view(target_name()) == "cpu";
  if (!reaches_heap || (operation != Operation::ping_pong && !is_rate(operation))) return std::nullopt;
  return Way{is_rate(operation) ? "plain stores" : "bare ping-pong",
             [bare = in_kernel ? run_bare_in_kernel : run_bare_on_cpu](const Work& work) {
               bare(work, mapped_on_peer(work));
             }};
}

BenchResult measure_point(Session& session, const PointTest& test, Partner partner, bool in_kernel, std::size_t bytes,
                          const Buffers& buffers) {
  const auto contender = [&](const Way& way) {
    return Contender{
        fmt::format("{} of {} bytes", way.name, bytes),
        [=](Word repeats) { return round_of(partner.work(test.operation, bytes, repeats, buffers), way.run); },
        is_rate(test.operation) ? kLeastRateRepeats : 1};
  };
  const std::optional<Way> bare = partner.is_direct ? bare_way(test.operation, in_kernel) : std::nullopt;
  Contender ours = contender({test.name, in_kernel ? run_in_kernel : run_on_host});
  Contender baseline = bare ? contender(*bare) : Contender{};
  session.compete(ours, bare ? &baseline : nullptr);

  BenchResult result{"point", test.measure, partner.route(), in_kernel ? "kernel" : "host", test.name, bytes};
  const double legs = takes_two(test.operation) ? 2 : 1;
  result.value = figure_of(result, ours.best / legs);
  if (bare) result.baseline = {bare->name, figure_of(result, baseline.best / legs)};
  return result;
}

BenchResult time_each_rally(Session& session, Partner partner, const Buffers& buffers) {
  BenchResult result{"tail", "latency", partner.route(), "host", "p round trip", kWordBytes};
  std::vector<double> seconds(session.effort(1000, 20000));
  const auto rally = [&](const Work& work) {
    for (Word i = 1; i <= work.repeats; ++i) {
      seconds[i - 1] = seconds_of([&] {
        if (work.leads) p(buffers.flag, i, work.peer);
        wait_until(buffers.flag, Compare::ge, i);
        if (work.follows) p(buffers.flag, i, work.peer);
      });
    }
  };
  session.play(result.operation,
               round_of(partner.work(Operation::ping_pong, kWordBytes, seconds.size(), buffers), rally));
  set_samples(result, std::move(seconds));
  return result;
}

BenchResult time_first_puts(Session& session, Partner partner, bool in_kernel, const Buffers& buffers) {
  BenchResult result{"tail",    "latency", partner.route(), in_kernel ? "kernel" : "host", "first put after idling",
                     kWordBytes};
  std::vector<double> seconds(session.effort(10, 200));
  for (double& sample : seconds) {
    session.play(result.operation,
                 round_of(partner.work(Operation::put, kWordBytes, 1, buffers), [&](const Work& work) {
                   std::this_thread::sleep_for(kIdleTime);
                   sample = seconds_of([&] { in_kernel ? run_in_kernel(work) : run_on_host(work); });
                 }));
  }
  set_samples(result, std::move(seconds));
  return result;
}

}  // namespace

void test_point(Session& session) {
  const std::vector<std::size_t> sizes = session.sizes();
  const Buffers buffers = session.allocate_buffers(std::max(sizes.back() / kWordBytes, kRateWords));
  const std::vector<Partner> partners = partners_of_pe_0(session);
  std::size_t done = 0;
  for (const Partner partner : partners) {
    for (const PointTest& test : kPointTests) {
      session.progress().show(done++, partners.size() * std::size(kPointTests),
                              fmt::format("{}, {}", test.name, partner.route()));
      for (const bool in_kernel : {true, false}) {
        for (const std::size_t bytes : test.sized ? sizes : std::vector{kWordBytes}) {
          session.report().results.push_back(measure_point(session, test, partner, in_kernel, bytes, buffers));
        }
      }
    }
  }
}

void test_tail(Session& session) {
  const Buffers buffers = session.allocate_buffers(1);
  session.progress().show(0, 1, "percentiles");
  std::vector<BenchResult>& results = session.report().results;
  for (const Partner partner : partners_of_pe_0(session)) {
    results.push_back(time_each_rally(session, partner, buffers));
    for (const bool in_kernel : {true, false}) results.push_back(time_first_puts(session, partner, in_kernel, buffers));
  }
}

}  // namespace railyard::bench
