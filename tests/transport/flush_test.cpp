// The sender's flush towards a GPU that may show a NIC's writes out of order.

#include <gmock/gmock.h>

#include "transport/simulated_rails.hpp"

namespace railyard::test {
namespace {

using Word = std::uint64_t;

constexpr Word kOther = 1 << 20;
constexpr Word kData = kOther + 4096;
constexpr Word kFlag = kData + 4096;
constexpr Word kOne = 1;

void put_word(Dispatcher& sender, Word place) { sender.put_value(1, place, &kOne, sizeof kOne); }

/// A way to send a word of data and then its flag.
struct Pattern {
  const char* name;
  void (*send)(Dispatcher&);
  unsigned flushes = 1;
};

constexpr std::array kPatterns{
    Pattern{"SetSignal",
            [](Dispatcher& sender) {
              put_word(sender, kData);
              sender.signal(1, kFlag, WordOp::set, 1);
            }},
    Pattern{"AddSignalBehindManyPuts",
            [](Dispatcher& sender) {
              for (Word word = 0; word < 8; ++word) put_word(sender, kData + word * sizeof word);
              sender.signal(1, kFlag, WordOp::add, 1);
            }},
    Pattern{"PutsBehindAFence",
            [](Dispatcher& sender) {
              put_word(sender, kData);
              sender.fence();
              put_word(sender, kFlag);
              put_word(sender, kOther);
            }},
    Pattern{"MessageBehindAFence",
            [](Dispatcher& sender) {
              put_word(sender, kData);
              sender.fence();
              sender.atomic(1, kFlag, {WordOp::set, sizeof(Word), 1, 0}, nullptr);
            }},
    Pattern{"Notify",
            [](Dispatcher& sender) {
              put_word(sender, kData);
              sender.notify(1, kFlag, 1);
            }},
    Pattern{"SignalBehindDataThatAFenceHolds",
            [](Dispatcher& sender) {
              put_word(sender, kOther);
              sender.fence();
              put_word(sender, kData);
              sender.signal(1, kFlag, WordOp::set, 1);
            },
            2},
    Pattern{"SignalBehindASignalAndAFence",
            [](Dispatcher& sender) {
              put_word(sender, kOther);
              sender.signal(1, kData, WordOp::set, 1);
              sender.fence();
              sender.signal(1, kFlag, WordOp::set, 1);
            },
            2},
};

class SendersFlush : public testing::TestWithParam<Pattern> {
 protected:
  struct Result {
    bool flag_came_first = false;
    std::uint64_t reads = 0;
  };

  static Result run(unsigned seed, bool reorders, bool flushes) {
    SimulatedRails rails({.gbps = {100}, .seed = seed, .reorders = reorders, .flushes = flushes});
    const auto word = [&](Word place) { return *reinterpret_cast<Word*>(rails.pe(1).at(Local::in_heap(place))); };
    Result result;
    rails.watch = [&] { result.flag_came_first |= word(kFlag) != 0 && word(kData) == 0; };
    const std::uint64_t read_before = rails.bytes_read_on(0);
    Dispatcher& sender = rails.pe(0).dispatcher;
    GetParam().send(sender);
    for (sender.submit(); word(kFlag) == 0;) sender.progress();
    result.reads = (rails.bytes_read_on(0) - read_before) / sizeof(Word);
    return result;
  }

  static constexpr unsigned kSeeds = 20;
};

INSTANTIATE_TEST_SUITE_P(All, SendersFlush, testing::ValuesIn(kPatterns),
                         [](const auto& test) { return test.param.name; });

TEST_P(SendersFlush, KeepsTheFlagBehindItsDataWithOneReadForEachSignalOrFence) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const Result result = run(seed, true, true);
    ASSERT_FALSE(result.flag_came_first) << seed;
    ASSERT_EQ(result.reads, GetParam().flushes) << seed;
  }
}

TEST_P(SendersFlush, IsWhatSuchAGpuNeeds) {
  bool flag_came_first = false;
  for (unsigned seed = 0; seed < kSeeds && !flag_came_first; ++seed) {
    flag_came_first = run(seed, true, false).flag_came_first;
  }
  EXPECT_TRUE(flag_came_first);
}

TEST_P(SendersFlush, CostsOtherTargetsNoRead) {
  const Result result = run(0, false, false);
  EXPECT_FALSE(result.flag_came_first);
  EXPECT_EQ(result.reads, 0U);
}

// The kernel's next store to that heap takes no queue, so nothing else could keep it behind the update.
TEST(MappedPeer, HasEachUpdateInMemoryAtItsCheckpoint) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SimulatedRails rails({.gbps = {100}, .seed = seed, .reorders = true, .flushes = true, .maps_peer = true});
    Dispatcher& sender = rails.pe(0).dispatcher;
    const WordUpdate add{WordOp::add, sizeof(Word), 1, 0};
    sender.atomic(1, kFlag, add, nullptr);
    sender.fence();
    sender.atomic(1, kFlag, add, nullptr);
    sender.signal(1, kFlag, WordOp::add, 1);
    rails.pe(0).await_checkpoint();
    ASSERT_EQ(*reinterpret_cast<Word*>(rails.pe(1).at(Local::in_heap(kFlag))), 3U) << seed;
  }
}

}  // namespace
}  // namespace railyard::test
