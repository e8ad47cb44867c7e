#pragma once

// The words of a report for what a wait wants and finds.

#include <railyard/detail/abi.h>

#include <functional>
#include <optional>
#include <string>

namespace railyard {

/// As in "wants >= 3, has 2".
std::string wanted_of_word(railyard_word_form form, std::uint64_t wanted, std::uint64_t seen);

/// As in "wants all of 8 words == 1; they hold 1 (5 times), 0, 1 (2 times)". `wanted` is empty if each word has a value
/// of its own, and `load` if the words are out of reach.
std::string wanted_of_words(railyard_word_form form, std::optional<std::uint64_t> wanted, std::size_t count,
                            const std::function<std::uint64_t(std::size_t index)>& load);

/// "wait_all", "wait_any" or "wait_some".
const char* name_of_watch(unsigned quantifier);

}  // namespace railyard
