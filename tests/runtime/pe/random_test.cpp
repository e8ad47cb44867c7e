// Seeded random programs, against a model that runs the same operations one after another.

#include <gtest/gtest.h>

#include <random>
#include <span>

#include "runtime/pe/symmetric.hpp"

namespace railyard::on_pe {
namespace {

constexpr std::size_t kWords = 200;  // that each PE owns in each heap

class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed), model_(n_pes(), std::vector<Word>(kWords * n_pes())) {}

  /// Every PE steps the model for `author`, and that PE also does the operation. Authors keep to their own words, and
  /// order their updates by fence alone.
  void step(int author) {
    const bool mine = author == my_pe();
    const int pe = static_cast<int>(random_() % n_pes());
    const std::size_t count = random_() % 3 == 0 ? random_() % 80 + 1 : 1;
    const std::size_t at = author * kWords + random_() % (kWords - count);
    Word* const modelled = &model_[pe][at];
    const Word value = random_();
    const auto kind = random_() % 8;
    if (kind < 3) {
      std::iota(modelled, modelled + count, value);
      if (mine) put(words_ + at, modelled, count, pe);
    } else if (kind < 6) {
      const auto op = static_cast<Atomic>(random_() % 5);
      *modelled = std::array{value, *modelled + value, *modelled & value, *modelled | value,
                             *modelled ^ value}[static_cast<int>(op)];
      if (mine) atomic(words_ + at, op, value, pe);
    } else if (kind == 6) {
      const Word old = std::exchange(*modelled, value);
      EXPECT_EQ(mine ? compare_swap(words_ + at, old, value, pe) : old, old);
    } else if (mine) {
      quiet();
      std::vector<Word> found(count);
      get(found.data(), words_ + at, count, pe);
      EXPECT_TRUE(std::ranges::equal(found, std::span(modelled, count)));
    }
    if (mine) fence();
  }

  void check() {
    barrier();
    EXPECT_TRUE(words_.values() == model_[my_pe()]);
  }

 private:
  std::mt19937_64 random_;
  std::vector<std::vector<Word>> model_;
  Symmetric<Word> words_{kWords * n_pes()};
};

TEST(RandomOrder, ProgramsEndAsTheSequentialModelDoes) {
  for (const unsigned seed : {1, 2}) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    RandomProgram program(seed);
    for (int step = 0; step < 100 * n_pes(); ++step) program.step(step % n_pes());
    program.check();
  }
}

}  // namespace
}  // namespace railyard::on_pe
