// Transfers that are large enough for a relay, between every pair of PEs.

#include <gtest/gtest.h>

#include <railyard/counters.hpp>

#include "runtime/pe/symmetric.hpp"

namespace railyard::on_pe {
namespace {

constexpr std::size_t kSeveralPieces = (std::size_t{5} << 20) + 4099;

TEST(Large, ASignalFollowsItsDataAndAGetIsWhole) {
  const Symmetric<unsigned char> known(pattern(kSeveralPieces, my_pe()));
  const Symmetric<unsigned char> landed(kSeveralPieces);
  const Symmetric<Word> arrived;
  for (int distance = 1; distance < n_pes(); ++distance) {
    const int to = (my_pe() + distance) % n_pes();
    const int from = (my_pe() + n_pes() - distance) % n_pes();
    put_signal_nbi(landed.data(), known.data(), kSeveralPieces, {arrived, 1, SignalOp::add}, to);
    wait_until(arrived.data(), Compare::eq, distance);
    EXPECT_EQ(g(landed + kSeveralPieces - 1, my_pe()), (kSeveralPieces - 1 + from * 17) % 251 + 1);
    EXPECT_TRUE(landed.values() == pattern(kSeveralPieces, from)) << "from PE " << from;
    get(landed.data(), known.data(), kSeveralPieces, to);
    EXPECT_TRUE(landed.values() == pattern(kSeveralPieces, to)) << "of PE " << to;
    barrier();
    if (const std::uint64_t bytes = route_counters(to).bytes_relayed; bytes >= 2 * kSeveralPieces) {
      std::printf("relayed %d>%d\n", my_pe(), to);
    }
  }
}

TEST(Large, AFenceOrdersThemWithSmallOnesAndAtomics) {
  constexpr std::size_t kLargeWords = 20'000;
  const Symmetric<Word> ones(std::vector<Word>(kLargeWords, 1));
  const Symmetric<Word> words(kLargeWords);
  std::vector<Word> expected(kLargeWords, 1);
  expected[0] = 7;
  expected.back() = 6;
  for (int distance = 1; distance < n_pes(); ++distance) {
    const int to = (my_pe() + distance) % n_pes();
    p(words + 1, 9, to);
    fence();
    put_nbi(words.data(), ones.data(), kLargeWords, to);
    fence();
    p(words.data(), 7, to);
    atomic(words + kLargeWords - 1, Atomic::add, 5, to);
    barrier();
    EXPECT_TRUE(words.values() == expected) << "at a distance of " << distance;
    barrier();
  }
}

}  // namespace
}  // namespace railyard::on_pe
