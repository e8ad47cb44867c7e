#include <gtest/gtest.h>

#include <railyard/collectives.hpp>
#include <set>
#include <thread>

#include "runtime/pe/order_kernels.hpp"
#include "runtime/pe/symmetric.hpp"
#include "runtime/pe/team_kernels.hpp"

namespace railyard::on_pe {
namespace {

using Values = std::vector<double>;
constexpr double kUntouched = -1;

double source_of(int member, std::size_t index) {
  return static_cast<double>((member * 7 + index) % 11 * 1000 + index);
}

/// For collect, what a member gives; for shares, what it sends to `receiver`.
std::size_t share_of(std::size_t count, int member, int receiver = 0) {
  return (member + 2 * receiver) % 3 * count / 2;
}

/// What one member's destination must hold, worked out alone.
Values expected_of(Exchange exchange, int members, int me, std::size_t count, std::size_t size) {
  Values to(size, kUntouched);
  std::size_t end = 0;
  for (int member = 0; member < members; ++member) {
    const std::size_t given = exchange == Exchange::collect  ? share_of(count, member)
                              : exchange == Exchange::shares ? share_of(count, member, me)
                                                             : count;
    for (std::size_t i = 0; i < given; ++i) {
      const std::size_t theirs = me * count + i;
      switch (exchange) {
        case Exchange::broadcast: to[i] = source_of(members - 1, i); break;
        case Exchange::collect:
        case Exchange::fcollect: to[end++] = source_of(member, i); break;
        case Exchange::all_to_all: to[end++] = source_of(member, theirs); break;
        case Exchange::strided: to[end++ * kStrides.to] = source_of(member, theirs * kStrides.from); break;
        case Exchange::shares: to[(members - 1 - member) * count + i] = source_of(member, theirs); break;
        case Exchange::sum: to[i] = (member != 0 ? to[i] : 0) + source_of(member, i); break;
        case Exchange::scattered_max: to[i] = std::max(to[i], source_of(member, theirs)); break;
      }
    }
  }
  return to;
}

#define BY_HOST(name) name
void call_from_host(const TeamCall& call) { RAILYARD_TEST_EXCHANGE(call, BY_HOST) }

struct DenseStream : OnStream {
  using OnStream::all_to_all;
  void all_to_all(const Team& team, double* to, const double* from, std::size_t count, Strides /*dense*/) const {
    OnStream::all_to_all(team, to, from, count);
  }
};

#define ON_STREAM(name) DenseStream{OnStream(nullptr)}.name
void call_on_stream(const TeamCall& call) { RAILYARD_TEST_EXCHANGE(call, ON_STREAM) }

enum class Caller { host, block, grid, stream };

/// All PEs call it; the team's members then run each collective, with no barrier between.
void check_collectives(const Team& team, Caller caller, std::size_t count) {
  const int me = team.my_pe();
  const int members = std::max(team.n_pes(), 0);
  const std::size_t size = kStrides.to * n_pes() * count + 1;
  Values source(size);
  for (std::size_t i = 0; team && i < size; ++i) source[i] = source_of(me, i);
  std::vector<std::size_t> layout(3 * n_pes());
  for (int member = 0; member < members; ++member) {
    layout[member] = (members - 1 - member) * count;
    layout[members + member] = member * count;
    layout[2 * members + member] = share_of(count, me, member);
  }
  const Symmetric<double> from(source);
  const Symmetric<double> to(size);
  const Symmetric<double> original(source);
  const Symmetric<double> result(size);
  const Symmetric<std::size_t> kernel_layout(layout);
  const std::size_t* const arrays = caller != Caller::host ? kernel_layout.data() : layout.data();
  for (int kind = 0; team && kind <= static_cast<int>(Exchange::scattered_max); ++kind) {
    const auto exchange = static_cast<Exchange>(kind);
    if (caller == Caller::stream && exchange == Exchange::strided) continue;
    to.fill(Values(size, kUntouched));
    const TeamCall call{exchange,
                        team,
                        to,
                        from,
                        exchange == Exchange::collect ? share_of(count, me) : count,
                        members - 1,
                        {arrays, arrays + members, arrays + 2 * members}};
    const bool is_shared = exchange == Exchange::sum && count % 2 == 0 && size <= Staging::kMostShared;
    const Staging staging{original, result, static_cast<unsigned>(size), is_shared};
    switch (caller) {
      case Caller::host: call_from_host(call); break;
      case Caller::block: launch_team_call(call, staging, count < 70 ? 3 : 70); break;
      case Caller::grid: launch_grid_call(call, 3 + me % 2, count < 70 ? 3 : 40); break;
      case Caller::stream: call_on_stream(call); break;
    }
    synchronize();
    EXPECT_TRUE((caller == Caller::block ? result : to).values() == expected_of(exchange, members, me, count, size))
        << "collective " << kind << " of " << count << " on member " << me << " of " << members;
  }
}

void check_on_each_kind_of_team(Caller caller) {
  for (const std::size_t count : {0, 1, 601}) check_collectives(world(), caller, count);
  check_collectives(shared_team(), caller, 70);
  const Team backwards = split(world(), n_pes() - 1, -1, std::max(n_pes() - 1, 1));
  check_collectives(backwards, caller, 5);
  destroy(backwards);
}

TEST(Collectives, FromTheHost) { check_on_each_kind_of_team(Caller::host); }
TEST(Collectives, FromABlock) { check_on_each_kind_of_team(Caller::block); }
TEST(Collectives, FromAGrid) { check_on_each_kind_of_team(Caller::grid); }
TEST(Collectives, OnAStream) { check_collectives(world(), Caller::stream, 33); }

/// One collective of bytes at odd addresses. `run` takes the destination and the source.
void check_bytes(std::size_t to_bytes, std::size_t from_bytes, auto run, auto expected_at) {
  const Symmetric<unsigned char> from(pattern(from_bytes + 1, my_pe()));
  const Symmetric<unsigned char> to(to_bytes + 4);
  run(to + 3, from + 1);
  synchronize();
  std::vector<unsigned char> expected(to_bytes + 4);
  for (std::size_t i = 0; i < to_bytes; ++i) {
    const auto [pe, index] = expected_at(i);
    expected[3 + i] = (1 + index + pe * 17) % 251 + 1;
  }
  EXPECT_TRUE(to.values() == expected) << to_bytes << " bytes from " << from_bytes;
}

void check_moves(std::size_t bytes, bool on_stream) {
  using Source = std::pair<std::size_t, std::size_t>;
  const OnStream stream(nullptr);
  const std::size_t all = bytes * n_pes();
  const int root = static_cast<int>(bytes % n_pes());
  check_bytes(
      bytes, bytes,
      [&](auto* to, auto* from) {
        on_stream ? stream.broadcast(world(), to, from, bytes, root) : broadcast(world(), to, from, bytes, root);
      },
      [&](std::size_t i) { return Source(root, i); });
  check_bytes(
      all, bytes,
      [&](auto* to, auto* from) {
        on_stream ? stream.fcollect(world(), to, from, bytes) : fcollect(world(), to, from, bytes);
      },
      [&](std::size_t i) { return Source(i / bytes, i % bytes); });
  check_bytes(
      all, all,
      [&](auto* to, auto* from) {
        on_stream ? stream.all_to_all(world(), to, from, bytes) : all_to_all(world(), to, from, bytes);
      },
      [&](std::size_t i) { return Source(i / bytes, my_pe() * bytes + i % bytes); });
}

TEST(Collectives, OnEachSideOfTheLimitOfOneStep) {
  const std::size_t limit = detail::kEagerBytes / 8 / n_pes() * 8;
  for (const std::size_t bytes : {std::size_t{5}, limit, limit + 1}) check_moves(bytes, true);
}

TEST(Collectives, LargeOnesInTwoLevels) {
  constexpr std::size_t kCount = 140'001;  // two pieces, and a rest
  std::vector<float> source(kCount * n_pes());
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = static_cast<float>(i % 1021 + my_pe());
  std::vector<float> expected(kCount + 1);
  for (std::size_t i = 0; i < kCount; ++i) {
    expected[i] =
        static_cast<float>((my_pe() * kCount + i) % 1021 * n_pes()) + static_cast<float>(n_pes() * (n_pes() - 1)) / 2;
  }
  const Symmetric<float> from(source);
  for (const bool on_stream : {false, true}) {
    check_moves(66'003, on_stream);
    const Symmetric<float> to(kCount + 1);
    on_stream ? OnStream(nullptr).reduce_scatter(world(), to.data(), from.data(), kCount, Sum())
              : reduce_scatter(world(), to.data(), from.data(), kCount, Sum());
    synchronize();
    EXPECT_TRUE(to.values() == expected) << (on_stream ? "on a stream" : "by the host");
  }
}

// With 3 PEs on two machines one is alone, and no sync of its group waits for its blocks' copies.
TEST(Collectives, AGridSendsItsBlockOnlyOnceAllOfItIsInPlace) {
  constexpr std::size_t kCount = 4200;  // enough for two levels
  const Symmetric<double> from(kCount);
  const Symmetric<double> to(kCount * n_pes());
  for (int turn = 1; turn <= 4; ++turn) {
    from.fill(Values(kCount, turn));
    launch_grid_call({Exchange::fcollect, world(), to, from, kCount}, 3, 40);
    synchronize();
    EXPECT_TRUE(to.values() == Values(kCount * n_pes(), turn)) << turn;
  }
}

// That is past the turn in which the eager buffers are cleared.
TEST(Collectives, ManySmallOnesOnAStreamNeedNoSyncBetween) {
  const Team team = split(shared_team(), 0, 1, shared_team().n_pes());
  const Symmetric<int> data(std::vector<int>(3, team.my_pe()));
  for (int turn = 0; turn < 35; ++turn) {
    OnStream(nullptr).reduce(team, data.data(), data.data(), 1 + turn % 2, Max());
    OnStream(nullptr).broadcast(team, data + 2, data + 2, 1, (turn + 1) % team.n_pes());
  }
  synchronize();
  EXPECT_EQ(data.values(), (std::vector{team.n_pes() - 1, team.n_pes() - 1, 1 % team.n_pes()}));
  destroy(team);
}

TEST(Collectives, SmallOnesInARowKeepTheirDataApart) {
  constexpr std::size_t kLongest = 70;  // past what rides with a sync's flags
  const Symmetric<double> data(kLongest);
  for (std::size_t count = 1; count <= kLongest; ++count) {
    const int root = static_cast<int>(count % n_pes());
    Values values(kLongest, source_of(my_pe(), count));
    put(data.data(), values.data(), kLongest, my_pe());
    broadcast(world(), data.data(), data.data(), count, root);
    reduce(world(), data.data(), data.data(), count, Sum());
    std::fill_n(values.begin(), count, n_pes() * source_of(root, count));
    EXPECT_EQ(data.values(), values) << count;
  }
}

TEST(Collectives, MiddlingOnesInARowKeepTheirDataApart) {
  const std::size_t count =
      (250 << 10) / sizeof(double) / n_pes();  // one step over the network, by RDMA if PEs are few
  const Symmetric<double> data(count);
  for (int turn = 0; turn < 6; ++turn) {
    data.fill(Values(count, turn + my_pe()));
    reduce(world(), data.data(), data.data(), count, Sum());
    EXPECT_TRUE(data.values() == Values(count, n_pes() * (turn + (n_pes() - 1) / 2.0))) << turn;
  }
}

TEST(Collectives, FromAWaveAndAThread) {
  const Symmetric<double> from(Values(300, my_pe() + 1));
  const Symmetric<double> to(300);
  launch_small_groups(world(), to, from, 300);
  settle();
  const double sum = n_pes() * (n_pes() + 1) / 2.0;
  EXPECT_EQ(to.values(), Values(300, sum));
  EXPECT_EQ(from.value(), sum);
}

void check_bits_of_sum(std::size_t count) {
  std::vector<float> mine(count);
  for (std::size_t i = 0; i < count; ++i) mine[i] = 1.0F / static_cast<float>(3 + i % 97 + 31 * my_pe());
  const Symmetric<float> values(mine);
  reduce(world(), values.data(), values.data(), count, Sum());
  barrier();
  std::vector<float> theirs(count);
  get(theirs.data(), values.data(), count, next_pe());
  EXPECT_TRUE(theirs == values.values());
  double last = 0;
  for (int pe = 0; pe < n_pes(); ++pe) last += 1.0 / (3 + (count - 1) % 97 + 31 * pe);
  EXPECT_NEAR(theirs.back(), last, 1e-6);
}

TEST(Collectives, ASumInPlaceHasTheSameBitsOnEveryPe) {
  for (const std::size_t count : {50, 40000}) check_bits_of_sum(count);
}

TEST(Teams, RowsAndColumnsMeetAtTheSameTime) {
  const auto [row, column] = split_2d(world(), 2);
  EXPECT_EQ(row.my_pe(), my_pe() % 2);
  EXPECT_EQ(column.my_pe(), n_pes() > 1 ? my_pe() / 2 : 0);
  EXPECT_EQ(row.translate(row.my_pe(), column), column.my_pe());
  EXPECT_EQ(row.n_pes(), my_pe() / 2 * 2 + 1 < n_pes() ? 2 : 1);
  EXPECT_EQ(column.member(my_pe() ^ 1), -1);
  const Symmetric<int> sums(2);
  const auto add_up = [&](const Team& team, int* sum) {
    for (int round = 0; round < 5; ++round) {
      const Team copy = split(team, 0, 1, team.n_pes());
      p(sum, 1, my_pe());
      reduce(copy, sum, sum, 1, Sum());
      destroy(copy);
    }
  };
  {
    const std::jthread other(add_up, row, sums.data());
    add_up(column, sums + 1);
  }
  EXPECT_EQ(sums.values(), (std::vector{row.n_pes(), column.n_pes()}));
  destroy(row);
  destroy(column);
}

TEST(Teams, TheSharedOneHoldsPesThatAreMapped) {
  const Symmetric<Word> word;
  const Team team = shared_team();
  EXPECT_EQ(team.world_pe(team.my_pe()), my_pe());
  for (int pe = 0; pe < n_pes(); ++pe) EXPECT_EQ(team.member(pe) >= 0, ptr(word.data(), pe) != nullptr) << pe;
}

TEST(Strided, FromAKernelAndTheHost) {
  const Symmetric<Word> from(counting(20));
  const Symmetric<Word> to(30);
  const Symmetric<Word> back(10);
  const std::vector<Word> odd = {1, 3, 5, 7, 9, 11, 13, 15, 17, 19};
  launch_strided(to, from, back, 10);
  synchronize();
  EXPECT_EQ(back.values(), odd);
  put(to + 1, odd.data(), Strides{3, 1}, 10, next_pe());
  barrier();
  std::vector<Word> fetched(10);
  get(fetched.data(), to + 1, Strides{1, 3}, 10, next_pe());
  EXPECT_EQ(fetched, odd);
  EXPECT_EQ(std::ranges::count(to.values(), 0), 10);
}

TEST(Locks, ExcludeKernelsAndHostsAsTheirTicketsWrap) {
  const Symmetric<Word> word(std::vector<Word>{0xfffffffd'fffffffd});
  const Symmetric<Word> guarded;
  const int last = n_pes() - 1;
  launch_under_lock(word, guarded, 3);
  for (int i = 0; i < 3; ++i) {
    lock(word);
    EXPECT_FALSE(try_lock(word));
    p(guarded.data(), g(guarded.data(), last) + 1, last);
    unlock(word);
  }
  settle();
  EXPECT_EQ(g(guarded.data(), last), 6U * n_pes());
}

TEST(Locks, ExcludeTheLanesOfAWavefrontThatTakeTurns) {
  const Symmetric<Word> word;
  const Symmetric<Word> guarded;
  launch_locking_lanes(word, guarded, 3, true);
  settle();
  EXPECT_EQ(g(guarded.data(), 0), 3U * n_pes());
}

TEST(Watches, FindTheWordsThatHold) {
  const Symmetric<int> words(std::vector{0, 0, 0, -9});
  const Symmetric<std::size_t> results(7);
  launch_watches(words, 4, results);
  p(words + 2, 5, next_pe());
  EXPECT_EQ(wait_any<int>({words, 4, Compare::gt, 0}), 2U);
  synchronize();
  EXPECT_EQ(results.values(), (std::vector<std::size_t>{0, 2, 1, 2, 0, 0, 0}));

  const std::array references = {0, 1, 5, -9};
  const std::array ignored = {0, 1, 0, 0};
  std::array<std::size_t, 4> indices{};
  EXPECT_FALSE(test_all<int>({words, 4, Compare::eq, 0, references.data()}));
  wait_all<int>({words, 4, Compare::eq, 0, references.data(), ignored.data()});
  EXPECT_EQ(test_some<int>({words, 4, Compare::le, 0, nullptr, ignored.data()}, indices.data()), 2U);
  EXPECT_EQ(indices[1], 3U);
  EXPECT_EQ(test_any<int>({words, 4, Compare::gt, 5}), SIZE_MAX);
  EXPECT_EQ(wait_any<int>({nullptr, 0, Compare::eq}), SIZE_MAX);
  std::set<std::size_t> found;
  for (int turn = 0; turn < 16; ++turn) {
    found.insert(test_any<int>({words, 2, Compare::eq, 0}));
    test_any<int>({words, 1, Compare::eq, 0});
  }
  EXPECT_EQ(found.size(), 2U) << "one word is starved";
}

}  // namespace
}  // namespace railyard::on_pe
