// The harnesses of scripts/fuzz, on the same few thousand mutations in every run.

#include <gtest/gtest.h>

#include <random>

#include "fuzz/harness.hpp"

namespace railyard::fuzz {
namespace {

class Mutator {
 public:
  std::string mutate(const std::vector<std::string>& seeds) {
    std::string text = pick(seeds);
    for (std::size_t changes = 1 + below(3); changes > 0 && !text.empty(); --changes) change(text, pick(seeds));
    return text;
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  const std::string& pick(const std::vector<std::string>& texts) { return texts[below(texts.size())]; }

  /// The start and length of a random token of `text`, where tokens are separated by any of `ends`.
  std::pair<std::size_t, std::size_t> span_in(const std::string& text, const char* ends) {
    const std::size_t start = text.find_last_of(ends, below(text.size())) + 1;
    return {start, std::min(text.find_first_of(ends, start), text.size()) - start};
  }

  void change(std::string& text, const std::string& donor) {
    constexpr auto kWordEnds = "\"= ,[]{}\n";
    const auto [start, length] = span_in(text, kWordEnds);
    const auto [word, word_length] = span_in(donor, kWordEnds);
    const auto [line, line_length] = span_in(donor, "\n");
    switch (below(8)) {
      case 0: text[below(text.size())] = static_cast<char>(random_()); break;
      case 1: text.erase(below(text.size()), 1 + below(16)); break;
      case 2: text.insert(span_in(text, "\n").first, donor, line, line_length + 1); break;
      case 3:
      case 4: text.replace(start, length, donor, word, word_length); break;
      default: text.replace(start, length, pick(words_));
    }
  }

  std::mt19937 random_{1};
  std::vector<std::string> words_ = awkward_words();
};

class Parser : public testing::TestWithParam<Harness> {};

TEST_P(Parser, AcceptsItsSeeds) {
  for (const std::string& seed : GetParam().seeds) EXPECT_NO_THROW(GetParam().parse(seed)) << seed;
}

TEST_P(Parser, AcceptsOrRefusesAnyMutation) {
  constexpr int kInputs = 2000;
  Mutator mutator;
  int accepted = 0;
  for (int i = 0; i < kInputs; ++i) {
    const std::string input = mutator.mutate(GetParam().seeds);
    ASSERT_NO_THROW(accepted += GetParam().accepts(input)) << testing::PrintToString(input);
  }
  // If nearly all inputs were refused, or nearly all accepted, the mutations would be testing little.
  EXPECT_GT(accepted, kInputs / 20);
  EXPECT_LT(accepted, kInputs - kInputs / 20);
}

INSTANTIATE_TEST_SUITE_P(, Parser, testing::ValuesIn(all_harnesses()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace railyard::fuzz
