#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace railyard {

/// Short letters between any two PEs, by which they set links up and take them down. It uses none of those links.
/// Letters arrive once and in order. Nothing blocks, and all moves only in exchange().
class Mail {
 public:
  static constexpr std::size_t kLongestLetter = 1024;

  using Deliver = std::function<void(int from, std::string_view letter)>;

  virtual ~Mail() = default;

  virtual void post(int pe, std::string letter) = 0;

  /// `deliver` may post. True if a letter arrived.
  virtual bool exchange(const Deliver& deliver) = 0;

  /// Whether that PE has yet to take a letter.
  virtual bool is_under_way(int pe) const = 0;

  /// For messages: where letters to that PE go.
  virtual std::string describe(int pe) const = 0;
};

}  // namespace railyard
