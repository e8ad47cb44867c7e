#include "memory/block_pool.hpp"

#include <gtest/gtest.h>

#include <array>
#include <utility>

namespace railyard {
namespace {

class CountedPool : public testing::Test {
 protected:
  std::array<std::array<std::byte, 64>, 4> storage_{};
  int allocated_ = 0;
  int freed_ = 0;
  std::optional<BlockPool> pool_{[this](std::size_t bytes, std::optional<int> /*node*/) {
    return MemoryBlock(storage_.at(allocated_++).data(), bytes, [this](std::byte*) { ++freed_; });
  }};
};

TEST_F(CountedPool, ReusesAndZeroesWhatComesBackAndFreesOnlyAtItsEnd) {
  for (int round = 0; round < 3; ++round) {
    const MemoryBlock block = pool_.value().take(64, 1);
    EXPECT_EQ(std::exchange(block.bytes().back(), std::byte{7}), std::byte{0});
  }
  EXPECT_EQ(allocated_, 1);
  EXPECT_EQ(freed_, 0);
  pool_.reset();
  EXPECT_EQ(freed_, 1);
}

TEST_F(CountedPool, GivesNoBlockThatIsLentOrOfAnotherSizeOrNode) {
  const MemoryBlock lent = pool_.value().take(64, 1);
  EXPECT_NE(pool_.value().take(64, 1).data(), lent.data());
  pool_.value().take(32, 1);
  pool_.value().take(64, 0);
  EXPECT_EQ(allocated_, 4);
}

}  // namespace
}  // namespace railyard
