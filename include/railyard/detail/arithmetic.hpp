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

/// Tells reductions apart in a call's signature. It has 16 bits.
RAILYARD_ANYWHERE unsigned tag_of(unsigned op, Arithmetic::Number number, std::size_t width) {
  return 1 + op + 8 * static_cast<unsigned>(number) + (static_cast<unsigned>(width) % 256 << 8);
}

/// The bits of 1 tell the two 16-bit formats apart, whatever the type is called. Any third one counts as `real`.
template <class T>
RAILYARD_ANYWHERE Arithmetic::Number number_of_type() {
  if constexpr (NarrowFloat<T>) {
    const auto one = same_bits<std::uint16_t>(static_cast<T>(1.0F));
    return one == 0x3c00   ? Arithmetic::Number::half
           : one == 0x3f80 ? Arithmetic::Number::bfloat
                           : Arithmetic::Number::real;
  } else {
    return Arithmetic::kNumberOf<T>;
  }
}

template <class T, class Reduction>
RAILYARD_ANYWHERE unsigned tag_of() {
  return tag_of(kOpOf<Reduction>, number_of_type<T>(), sizeof(T));
}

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
  if (NarrowFloat<T> && number_of_type<T>() == Arithmetic::Number::real) {
    throw Error(ErrorKind::usage, "a stream cannot reduce this type, which is neither half nor bfloat16; use a kernel");
  }
  return {static_cast<Arithmetic::Op>(kOpOf<Reduction>), number_of_type<T>(), sizeof(T)};
}

}  // namespace railyard::detail
