#pragma once

#include <railyard/detail/collective_call.hpp>

namespace railyard::detail {

/// A reduction of numbers, as a value that acts on their bits. Code that takes one is compiled once, and not for each
/// type and operation.
struct Arithmetic {
  enum class Op : std::uint8_t { sum, product, min, max, bit_and, bit_or, bit_xor };
  enum class Number : std::uint8_t { natural, integer, real };

  Op op;
  Number number;
  std::uint8_t width;  ///< 2, 4 or 8 bytes.

  template <class T>
  static constexpr Number kNumberOf = std::is_floating_point_v<T> ? Number::real
                                      : std::is_signed_v<T>       ? Number::integer
                                                                  : Number::natural;

  template <class Word>
  RAILYARD_ANYWHERE Word operator()(Word a, Word b) const {
    if constexpr (sizeof(Word) >= 4) {
      using Real = std::conditional_t<sizeof(Word) == 4, float, double>;
      if (number == Number::real) return to_word(apply(from_word<Real>(a), from_word<Real>(b)));
    }
    if (op == Op::bit_and) return a & b;
    if (op == Op::bit_or) return a | b;
    if (op == Op::bit_xor) return a ^ b;
    if (number == Number::integer && (op == Op::min || op == Op::max)) {
      return to_word(apply(from_word<std::make_signed_t<Word>>(a), from_word<std::make_signed_t<Word>>(b)));
    }
    return static_cast<Word>(apply(a + 0U, b + 0U));  // unsigned, so that sums and products wrap round
  }

 private:
  template <class T>
  RAILYARD_ANYWHERE T apply(T a, T b) const {
    if (op == Op::sum) return Sum()(a, b);
    if (op == Op::product) return Product()(a, b);
    return op == Op::min ? Min()(a, b) : Max()(a, b);
  }
};

}  // namespace railyard::detail
