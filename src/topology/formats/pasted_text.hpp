#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace railyard {

constexpr std::size_t kMaxPastedWords = std::size_t{1} << 21;

using Words = std::span<const std::string_view>;

struct TextLine {
  std::size_t number = 0;
  std::vector<std::string_view> words;  ///< Printable ASCII; never none.
};

/// A tool's output as words, without what terminals, browsers and Markdown add on its way into a file.
class PastedText {
 public:
  PastedText(std::string_view text, std::string source);
  PastedText(const PastedText&) = delete;
  PastedText& operator=(const PastedText&) = delete;

  /// Without blank lines and rules.
  std::span<const TextLine> lines() const { return lines_; }

  [[noreturn]] void refuse(const TextLine& line, std::string_view reason) const;

 private:
  std::string plain_;
  std::string source_;
  std::vector<TextLine> lines_;
};

/// Whether `word` is `lower` in any letter case.
bool is_word(std::string_view word, std::string_view lower);

/// Whether it is `lower`, in any letter case, and then a number, as "GPU3" is for "gpu".
bool is_numbered(std::string_view word, std::string_view lower);

}  // namespace railyard
