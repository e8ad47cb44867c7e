// Every link of the job. Disjoint pairs are measured at the same time, so the test's length grows only with the number
// of PEs. As they may slow each other down, a link that looks slow is measured again by itself.

#include <unistd.h>

#include <algorithm>
#include <railyard/host.hpp>

#include "tests.hpp"
#include "tools/report/bench/links.hpp"
#include "tournament.hpp"

namespace railyard::bench {
namespace {

/// A job no larger measures one pair at a time from the start.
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
  explicit PairsTest(Session& session) : session_(session) {}

  void run() {
    HostName name{};
    gethostname(name.data(), name.size() - 1);
    put(host_, &name, 1, me_);
    put(row_, std::vector<LinkFigures>(pes_).data(), pes_, me_);

    const int rounds = tournament_rounds(pes_);
    for (int round = 0; round < rounds; ++round) {
      session_.progress().show(round, rounds, "all pairs");
      const int opponent = opponent_in(round, me_, pes_);
      if (pes_ > kFewPes) measure_with(opponent);
      for (int first = 0; pes_ <= kFewPes && first < pes_; ++first) {
        if (opponent_in(round, first, pes_) > first) measure_alone(first, opponent_in(round, first, pes_));
      }
    }
    retest_slow_links();
    session_.report().pairs.push_back(gather());
  }

 private:
  template <class T>
  T* allocate_array(std::size_t count) {
    return reinterpret_cast<T*>(session_.allocate_words(count * sizeof(T) / kWordBytes));
  }

  void measure_alone(int one, int other) { measure_with(me_ == one ? other : me_ == other ? one : me_); }

  /// Both directions. A PE that names itself rests.
  void measure_with(int peer) {
    // Fixed numbers, since pairs that differ in speed share the rounds.
    const bool is_near = Session::is_near(peer);
    const Word rallies = (is_near ? 1024 : 64) * session_.effort(1, 4);
    const Word puts = (is_near ? 16 : 4) * session_.effort(1, 4);
    LinkFigures link;
    get(&link, row_ + peer, 1, me_);
    link.is_direct = ptr(row_, peer) != nullptr;
    for (int turn = 0; turn < 2 * session_.effort(3, 5); ++turn) {
      const bool leads = turn % 2 == 0 ? me_ < peer : me_ > peer;
      const auto seconds_for_each = [&](Operation operation, std::size_t bytes, Word repeats) {
        const Work work{operation, bytes / kWordBytes, repeats, buffers_, peer, leads, !leads && peer != me_};
        return session_.play(fmt::format("the test of the link to PE {}", peer), round_of(work, run_in_kernel)) /
               static_cast<double>(repeats);
      };
      const double rally = seconds_for_each(Operation::ping_pong, kWordBytes, rallies);
      const double block = seconds_for_each(Operation::put, kLinkBytes, puts);
      if (!leads) continue;
      link.latency = std::min(link.latency, figure_of({.measure = "latency"}, rally / 2));
      link.bandwidth = std::max(link.bandwidth, figure_of({.measure = "bandwidth", .bytes = kLinkBytes}, block));
    }
    put(row_ + peer, &link, 1, me_);
  }

  void retest_slow_links() {
    const BenchPairs pairs = gather();
    const std::vector<const BenchLink*> slow = LinkJudge(pairs).slow_links();
    const auto count =
        std::min(static_cast<int>(session_.greatest(static_cast<double>(slow.size()))), kRetestsForEachPe * pes_);
    for (int i = 0; i < count; ++i) {
      session_.progress().show(i, count, "slow links again");
      const auto from = static_cast<int>(session_.greatest(me_ == 0 ? slow[i]->from : 0));
      measure_alone(from, static_cast<int>(session_.greatest(me_ == 0 ? slow[i]->to : 0)));
    }
  }

  /// Empty but on PE 0.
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

  Session& session_;
  int me_ = my_pe();
  int pes_ = n_pes();
  Buffers buffers_ = session_.allocate_buffers(kLinkBytes / kWordBytes);
  HostName* host_ = allocate_array<HostName>(1);
  LinkFigures* row_ = allocate_array<LinkFigures>(pes_);  ///< From this PE to each.
};

}  // namespace

void test_pairs(Session& session) { PairsTest(session).run(); }

}  // namespace railyard::bench
