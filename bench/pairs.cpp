// Every link of the job. Disjoint pairs are measured at the same time, so the test's length grows only with the number
// of PEs. As they may slow each other down, a link that looks slow is measured again by itself.

#include <unistd.h>

#include <algorithm>
#include <railyard/host.hpp>

#include "pair_schedule.hpp"
#include "tests.hpp"
#include "tools/report/bench/links.hpp"

namespace railyard::bench {
namespace {

/// A job of up to this many PEs measures one pair at a time from the start.
constexpr int kFewPes = 8;
constexpr int kRetestsForEachPe = 4;

struct LinkFigures {
  double latency = INFINITY;
  double bandwidth = 0;
  bool is_direct = false;
};

using HostName = std::array<char, 256>;

class PairsTest {
 public:
  explicit PairsTest(Runner& runner) : runner_(runner) {}

  void run() {
    HostName name{};
    gethostname(name.data(), name.size() - 1);
    put(host_, &name, 1, me_);
    put(row_, std::vector<LinkFigures>(pes_).data(), pes_, me_);

    const int rounds = pairing_rounds(pes_);
    for (int round = 0; round < rounds; ++round) {
      runner_.progress_bar().show(round, rounds, "all pairs");
      const int partner = partner_in(round, me_, pes_);
      if (pes_ > kFewPes) measure_with(partner);
      for (int first = 0; pes_ <= kFewPes && first < pes_; ++first) {
        if (partner_in(round, first, pes_) > first) measure_alone(first, partner_in(round, first, pes_));
      }
    }
    retest_slow_links();
    runner_.report().pairs.push_back(gather());
  }

 private:
  template <class T>
  T* allocate_array(std::size_t count) {
    return reinterpret_cast<T*>(runner_.allocate_words(count * sizeof(T) / kWordBytes));
  }

  void measure_alone(int one, int other) { measure_with(me_ == one ? other : me_ == other ? one : me_); }

  /// Measures both directions. All PEs must call it; one that passes its own number is idle.
  void measure_with(int peer) {
    // The repeat counts are fixed instead of calibrated, since fast and slow pairs run in the same rounds.
    const bool is_mapped = Runner::is_mapped(peer);
    const Word round_trips = (is_mapped ? 1024 : 64) * runner_.default_or_full(1, 4);
    const Word puts = (is_mapped ? 16 : 4) * runner_.default_or_full(1, 4);
    LinkFigures link;
    get(&link, row_ + peer, 1, me_);
    link.is_direct = ptr(row_, peer) != nullptr;
    for (int turn = 0; turn < 2 * runner_.default_or_full(3, 5); ++turn) {
      const bool is_initiator = turn % 2 == 0 ? me_ < peer : me_ > peer;
      const auto seconds_for_each = [&](Operation operation, std::size_t bytes, Word repeats) {
        const Work work{operation,    bytes / kWordBytes,          repeats, buffers_, peer,
                        is_initiator, !is_initiator && peer != me_};
        return runner_.run_round(fmt::format("the test of the link to PE {}", peer), round_of(work, run_in_kernel)) /
               static_cast<double>(repeats);
      };
      const double round_trip = seconds_for_each(Operation::ping_pong, kWordBytes, round_trips);
      const double block = seconds_for_each(Operation::put, kLinkBytes, puts);
      if (!is_initiator) continue;
      link.latency = std::min(link.latency, figure_of({.measure = "latency"}, round_trip / 2));
      link.bandwidth = std::max(link.bandwidth, figure_of({.measure = "bandwidth", .bytes = kLinkBytes}, block));
    }
    put(row_ + peer, &link, 1, me_);
  }

  void retest_slow_links() {
    const BenchPairs pairs = gather();
    const std::vector<const BenchLink*> slow = LinkJudge(pairs).slow_links();
    const auto count =
        std::min(static_cast<int>(runner_.max_over_pes(static_cast<double>(slow.size()))), kRetestsForEachPe * pes_);
    for (int i = 0; i < count; ++i) {
      runner_.progress_bar().show(i, count, "slow links again");
      const auto from = static_cast<int>(runner_.max_over_pes(me_ == 0 ? slow[i]->from : 0));
      measure_alone(from, static_cast<int>(runner_.max_over_pes(me_ == 0 ? slow[i]->to : 0)));
    }
  }

  /// Collective. Only PE 0 gets the results.
  BenchPairs gather() const {
    BenchPairs pairs;
    barrier();
    std::vector<LinkFigures> row(pes_);
    for (int from = 0; me_ == 0 && from < pes_; ++from) {
      HostName name{};
      get(&name, host_, 1, from);
      pairs.hosts.emplace_back(name.data());
      get(row.data(), row_, row.size(), from);
      for (int to = 0; to < pes_; ++to) {
        const LinkFigures& link = row[to];
        if (to != from)
          pairs.links.push_back({from, to, link.is_direct ? "direct" : "network", link.latency, link.bandwidth});
      }
    }
    barrier();
    return pairs;
  }

  Runner& runner_;
  int me_ = my_pe();
  int pes_ = n_pes();
  Buffers buffers_ = runner_.allocate_buffers(kLinkBytes / kWordBytes);
  HostName* host_ = allocate_array<HostName>(1);
  LinkFigures* row_ = allocate_array<LinkFigures>(pes_);  ///< From this PE to each.
};

}  // namespace

void test_pairs(Runner& runner) { PairsTest(runner).run(); }

}  // namespace railyard::bench
