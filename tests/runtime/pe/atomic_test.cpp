#include <gtest/gtest.h>

#include "runtime/pe/symmetric.hpp"

namespace railyard::on_pe {
namespace {

TEST(Atomics, KernelsAndHostsOfAllPesLoseNoUpdate) {
  constexpr unsigned kFromHost = 10;
  constexpr unsigned kEach = kUpdaters + kFromHost;
  const unsigned pes = n_pes();
  const Symmetric<Counters> counters(std::vector{Counters{.neighbour = 77}});
  const Symmetric<Word> mine(kEach);
  const Symmetric<Word> all(kEach * pes);
  launch_updates(counters, mine);
  for (unsigned i = 0; i < kFromHost; ++i) {
    p(mine + kUpdaters + i, fetch_atomic(&counters->tickets, Atomic::add, 1, 0), my_pe());
    atomic(&counters->mixed, Atomic::add, 1, 0);
  }
  synchronize();
  put(all + kEach * my_pe(), mine.data(), kEach, 0);
  barrier();
  if (my_pe() != 0) return;

  std::vector<Word> tickets = all.values();
  std::ranges::sort(tickets);
  for (Word& ticket : tickets) ++ticket;
  EXPECT_EQ(tickets, counting(kEach * pes));
  const Counters found = counters.value();
  EXPECT_EQ(found.mixed, kEach * pes);
  EXPECT_EQ(found.bits, pes < 64 ? (Word{1} << pes) - 1 : ~Word{0});
  EXPECT_EQ(found.sum, 0.25 * kUpdaters * pes);
  EXPECT_EQ(found.wrapping, 0 - kUpdaters * pes);
  EXPECT_EQ(found.neighbour, 77U);
  EXPECT_EQ(found.halves, 0.5F * kUpdaters * pes);
}

TEST(Atomics, ALockMadeOfThemExcludes) {
  const Symmetric<Counters> counters;
  launch_locked_increments(counters, 4);
  settle();
  EXPECT_EQ(g(&counters->guarded, 0), 4U * n_pes());
}

TEST(Atomics, ThreadsThatPollLetTheirBlockRun) {
  const Symmetric<Word> turn;
  launch_relay(turn, 66);  // the first wavefront waits for the last
  settle();
  EXPECT_EQ(turn.value(), 66U);
}

template <class T>
void check_each_integer_operation() {
  const Symmetric<T> word;
  const int pe = next_pe();
  EXPECT_EQ(fetch_atomic(word.data(), Atomic::set, 0b1100, pe), 0);
  EXPECT_EQ(fetch_atomic(word.data(), Atomic::bit_and, 0b1010, pe), 0b1100);
  EXPECT_EQ(fetch_atomic(word.data(), Atomic::bit_or, 0b1001, pe), 0b1000);
  EXPECT_EQ(fetch_atomic(word.data(), Atomic::bit_xor, 0b0011, pe), 0b1001);
  EXPECT_EQ(fetch_atomic(word.data(), Atomic::add, -15, pe), 10);
  EXPECT_EQ(compare_swap(word.data(), 5, 1, pe), -5);
  EXPECT_EQ(compare_swap(word.data(), -5, 2, pe), -5);
  EXPECT_EQ(atomic_load(word.data(), pe), 2);
}

TEST(Atomics, EachOperationOn32Bits) { check_each_integer_operation<std::int32_t>(); }
TEST(Atomics, EachOperationOn64Bits) { check_each_integer_operation<std::int64_t>(); }

}  // namespace
}  // namespace railyard::on_pe
