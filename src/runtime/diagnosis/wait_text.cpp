#include "runtime/diagnosis/wait_text.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <railyard/detail/arithmetic.hpp>

#include "base/text.hpp"

namespace railyard {
namespace {

/// A note that two threads wrote at once may hold any number.
template <std::size_t N>
const char* one_of(const std::array<const char*, N>& names, unsigned index) {
  return index < N ? names.at(index) : "?";
}

const char* comparison_in(railyard_word_form form) {
  return one_of(std::array{"==", "!=", ">", ">=", "<", "<="}, form.compare);
}

std::string number_in(railyard_word_form form, std::uint64_t word) {
  using Number = detail::Arithmetic::Number;
  const unsigned unused = (64 - 8 * form.width) % 64;
  switch (static_cast<Number>(form.number)) {
    case Number::integer: return std::to_string(static_cast<std::int64_t>(word << unused) >> unused);
    case Number::real:
      return form.width == sizeof(float) ? fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(word)))
                                         : fmt::to_string(std::bit_cast<double>(word));
    default: return std::to_string(word << unused >> unused);
  }
}

}  // namespace

std::string wanted_of_word(railyard_word_form form, std::uint64_t wanted, std::uint64_t seen) {
  return fmt::format("wants {} {}, has {}", comparison_in(form), number_in(form, wanted), number_in(form, seen));
}

std::string wanted_of_words(railyard_word_form form, std::optional<std::uint64_t> wanted, std::size_t count,
                            const std::function<std::uint64_t(std::size_t index)>& load) {
  constexpr std::size_t kMostRead = 1024;
  constexpr std::size_t kMostRuns = 8;
  std::string text =
      fmt::format("wants {} of {} {} {}", one_of(std::array{"all", "any", "some"}, form.quantifier),
                  counted(count, "word"), comparison_in(form), wanted ? number_in(form, *wanted) : "a value for each");
  if (!load) return text;
  std::vector<std::string> runs;
  const std::size_t end = std::min(count, kMostRead);
  std::size_t index = 0;
  while (index < end && runs.size() < kMostRuns) {
    const std::size_t first = index;
    const std::uint64_t word = load(index);
    ++index;
    while (index < end && load(index) == word) ++index;
    runs.push_back(number_in(form, word) + (index - first > 1 ? fmt::format(" ({} times)", index - first) : ""));
  }
  return fmt::format("{}; they hold {}{}", text, fmt::join(runs, ", "), index < count ? ", ..." : "");
}

const char* name_of_watch(unsigned quantifier) {
  return one_of(std::array{"wait_all", "wait_any", "wait_some"}, quantifier);
}

}  // namespace railyard
