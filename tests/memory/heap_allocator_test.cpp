#include "memory/heap_allocator.hpp"

#include <gtest/gtest.h>

#include <random>

namespace railyard {
namespace {

TEST(HeapAllocator, RoundsSizesUpAndKeepsTheGapBeforeAnAlignedBlock) {
  HeapAllocator heap(128, 8192);
  EXPECT_EQ(heap.allocate(1, 1), 128U);
  EXPECT_EQ(heap.allocate(129, 4096), 4096U);
  EXPECT_EQ(heap.allocate(3840, 8), 256U);
  EXPECT_EQ(heap.free_bytes(), 3840U);
}

TEST(HeapAllocator, TakesTheSmallestGapThatFits) {
  HeapAllocator heap(0, 4096);
  for (const std::size_t bytes : {512, 128, 256, 128}) heap.allocate(bytes, 1);
  heap.release(0);
  heap.release(640);
  EXPECT_EQ(heap.allocate(200, 1), 640U);
}

TEST(HeapAllocator, JoinsAFreedBlockWithBothNeighbours) {
  HeapAllocator heap(0, 384);
  for (int block = 0; block < 3; ++block) heap.allocate(128, 1);
  heap.release(0);
  heap.release(256);
  EXPECT_EQ(heap.allocate(256, 1), std::nullopt);
  heap.release(128);
  EXPECT_EQ(heap.allocate(384, 1), 0U);
}

TEST(HeapAllocator, RefusesASizeThatWouldWrapRound) {
  EXPECT_EQ(HeapAllocator(0, 4096).allocate(SIZE_MAX, 1), std::nullopt);
}

TEST(HeapAllocator, RandomUseNeverOverlapsAndEndsInOneGap) {
  constexpr std::size_t kSize = 1 << 20;
  std::mt19937 random(7);
  HeapAllocator heap(0, kSize);
  std::map<std::size_t, std::size_t> ends;
  for (int step = 0; step < 5000; ++step) {
    const std::size_t bytes = random() % 20000 + 1;
    const std::size_t alignment = std::size_t{1} << random() % 14;
    const auto offset = random() % 5 < 3 ? heap.allocate(bytes, alignment) : std::nullopt;
    if (offset) {
      ASSERT_EQ(*offset % alignment, 0U);
      const auto after = ends.lower_bound(*offset);
      ASSERT_LE(*offset + bytes, after != ends.end() ? after->first : kSize);
      ASSERT_GE(*offset, after != ends.begin() ? std::prev(after)->second : 0);
      ends[*offset] = *offset + bytes;
    } else if (!ends.empty()) {
      const auto victim = std::next(ends.begin(), static_cast<long>(random() % ends.size()));
      heap.release(victim->first);
      ends.erase(victim);
    }
  }
  for (const auto& [offset, end] : ends) heap.release(offset);
  EXPECT_EQ(heap.largest_gap(), kSize);
}

}  // namespace
}  // namespace railyard
