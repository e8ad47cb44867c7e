// The traffic of a mixture of experts: each token goes to the PEs of its experts, and their answers come back.

#include <algorithm>
#include <railyard/host.hpp>
#include <random>

#include "checks.hpp"
#include "tests.hpp"

namespace railyard::bench {
namespace {

constexpr std::uint32_t kChoices = 8;
constexpr std::size_t kHidden = 7168;  ///< Numbers in a token, of one byte on the way out and two on the way back.

/// This PE's part of the routing. All PEs draw the same random numbers, so they agree on it.
struct Routing {
  std::vector<RowTransfer> sent;      ///< Each with its receiver.
  std::vector<RowTransfer> received;  ///< Each with its sender.
  std::vector<RowTransfer> answers;   ///< For each token received.
  std::vector<RowTransfer> answered;  ///< For each token sent.
  std::size_t most_rows = 0;          ///< The most that any PE sends or receives.
};

Routing draw_routing(std::uint32_t tokens) {
  const auto pes = static_cast<std::uint32_t>(n_pes());
  const auto me = static_cast<std::uint32_t>(my_pe());
  std::mt19937 router;
  std::vector<std::uint32_t> rows(pes);
  Routing routing;
  for (std::uint32_t sender = 0; sender < pes; ++sender) {
    for (std::uint32_t choice = 0; choice < tokens * kChoices; ++choice) {
      const auto expert = static_cast<std::uint32_t>(router() % pes);
      const std::uint32_t row = rows[expert]++;
      if (sender == me) {
        routing.sent.push_back({expert, choice / kChoices, row});
        routing.answered.push_back({expert, row, choice});
      }
      if (expert == me) {
        routing.received.push_back({sender, choice / kChoices, row});
        routing.answers.push_back({sender, row, choice});
      }
    }
  }
  routing.most_rows = std::ranges::max(rows);
  return routing;
}

}  // namespace

void test_experts(Runner& runner) {
  const std::uint32_t tokens = runner.default_or_full(16, 128);
  const Routing routing = draw_routing(tokens);
  const Buffers buffers = runner.allocate_buffers(routing.most_rows * 2 * kHidden / kWordBytes);
  auto* const transfers =
      reinterpret_cast<RowTransfer*>(runner.allocate_words(routing.most_rows * sizeof(RowTransfer) / kWordBytes + 1));

  const auto measure = [&](const char* name, std::size_t row_bytes, std::size_t source_rows,
                           const std::vector<RowTransfer>& outgoing, const std::vector<RowTransfer>& arrivals) {
    runner.progress_bar().show(0, 1, name);
    put(transfers, outgoing.data(), outgoing.size(), my_pe());
    const Exchange exchange{transfers, outgoing.size(), row_bytes / kWordBytes, arrivals.size(), buffers};
    const Round round{[&](Word seed) { prepare(exchange, source_rows, seed); }, [&] { run_exchange(exchange); },
                      [&](Word seed) { check(exchange, arrivals, seed); }};
    runner.run_round(name, round);  // warm-up, so that page faults stay out of the samples
    std::vector<double> seconds(runner.default_or_full(20, 200));
    for (double& sample : seconds) sample = runner.max_over_pes(runner.run_round(name, round));
    BenchResult result{"experts", "latency", runner.route(), "kernel", name, tokens * kChoices * row_bytes};
    set_samples(result, std::move(seconds));
    runner.report().results.push_back(result);
  };
  measure("dispatch", kHidden, tokens, routing.sent, routing.received);
  measure("combine", 2 * kHidden, routing.answers.size(), routing.answers, routing.answered);
}

}  // namespace railyard::bench
