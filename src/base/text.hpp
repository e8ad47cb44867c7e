#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace railyard {

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);

/// Replaces each control character of UTF-8 text by '?', so that a file cannot send escape sequences to a terminal; and
/// U+FFFE and U+FFFF, which XML has no way to write.
std::string printable(std::string_view text);

/// Quotes any text as one word for a POSIX shell.
std::string shell_quoted(std::string_view text);

/// The same, but plain text stays bare, as a person would type it.
std::string shell_word(std::string_view text);

/// As in "1 port" or "2 ports".
std::string counted(std::size_t count, std::string_view noun);

/// The trimmed pieces between any of `separators`, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// Parses all of `text` as a number, ignoring spaces around it.
template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  text = trim(text);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Takes the number off the front of `text`, as "16" of "16 GT/s".
std::optional<double> take_number(std::string_view& text);

}  // namespace railyard
