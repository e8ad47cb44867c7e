#include <gtest/gtest.h>

#include "runtime/pe/order_kernels.hpp"
#include "runtime/pe/symmetric.hpp"

namespace railyard::on_pe {
namespace {

constexpr Word kRounds = 12;

void check_kernel_pipeline(Announce how) {
  for (const std::size_t count : {1, 5000}) {
    const Symmetric<Word> source(count);
    const Symmetric<Word> data(count);
    const Symmetric<Word> flags(2);
    const Symmetric<Word> errors;
    launch_pipeline(source, data, count, flags, how, kRounds, errors);
    settle();
    EXPECT_EQ(errors.value(), 0U) << count << " words";
    EXPECT_EQ(flags.value(), kRounds);
  }
}

TEST(KernelOrder, SignalSetFollowsItsData) { check_kernel_pipeline(Announce::signal_set); }
TEST(KernelOrder, SignalAddFollowsItsData) { check_kernel_pipeline(Announce::signal_add); }
TEST(KernelOrder, FenceHoldsAPutBack) { check_kernel_pipeline(Announce::fence_put); }
TEST(KernelOrder, FenceHoldsAnAddBack) { check_kernel_pipeline(Announce::fence_add); }
TEST(KernelOrder, FenceHoldsASwapBack) { check_kernel_pipeline(Announce::fence_swap); }

template <class Launch>
Word errors_in_rounds(Launch launch_kernel) {
  const Symmetric<Rounds> memory;
  launch_kernel(memory.data());
  settle();
  EXPECT_EQ(memory.value().checked, kRounds);
  return memory.value().errors;
}

TEST(KernelOrder, ABlocksCallCoversAllItsThreads) {
  for (const Send how : {Send::fence, Send::quiet, Send::signal, Send::strided}) {
    EXPECT_EQ(errors_in_rounds([=](Rounds* memory) { launch_sends(memory, how, kRounds); }), 0U)
        << static_cast<int>(how);
  }
}

TEST(KernelOrder, PlainLoadsAreFreshAfterAWaitALockOrAQuiet) {
  const Symmetric<Word> locks(n_pes());
  for (const Admit how :
       {Admit::wait_until, Admit::test, Admit::wait_any, Admit::lock, Admit::try_lock, Admit::quiet}) {
    EXPECT_EQ(errors_in_rounds([&](Rounds* memory) { launch_admissions(memory, locks, how, kRounds); }), 0U)
        << static_cast<int>(how);
  }
}

TEST(KernelOrder, ABlocksGetSeesWhatAnyOfItsThreadsWaitedFor) {
  for (const Fetch how : {Fetch::get, Fetch::get_nbi, Fetch::strided, Fetch::into_shared, Fetch::after_sync}) {
    EXPECT_EQ(errors_in_rounds([=](Rounds* memory) { launch_fetches(memory, how, kRounds); }), 0U)
        << static_cast<int>(how);
  }
}

TEST(KernelOrder, ABounceSlotThatComesRoundAgainHoldsTheNewData) {
  constexpr std::size_t kCount = detail::kBounceSlots + 20;
  const Symmetric<Word> words(counting(kCount));
  const Symmetric<Word> errors;
  launch_many_gets(words, kCount, errors);
  settle();
  EXPECT_EQ(errors.value(), 0U);
}

TEST(KernelOrder, APutsWordsArriveWhole) {
  const Symmetric<Word> words(5);
  const Symmetric<std::uint32_t> halves(5);
  const Symmetric<Word> errors;
  launch_whole_words(words, halves, errors);
  settle();
  EXPECT_EQ(errors.value(), 0U);
}

TEST(KernelOrder, BlocksMayTakeTurnsAtABarrier) {
  const Symmetric<Word> turn;
  launch_alternating_barriers(turn, 2 * kRounds);
  settle();
  EXPECT_EQ(turn.value(), 2 * kRounds);
}

TEST(KernelOrder, FenceKeepsAPutBehindAnAtomic) {
  const Symmetric<Word> words(40);
  launch_atomic_then_put(words, 40);
  settle();
  EXPECT_EQ(words.values(), counting(40));
}

TEST(KernelOrder, BarrierCompletesEveryPesPuts) {
  const Symmetric<Word> slots(n_pes());
  const Symmetric<Word> errors;
  launch_barriers(slots, kRounds, errors);
  settle();
  EXPECT_EQ(errors.value(), 0U);
  EXPECT_EQ(slots.values(), std::vector<Word>(n_pes(), kRounds));
}

TEST(HostOrder, QuietCompletesWhatAKernelLeftBehind) {
  constexpr std::size_t kCount = 3000;
  const Symmetric<Word> words(kCount);
  launch_unfinished_puts(words, kCount);
  synchronize();
  quiet();
  std::vector<Word> found(kCount);
  get(found.data(), words.data(), kCount, next_pe());
  EXPECT_EQ(found, counting(kCount));
}

TEST(HostOrder, FenceCoversWhatAKernelLeftBehind) {
  constexpr std::size_t kCount = 3000;
  const Symmetric<Word> words(kCount);
  const Symmetric<Word> flag;
  launch_unfinished_puts(words, kCount);
  synchronize();
  fence();
  p(flag.data(), 1, next_pe());
  wait_until(flag.data(), Compare::eq, 1);
  EXPECT_EQ(words.values(), counting(kCount));
}

TEST(HostOrder, SignalsFollowTheirData) {
  constexpr std::size_t kCount = 5000;
  const Symmetric<Word> data(kCount);
  const Symmetric<Word> signal;
  for (Word round = 1; round <= kRounds; ++round) {
    const std::vector<Word> sent(kCount, round);
    if (round % 2 == 0) {
      put_signal(data.data(), sent.data(), kCount, {signal, round}, next_pe());
    } else {
      put_signal_nbi(data.data(), sent.data(), kCount, {signal, 1, SignalOp::add}, next_pe());
    }
    while (!test(signal.data(), Compare::eq, round)) {
    }
    EXPECT_TRUE(data.values() == sent) << "round " << round;
    barrier();
  }
}

TEST(HostOrder, PutsArriveThoughTheSenderMakesNoFurtherCall) {
  constexpr std::size_t kCount = 20;
  const Symmetric<Word> words(kCount);
  for (std::size_t i = 0; i < kCount; ++i) p(words + i, 1, next_pe());
  launch_wait(words + kCount - 1, 1, true);
  synchronize();
  EXPECT_EQ(g(words + kCount - 1, my_pe()), 1U);
}

TEST(HostOrder, WaitsCompareByTheWordsType) {
  const Symmetric<std::int16_t> small(std::vector<std::int16_t>{-2});
  const Symmetric<float> real(std::vector{-1.5F});
  EXPECT_EQ(wait_until(small.data(), Compare::lt, 0), -2);
  EXPECT_TRUE(test(small.data(), Compare::le, -2));
  EXPECT_FALSE(test(small.data(), Compare::gt, -2));
  EXPECT_TRUE(test(real.data(), Compare::ge, -2.0F));
  EXPECT_FALSE(test(real.data(), Compare::ne, -1.5F));
}

TEST(StreamOrder, OperationsRunInTheStreamsOrder) {
  constexpr std::size_t kCount = 20000;
  const Symmetric<Word> source(counting(kCount));
  const Symmetric<Word> first_hop(kCount);
  const Symmetric<Word> second_hop(kCount);
  const Symmetric<Word> signal;
  const Stream stream;
  const OnStream on(stream);
  on.put_signal(first_hop.data(), source.data(), kCount, {signal, 1}, next_pe());
  on.wait_until(signal, Compare::eq, 1);
  on.put(second_hop.data(), first_hop.data(), kCount, next_pe());
  on.quiet();
  on.barrier();
  synchronize(stream);
  EXPECT_TRUE(second_hop.values() == counting(kCount));
}

}  // namespace
}  // namespace railyard::on_pe
