#pragma once

#include <railyard/detail/collective_call.hpp>
#include <railyard/error.hpp>
#include <railyard/floats.hpp>

namespace railyard::detail {

/// A reduction of numbers, as a value that acts on their bits. Code that takes one is compiled once, and not for each
/// type and operation.
struct Arithmetic {
  enum class Op : std::uint8_t { sum, product, min, max, bit_and, bit_or, bit_xor };
  enum class Number : std::uint8_t { natural, integer, real, half, bfloat };

  Op op;
  Number number;
  std::uint8_t width;  ///< 1, 2, 4 or 8 bytes.

  template <class T>
  static constexpr Number kNumberOf = std::is_same_v<T, Half>       ? Number::half
                                      : std::is_same_v<T, BFloat16> ? Number::bfloat
                                      : std::is_floating_point_v<T> ? Number::real
                                      : std::is_signed_v<T>         ? Number::integer
                                                                    : Number::natural;

  /// For the two 16-bit formats, once they are widened.
  RAILYARD_ANYWHERE float operator()(float a, float b) const { return apply(a, b); }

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

/// One that the compiler cannot see. Vector code for all its cases would not fit in the registers, and
/// neither would a case for single bytes.
struct RuntimeArithmetic : Arithmetic {};

/// Half, BFloat16, or anyone else's type for them.
template <class T>
concept NarrowFloat =
    sizeof(T) == 2 && !std::is_integral_v<T> && std::is_constructible_v<float, T> && std::is_constructible_v<T, float>;

template <class T, class... Choices>
concept OneOf = (std::is_same_v<T, Choices> || ...);

/// What a reduction keeps its running result in. A program's own function object gets the type that it was written for.
template <class T, class Reduction>
using Accumulator =
    std::conditional_t<NarrowFloat<T> && OneOf<Reduction, Sum, Product, Min, Max, Arithmetic, RuntimeArithmetic>, float,
                       T>;

/// As in Arithmetic::Op. A program's own function object counts as one past the last.
template <class Reduction>
inline constexpr unsigned kOpOf = OneOf<Reduction, Sum>       ? 0
                                  : OneOf<Reduction, Product> ? 1
                                  : OneOf<Reduction, Min>     ? 2
                                  : OneOf<Reduction, Max>     ? 3
                                  : OneOf<Reduction, BitAnd>  ? 4
                                  : OneOf<Reduction, BitOr>   ? 5
                                  : OneOf<Reduction, BitXor>  ? 6
                                                              : 7;

/// Tells reductions apart in a call's signature. The two 16-bit formats count as one.
RAILYARD_ANYWHERE constexpr unsigned tag_of(unsigned op, Arithmetic::Number number) {
  return 1 + op + 8 * static_cast<unsigned>(number == Arithmetic::Number::bfloat ? Arithmetic::Number::half : number);
}

template <class T, class Reduction>
inline constexpr unsigned kTagOf =
    tag_of(kOpOf<Reduction>, NarrowFloat<T> ? Arithmetic::Number::half : Arithmetic::kNumberOf<T>);

/// A railyard_word_form, as a word.
template <class T>
RAILYARD_ANYWHERE std::uint32_t form_of(Compare compare, unsigned quantifier = 0) {
  return static_cast<unsigned>(compare) | sizeof(T) << 8 | static_cast<unsigned>(Arithmetic::kNumberOf<T>) << 16 |
         quantifier << 24;
}

template <class T, class Reduction>
Arithmetic arithmetic_of() {
  constexpr bool kIsInteger = std::is_integral_v<T>;
  static_assert(sizeof(T) <= 8 && !std::is_same_v<T, bool> && (std::is_arithmetic_v<T> || NarrowFloat<T>),
                "a stream reduces numbers of up to 8 bytes");
  static_assert(OneOf<Reduction, Sum, Product, Min, Max> || (kIsInteger && OneOf<Reduction, BitAnd, BitOr, BitXor>),
                "a stream has Sum, Product, Min and Max, and for integers the bitwise reductions");
  constexpr auto kOp = static_cast<Arithmetic::Op>(kOpOf<Reduction>);
  if constexpr (NarrowFloat<T>) {
    // The bits of 1 tell the two formats apart, whatever the type is called.
    const auto one = same_bits<std::uint16_t>(static_cast<T>(1.0F));
    const bool is_half = one == same_bits<std::uint16_t>(Half(1));
    if (!is_half && one != same_bits<std::uint16_t>(BFloat16(1))) {
      throw Error(ErrorKind::usage,
                  "a stream cannot reduce this type, which is neither half nor bfloat16; use a kernel");
    }
    return {kOp, is_half ? Arithmetic::Number::half : Arithmetic::Number::bfloat, sizeof(T)};
  }
  return {kOp, Arithmetic::kNumberOf<T>, sizeof(T)};
}

}  // namespace railyard::detail
