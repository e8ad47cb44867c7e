#include "topology/formats/pasted_text.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.hpp"

namespace railyard {
namespace {

/// The length of a terminal's style code, such as "[4m", at the front of `text`. Pasting often loses the ESC before it.
std::size_t style_code_length(std::string_view text) {
  if (!text.starts_with('[')) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;", 1);
  return end != std::string_view::npos && text[end] == 'm' ? end + 1 : 0;
}

/// U+2010 to U+2014, which editors put into a range of CPUs.
bool starts_with_dash(std::string_view text) { return text >= "\xe2\x80\x90" && text < "\xe2\x80\x95"; }

/// Only words, spaces and newlines.
std::string plain_words(std::string_view text) {
  std::string bytes(text);
  std::erase(bytes, '\0');  // What is left of UTF-16 is ASCII.
  std::string plain;
  for (std::string_view rest = bytes; !rest.empty();) {
    const unsigned char c = rest.front();
    std::size_t length = 1;
    if (const std::size_t code = style_code_length(rest)) {
      plain += ' ';
      length = code;
    } else if (starts_with_dash(rest)) {
      plain += '-';
      length = 3;
    } else if (c == '\n' || c == '\r') {
      plain += '\n';
      length = rest.starts_with("\r\n") ? 2 : 1;
    } else if (c != '\\') {  // Markdown writes mlx5\_0.
      const bool is_markup = std::string_view("|;*`<>\"=").find(rest.front()) != std::string_view::npos;
      plain += c < ' ' || c > '~' || is_markup ? ' ' : rest.front();
    }
    rest.remove_prefix(length);
  }
  return plain;
}

}  // namespace

PastedText::PastedText(std::string_view text, std::string source)
    : plain_(plain_words(text)), source_(std::move(source)) {
  std::size_t number = 1;
  std::size_t count = 0;
  for (std::string_view rest = plain_; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_of(" \n"));
    if (word.find_first_not_of("-:+") != std::string_view::npos) {
      if (lines_.empty() || lines_.back().number != number) lines_.push_back({number});
      lines_.back().words.push_back(word);
      if (++count > kMaxPastedWords) {
        refuse(lines_.back(), fmt::format("more words than the limit of {}", kMaxPastedWords));
      }
    }
    if (rest.front() == '\n') ++number;
    rest.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
}

void PastedText::refuse(const TextLine& line, std::string_view reason) const {
  fail(ErrorKind::usage, "{}: line {}: {}", source_, line.number, reason);
}

bool is_word(std::string_view word, std::string_view lower) {
  return std::ranges::equal(word, lower, {}, [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
}

bool is_numbered(std::string_view word, std::string_view lower) {
  return word.size() > lower.size() && is_word(word.substr(0, lower.size()), lower) &&
         word.find_first_not_of("0123456789", lower.size()) == std::string_view::npos;
}

}  // namespace railyard
