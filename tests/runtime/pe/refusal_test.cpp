// Bad arguments, after which the job goes on.

#include <gmock/gmock.h>

#include <railyard/collectives.hpp>

#include "runtime/pe/symmetric.hpp"

namespace railyard::on_pe {
namespace {

using testing::AllOf;
using testing::HasSubstr;

void expect_refusal(const std::function<void()>& call, const std::string& cause) {
  try {
    call();
    ADD_FAILURE() << "not refused: " << cause;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::usage);
    EXPECT_THAT(error.what(), AllOf(testing::StartsWith("PE " + std::to_string(my_pe()) + ": "), HasSubstr(cause)));
  }
}

TEST(Refusal, PeOutOfRange) {
  const Symmetric<Word> word;
  for (const int pe : {-1, n_pes()}) {
    const std::string cause = "PE " + std::to_string(pe) + " is out of range";
    expect_refusal([&] { p(word.data(), 1, pe); }, "put: " + cause);
    expect_refusal([&] { g(word.data(), pe); }, "get: " + cause);
    expect_refusal([&] { put(word.data(), word.data(), 0, pe); }, cause);
    expect_refusal([&] { put_signal(word.data(), word.data(), 1, {word, 1}, pe); }, cause);
    expect_refusal([&] { atomic(word.data(), Atomic::add, 1, pe); }, cause);
    expect_refusal([&] { ptr(word.data(), pe); }, cause);
    expect_refusal([&] { OnStream(nullptr).get(word.data(), word.data(), 1, pe); }, cause);
  }
}

TEST(Refusal, AddressOutsideTheHeap) {
  const Symmetric<Word> word;
  Word local = 0;
  const std::string outside = "is outside the allocated part of the symmetric heap";
  expect_refusal([&] { p(&local, 1, next_pe()); }, outside);
  expect_refusal([&] { p(word - 1, 1, next_pe()); }, outside);
  expect_refusal([&] { get(&local, &local, 1, next_pe()); }, outside);
  expect_refusal([&] { put(word.data(), &local, std::size_t{1} << 40, next_pe()); }, outside);
  expect_refusal([&] { put(word.data(), &local, SIZE_MAX / 4, next_pe()); }, outside);
  expect_refusal([&] { put_signal(word.data(), &local, 1, {&local, 1}, next_pe()); }, "the signal");
  expect_refusal([&] { wait_until(&local, Compare::eq, 1); }, outside);
  expect_refusal([&] { put<Word>(word, nullptr, 1, next_pe()); }, "the source is null");
  barrier();
  EXPECT_EQ(word.value(), 0U);
}

TEST(Refusal, MisalignedAtomic) {
  const Symmetric<std::uint32_t> words(4);
  expect_refusal([&] { atomic(reinterpret_cast<Word*>(words + 1), Atomic::add, 1, next_pe()); },
                 "not aligned to its 8 bytes");
}

TEST(Refusal, FullHeap) {
  expect_refusal([] { allocate<char>(std::size_t{1} << 46); }, "raise RAILYARD_HEAP_SIZE");
  expect_refusal([] { allocate<Word>(SIZE_MAX / 2); }, "the heap is full");
}

TEST(Refusal, BadAlignment) {
  expect_refusal([] { allocate<char>(1, 24); }, "power of two");
  expect_refusal([] { allocate<char>(1, std::size_t{128} << 20); }, "the alignment is 134217728");
}

TEST(Refusal, SizesThatDifferBetweenPes) {
  if (n_pes() == 1) GTEST_SKIP() << "it takes two PEs to disagree";
  const int last = n_pes() - 1;
  expect_refusal([&] { allocate<char>(my_pe() == last ? 200 : 100); },
                 "PE 0 asked for 100 bytes aligned to 1, but PE " + std::to_string(last) + " for 200");
  const Symmetric<Word> one;
  const Symmetric<Word> other;
  expect_refusal([&] { deallocate(my_pe() == last ? one.data() : other.data()); }, "different allocations");
}

TEST(Refusal, FreeingTwice) {
  char* const block = allocate<char>(8);
  deallocate(block);
  expect_refusal([&] { deallocate(block); }, "freed already");
}

TEST(Refusal, BadTeamStrideOrRoot) {
  const Symmetric<Word> words(2 * n_pes());
  expect_refusal([] { split(world(), 0, 1, n_pes() + 1); }, "not distinct members");
  expect_refusal([] { split(world(), 0, -1, 2); }, "not distinct members");
  expect_refusal([] { split_2d(world(), 0); }, "row length");
  expect_refusal([] { sync(Team()); }, "sync: it is not in the team");
  expect_refusal([] { destroy(world()); }, "came from a split");
  expect_refusal([&] { broadcast(world(), words + 1, words + 0, 1, n_pes()); }, "the root is");
  expect_refusal([&] { all_to_all(world(), words + n_pes(), words + 0, 1, {1L << 61, 1}); }, "more than 2^40");
  expect_refusal([&] { put(words + 1, words + 0, Strides{1L << 61, 1}, 2, 0); }, "more than 2^40");
  expect_refusal([&] { get(words + 1, words + 0, Strides{1, PTRDIFF_MIN}, 2, 0); }, "more than 2^40");
  expect_refusal([&] { fcollect(world(), words + 0, words + 0, SIZE_MAX / 3); }, "the destination");
  expect_refusal([&] { unlock(words); }, "nobody holds the lock");
  const Team gone = split(world(), 0, 1, n_pes());
  destroy(gone);
  expect_refusal([&] { barrier(gone); }, "has been destroyed");
  if (n_pes() == 1) return;
  expect_refusal([&] { fcollect(world(), words + 0, words + 0, 1); }, "overlap");
  expect_refusal([] { split(world(), my_pe(), 1, 1); }, "different arguments");
}

TEST(Refusal, SecondInit) {
  expect_refusal([] { init(); }, "called twice");
}

TEST(Refusal, GridThatCannotBeResident) { expect_refusal(launch_oversized_grid, "can run at one time"); }

TEST(Heap, AlignsReusesAndTakesEmptyRequests) {
  char* const first = allocate<char>(1000);
  char* const aligned = allocate<char>(1, std::size_t{2} << 20);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(aligned) % (2 << 20), 0U);
  EXPECT_EQ(allocate<char>(0), nullptr);
  deallocate(nullptr);
  deallocate(first);
  deallocate(aligned);
  char* const again = allocate<char>(3 << 20);
  EXPECT_EQ(again, first);
  deallocate(again);
}

}  // namespace
}  // namespace railyard::on_pe
