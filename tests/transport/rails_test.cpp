// Order across rails, and failover, at moments and in orders that Soft-RoCE would seldom or never bring about.

#include <gmock/gmock.h>

#include <railyard/detail/protocol.hpp>

#include "base/log.hpp"
#include "transport/simulated_rails.hpp"

namespace railyard::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

using Word = std::uint64_t;

// Places in the heaps, clear of the header that probes write to.
constexpr Word kCounter = round_up(sizeof(detail::HeapHeader), 4096);
constexpr Word kFlags = kCounter + 4096;
constexpr Word kReadable = kFlags + 4096;
constexpr std::size_t kBlockBytes = 160 << 10;
constexpr Word kBlocks = kReadable + kBlockBytes;
constexpr int kRounds = 6;
constexpr auto kConsumed = std::byte{0xee};

/// PE 0 sends blocks, each followed by its flag in one of several paths. PE 1 checks a block the moment that its flag
/// is set and then overwrites it, so that a late or repeated write shows.
class Traffic {
 public:
  explicit Traffic(const SimulatedRails::Shape& shape) : rails(shape), random_(shape.seed) {
    std::ranges::fill(std::span(far(kReadable), kBlockBytes), std::byte{0x5a});
    rails.watch = [this] { consume(); };
  }

  /// `between` runs between any two operations.
  void run(const std::function<void()>& between) {
    Dispatcher& sender = rails.pe(0).dispatcher;
    std::array<Word, kRounds> fetched{};
    std::vector<std::vector<std::byte>> got(kRounds);
    const auto pause = [&] {
      sender.submit();
      for (auto polls = random_() % 40; polls > 0; --polls) sender.progress();
      between();
    };
    for (int round = 0; round < kRounds; ++round) {
      send_block(round);
      pause();
      send_flag(round);
      pause();
      sender.atomic(1, kCounter, {WordOp::add, 8, 1, 0}, &fetched.at(round));
      got[round].resize(some_size());
      sender.get(1, kReadable, Local::at(got[round].data()), got[round].size());
      pause();
    }
    rails.pe(0).quiet();

    EXPECT_EQ(consumed_, (1U << kRounds) - 1);
    EXPECT_EQ(word(kCounter), kRounds);
    EXPECT_THAT(fetched, testing::UnorderedElementsAre(0, 1, 2, 3, 4, 5));
    for (int round = 0; round < kRounds; ++round) {
      EXPECT_EQ(word(kFlags + 8 * round), 0U) << "a flag came twice in round " << round;
      EXPECT_TRUE(is_all(block(round), kConsumed)) << "a block came twice in round " << round;
      EXPECT_TRUE(is_all(got[round], std::byte{0x5a})) << round;
    }
  }

  SimulatedRails rails;

 private:
  static bool is_all(std::span<const std::byte> bytes, std::byte value) {
    return bytes[0] == value && std::memcmp(bytes.data(), &bytes[1], bytes.size() - 1) == 0;
  }

  std::size_t some_size() { return std::array<std::size_t, 4>{40, 3000, 20'000, kBlockBytes}.at(random_() % 4); }
  std::byte* far(Word offset) { return rails.pe(1).at(Local::in_heap(offset)); }
  Word& word(Word offset) { return *reinterpret_cast<Word*>(far(offset)); }
  std::span<std::byte> block(int round) { return {far(kBlocks + round * kBlockBytes), sizes_.at(round)}; }

  void send_block(int round) {
    const Word place = kBlocks + round * kBlockBytes;
    sizes_.at(round) = some_size();
    std::vector<std::byte> outside(kBlockBytes);
    if (random_() % 2 == 0) {
      rails.pe(0).put_blocking(place, Local::at(outside.data()), sizes_.at(round));
      rails.pe(0).dispatcher.fence();
    }
    const Local from = random_() % 2 == 0 ? Local::in_heap(place) : Local::at(outside.data());
    std::memset(rails.pe(0).at(from), round + 1, kBlockBytes);
    if (!from.is_heap()) return rails.pe(0).put_blocking(place, from, sizes_.at(round));
    rails.pe(0).dispatcher.put(1, place, from, sizes_.at(round));
  }

  void send_flag(int round) {
    Dispatcher& sender = rails.pe(0).dispatcher;
    const Word flag = kFlags + 8 * round;
    const Word one = 1;
    const auto kind = random_() % 6;
    if (kind < 2) return sender.signal(1, flag, kind == 0 ? WordOp::set : WordOp::add, 1);
    if (kind == 5) {
      rails.pe(0).quiet();
    } else {
      sender.fence();
    }
    if (kind == 2 || kind == 5) return sender.put_value(1, flag, &one, sizeof one);
    sender.atomic(1, flag, {kind == 3 ? WordOp::add : WordOp::set, 8, 1, 0}, nullptr);
  }

  void consume() {
    for (int round = 0; round < kRounds; ++round) {
      if (word(kFlags + 8 * round) == 0 || (consumed_ >> round & 1) != 0) continue;
      EXPECT_TRUE(is_all(block(round), static_cast<std::byte>(round + 1))) << "the flag came first in round " << round;
      std::ranges::fill(block(round), kConsumed);
      word(kFlags + 8 * round) = 0;
      consumed_ |= 1U << round;
    }
  }

  std::mt19937 random_;
  std::array<std::size_t, kRounds> sizes_{};
  unsigned consumed_ = 0;
};

class SimulatedJob : public testing::Test {
 protected:
  SimulatedJob() { set_log_level(LogLevel::error); }
  ~SimulatedJob() override { set_log_level(LogLevel::warning); }

  /// Cuts that many rails, each at a moment that the seed picks.
  static void run_with_cuts(const SimulatedRails::Shape& shape, unsigned cuts) {
    Traffic traffic(shape);
    std::mt19937 random(~shape.seed);
    std::multimap<unsigned, int> moments;
    const unsigned first = random() % shape.gbps.size();
    for (unsigned cut = 0; cut < cuts; ++cut) {
      moments.emplace(cut > 0 && random() % 2 == 0 ? moments.begin()->first : random() % (3 * kRounds),
                      (first + cut) % (shape.gbps.size() + shape.spares));
    }
    unsigned now = 0;
    traffic.run([&] {
      for (const auto& [moment, rail] : moments) {
        if (moment == now) traffic.rails.cut(rail, random() % 2 == 0);
      }
      ++now;
    });
  }
};

TEST_F(SimulatedJob, FlagsFollowTheirDataOverAnyRails) {
  for (unsigned seed = 0; seed < 120 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    run_with_cuts({std::vector<double>(1 + seed % 3, 100), 0, seed % 4 == 0, seed}, 0);
  }
}

TEST_F(SimulatedJob, FlagsFollowTheirDataIntoAGpuThatReordersWrites) {
  for (unsigned seed = 0; seed < 90 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const bool failover = seed % 4 == 0;
    run_with_cuts({std::vector<double>(1 + seed % 3, 100), 1, failover, seed, true, true}, failover ? 1 : 0);
  }
}

TEST_F(SimulatedJob, FlagsFollowTheirDataUnderAdaptiveRouting) {
  for (unsigned seed = 0; seed < 90 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const bool failover = seed % 8 == 0;
    run_with_cuts({.gbps = std::vector<double>(1 + seed % 3, 100),
                   .spares = 1,
                   .failover = failover,
                   .seed = seed,
                   .routes_adaptively = true},
                  failover ? 1 : 0);
  }
}

TEST_F(SimulatedJob, ABurstOfSignalsKeepsItsOrderWithoutAFlushForEach) {
  constexpr Word kSignals = 200;
  SimulatedRails rails({.gbps = {100}, .routes_adaptively = true});
  const auto& flag = *reinterpret_cast<const Word*>(rails.pe(1).at(Local::in_heap(kFlags)));
  Word last = 0;
  rails.watch = [&] { EXPECT_LE(std::exchange(last, flag), flag); };
  const std::uint64_t read_before = rails.bytes_read_on(0);
  for (Word value = 1; value <= kSignals; ++value) rails.pe(0).dispatcher.signal(1, kFlags, WordOp::set, value);
  rails.pe(0).quiet();
  EXPECT_EQ(flag, kSignals);
  EXPECT_LE((rails.bytes_read_on(0) - read_before) / sizeof(Word), 4U);
}

TEST_F(SimulatedJob, ALargePutIsRelaxedUnlessItCouldPassAFence) {
  SimulatedRails rails({.gbps = {100}});
  Dispatcher& sender = rails.pe(0).dispatcher;
  sender.put(1, kBlocks, Local::in_heap(kBlocks), 64 << 10);
  sender.put(1, kReadable, Local::in_heap(kBlocks), 512);
  sender.fence();
  sender.put(1, kBlocks, Local::in_heap(kBlocks), 64 << 10);
  rails.pe(0).quiet();
  EXPECT_EQ(rails.relaxed_writes(), 1U);
}

TEST_F(SimulatedJob, ARailThatComesBackInMidStreamIsTheMainOneAgain) {
  for (unsigned seed = 0; seed < 4 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Traffic traffic({.gbps = std::vector<double>(1 + seed % 2, 100), .spares = 1, .failover = true, .seed = seed});
    Dispatcher& sender = traffic.rails.pe(0).dispatcher;
    Endpoint& endpoint = sender.connections().endpoint(1);
    const Connection& first = endpoint.wireup().connections().front();
    unsigned now = 0;
    traffic.run([&] {
      if (++now == 1) traffic.rails.cut(0, seed / 2 == 0);
      if (now != 6 + seed) return;
      while (!first.has_failed()) sender.progress();
      traffic.rails.mend(0);
      while (first.state() != Connection::State::up) sender.progress();
    });
    while (!endpoint.is_open() || &endpoint.main() != &first) sender.progress();
    EXPECT_EQ(endpoint.failovers(), 1U);
  }
}

TEST_F(SimulatedJob, StripesFollowTheRailsSpeeds) {
  SimulatedRails rails({.gbps = {400, 200, 100, 100}});
  for (int round = 0; round < 8; ++round) rails.pe(0).dispatcher.put(1, kReadable, Local::in_heap(kReadable), 1 << 20);
  rails.pe(0).await_checkpoint();
  for (const auto& [rail, share] : std::map<int, double>{{0, 4}, {1, 2}, {2, 1}, {3, 1}}) {
    EXPECT_NEAR(rails.bytes_sent_on(rail) / double{1 << 20}, share, share / 20);
  }
}

TEST_F(SimulatedJob, WithFailoverNothingIsLostOrAppliedTwice) {
  for (unsigned seed = 0; seed < 90 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    run_with_cuts({std::vector<double>(1 + seed % 3, 100), 2, true, seed}, 1 + seed % 2);
  }
}

TEST_F(SimulatedJob, ByDefaultAJobGoesOnRightOrSaysWhyItCannot) {
  int stopped = 0;
  constexpr int kSeeds = 60;
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    try {
      run_with_cuts({{100, 100}, 1, false, seed}, 1);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), AllOf(HasSubstr("retries exceeded"), HasSubstr("RAILYARD_FAILOVER=1")));
      ++stopped;
    }
  }
  EXPECT_THAT(stopped, AllOf(testing::Gt(0), testing::Lt(kSeeds * 3 / 4)));
}

TEST_F(SimulatedJob, WithNoRailLeftThePeerIsNamed) {
  SimulatedRails rails({{100, 100}, 1, true});
  for (const int rail : {0, 1, 2}) rails.cut(rail, false);
  const auto put = [&] {
    rails.pe(0).dispatcher.put(1, kBlocks, Local::in_heap(kBlocks), kBlockBytes);
    rails.pe(0).await_checkpoint();
  };
  EXPECT_THAT(put, ThrowsMessage<Error>(AllOf(HasSubstr("no route to PE"), HasSubstr("retries exceeded"))));
}

}  // namespace
}  // namespace railyard::test
