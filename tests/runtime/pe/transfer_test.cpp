#include <gtest/gtest.h>

#include <functional>
#include <numeric>
#include <railyard/collectives.hpp>
#include <thread>

#include "runtime/pe/symmetric.hpp"

namespace railyard::on_pe {
namespace {

using Bytes = std::vector<unsigned char>;

struct Piece {
  std::size_t remote;
  std::size_t local;
  std::size_t bytes;
};

/// Pieces on both sides of each size at which a path changes, with gaps between them and every kind of skew.
std::vector<Piece> pieces_up_to(std::size_t most) {
  std::vector<Piece> pieces;
  std::size_t at = 0;
  for (const std::size_t bytes : {0, 1, 7, 8, 16, 17, 256, 257, 512, 513, 2048, 2049, 4200, 70001, 300000}) {
    if (bytes > most) break;
    const std::size_t skew = std::array{0, 1, 4, 8}[pieces.size() % 4];
    pieces.push_back({at + pieces.size() % 16, at + pieces.size() % 16 + skew, bytes});
    at += (bytes + 63) / 16 * 16;
  }
  return pieces;
}

using Mover = std::function<void(unsigned char* remote, unsigned char* local, std::size_t bytes)>;

/// Moves each piece to or from the next PE, and checks the pieces and the gaps.
void check_pieces(bool is_put, std::size_t most, const Mover& move) {
  const std::vector<Piece> pieces = pieces_up_to(most);
  const std::size_t size = pieces.back().local + pieces.back().bytes + 16;
  const Symmetric<unsigned char> source(pattern(size, my_pe()));
  const Symmetric<unsigned char> target(size);
  const Bytes sent = pattern(size, is_put ? previous_pe() : next_pe());
  Bytes expected(size);
  for (const auto& [remote, local, bytes] : pieces) {
    is_put ? move(target + remote, source + local, bytes) : move(source + remote, target + local, bytes);
    std::copy_n(&sent[is_put ? local : remote], bytes, &expected[is_put ? remote : local]);
  }
  settle();
  const Bytes found = target.values();
  const auto wrong = std::ranges::mismatch(found, expected).in1 - found.begin();
  EXPECT_EQ(wrong, std::ssize(found)) << "the first wrong byte, on PE " << my_pe();
}

void check_kernel_transfers(Who who, Where where) {
  for (const bool is_put : {true, false}) {
    for (const bool blocking : {true, false}) {
      SCOPED_TRACE(testing::Message() << (is_put ? "put" : "get") << (blocking ? "" : "_nbi"));
      check_pieces(is_put, where == Where::heap ? 70001 : Transfer::kMostOutsideHeap,
                   [&](unsigned char* remote, unsigned char* local, std::size_t bytes) {
                     launch_transfer({who, where, is_put, blocking, remote, local, bytes, next_pe()});
                   });
    }
  }
}

TEST(KernelTransfer, ThreadWithHeap) { check_kernel_transfers(Who::thread, Where::heap); }
TEST(KernelTransfer, ThreadWithStack) { check_kernel_transfers(Who::thread, Where::stack); }
TEST(KernelTransfer, ShortWaveWithHeap) { check_kernel_transfers(Who::wave, Where::heap); }
TEST(KernelTransfer, ShortWaveWithSharedMemory) { check_kernel_transfers(Who::wave, Where::shared); }
TEST(KernelTransfer, BlockWithHeap) { check_kernel_transfers(Who::block, Where::heap); }
TEST(KernelTransfer, BlockWithSharedMemory) { check_kernel_transfers(Who::block, Where::shared); }

TEST(KernelTransfer, ScalarsOfEachWidthLeaveTheirNeighboursAlone) {
  const Symmetric<Scalars> scalars(std::vector{Scalars{.bytes = {0, 9}}});
  const Symmetric<Word> errors;
  launch_scalars(scalars, errors);
  settle();
  const Scalars found = scalars.value();
  EXPECT_EQ(std::tuple(found.real, found.wide, found.narrow, found.bytes[0], found.bytes[1]),
            std::tuple(2.5, -70000, -300, -3, 9));
  EXPECT_EQ(errors.value(), 0U);
}

TEST(KernelTransfer, DivergedLanesShareTheRing) {
  const std::vector<Word> expected = counting(kDivergedThreads * kWordsPerLane);
  const Symmetric<Word> known(expected);
  const Symmetric<Word> words(expected.size());
  const Symmetric<Word> errors;
  launch_diverged(words, known, errors);
  settle();
  EXPECT_EQ(words.values(), expected);
  EXPECT_EQ(errors.value(), 0U);
}

TEST(KernelTransfer, AnyValuePassesThroughTheRing) {
  const Symmetric<Word> words(std::vector<Word>{1, 1, 1, 1, 0});
  launch_awkward_values(words);
  settle();
  EXPECT_EQ(words.values(), (std::vector<Word>{detail::kUnwritten, detail::kUnwritten, detail::kUnwritten, 0, 5}));
}

TEST(KernelTransfer, PointerIsNullExactlyWhereTheHostsIs) {
  const Symmetric<Word> word;
  const Symmetric<Word> mapped;
  launch_store_through_pointer(word, mapped);
  settle();
  EXPECT_EQ(ptr(word.data(), my_pe()), word.data());
  EXPECT_EQ(mapped.value(), ptr(word.data(), next_pe()) != nullptr ? 1U : 0U);
  EXPECT_EQ(g(word.data(), next_pe()), mapped.value());
}

TEST(HostTransfer, WithHeap) {
  check_pieces(true, SIZE_MAX, [](unsigned char* remote, unsigned char* local, std::size_t bytes) {
    put(remote, local, bytes, next_pe());
    put(local, Bytes(bytes).data(), bytes, my_pe());
  });
  check_pieces(true, SIZE_MAX, [](auto* remote, auto* local, auto bytes) { put_nbi(remote, local, bytes, next_pe()); });
  check_pieces(false, SIZE_MAX, [](auto* remote, auto* local, auto bytes) { get(local, remote, bytes, next_pe()); });
  check_pieces(false, SIZE_MAX,
               [](auto* remote, auto* local, auto bytes) { get_nbi(local, remote, bytes, next_pe()); });
}

TEST(HostTransfer, WithPrivateMemory) {
  check_pieces(true, SIZE_MAX, [](unsigned char* remote, unsigned char* local, std::size_t bytes) {
    Bytes copy(bytes);
    get(copy.data(), local, bytes, my_pe());
    put(remote, copy.data(), bytes, next_pe());
    std::ranges::fill(copy, 0);
  });
  check_pieces(false, SIZE_MAX, [](unsigned char* remote, unsigned char* local, std::size_t bytes) {
    Bytes copy(bytes);
    get(copy.data(), remote, bytes, next_pe());
    put(local, copy.data(), bytes, my_pe());
  });
}

TEST(HostTransfer, MoreThanAllBuffersHoldInBothDirectionsAtOnce) {
  constexpr std::size_t kBytes = (std::size_t{9} << 19) + 3;
  const Symmetric<unsigned char> target(kBytes);
  const Bytes sent = pattern(kBytes, my_pe());
  put(target.data(), sent.data(), kBytes, next_pe());
  barrier();
  Bytes fetched(kBytes);
  get_nbi(fetched.data(), target.data(), kBytes, next_pe());
  quiet();
  EXPECT_TRUE(fetched == sent);
}

TEST(HostTransfer, ThreadsPutNeighbouringAndScatteredWords) {
  constexpr std::size_t kEach = 1500;
  const Symmetric<Word> words(3 * kEach);
  const auto send = [&](std::size_t first, std::size_t step) {
    for (std::size_t i = first; i < first + step * kEach; i += step) p(words + i, i + 1, next_pe());
  };
  {
    const std::jthread even(send, 0, 2);
    const std::jthread odd(send, 1, 2);
    send(2 * kEach, 1);
  }
  barrier();
  EXPECT_EQ(words.values(), counting(3 * kEach));
}

TEST(HostTransfer, EmptyOnesNeedNoAddresses) {
  const Symmetric<Word> signal;
  put<int>(nullptr, nullptr, 0, next_pe());
  get<int>(nullptr, nullptr, 0, next_pe());
  put_signal<int>(nullptr, nullptr, 0, {signal, 7}, next_pe());
  EXPECT_EQ(wait_until(signal.data(), Compare::ne, 0), 7U);
}

TEST(StreamTransfer, PutsAndGets) {
  const OnStream stream(nullptr);
  check_pieces(true, SIZE_MAX,
               [&](auto* remote, auto* local, auto bytes) { stream.put(remote, local, bytes, next_pe()); });
  check_pieces(false, SIZE_MAX,
               [&](auto* remote, auto* local, auto bytes) { stream.get(local, remote, bytes, next_pe()); });
}

TEST(Strides, MayBeNegativeOrZeroOnTheHostAsInAKernel) {
  const Symmetric<Word> from(std::vector<Word>{1, 2, 3});
  const Symmetric<Word> to(9);
  put(to + 2, from.data(), Strides{-1, 1}, 3, next_pe());
  launch_strided_put(to + 5, from, {-1, 1}, 3, next_pe());
  put(to + 6, from + 1, Strides{1, 0}, 3, next_pe());
  settle();
  EXPECT_EQ(to.values(), (std::vector<Word>{3, 2, 1, 3, 2, 1, 2, 2, 2}));
}

TEST(Strides, ReverseTheBlocksOfAnAllToAll) {
  const Symmetric<Word> from(std::vector<Word>(n_pes(), my_pe()));
  const Symmetric<Word> to(n_pes());
  all_to_all(world(), to + (n_pes() - 1), from.data(), 1, {-1, 1});
  std::vector<Word> expected(n_pes());
  std::iota(expected.rbegin(), expected.rend(), 0);
  EXPECT_EQ(to.values(), expected);
}

}  // namespace
}  // namespace railyard::on_pe
