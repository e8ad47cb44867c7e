// Collectives whose type and operation are values.

#include <algorithm>
#include <array>
#include <railyard/detail/api/bindings.hpp>
#include <vector>

#include "base/error.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace railyard::detail {
namespace {

using Number = Arithmetic::Number;
using Op = Arithmetic::Op;

#if defined(__x86_64__)

/// The CPU's own conversions are far faster than those of Half.
template <class Reduction>
[[gnu::target("avx,f16c")]] void combine_halves(void* to, const void* const* sources, int source_count,
                                                std::size_t count) {
  constexpr std::size_t kLanes = 8;
  const std::size_t whole = count - count % kLanes;
  for (std::size_t first = 0; first != whole; first += kLanes) {
    const auto lanes_of = [=](int source) { return static_cast<const __m128i*>(sources[source]) + first / kLanes; };
    __m256 a = _mm256_cvtph_ps(_mm_loadu_si128(lanes_of(0)));
    for (int source = 1; source < source_count; ++source) {
      const __m256 b = _mm256_cvtph_ps(_mm_loadu_si128(lanes_of(source)));
      a = OneOf<Reduction, Sum>       ? a + b
          : OneOf<Reduction, Product> ? a * b
          : OneOf<Reduction, Min>     ? (b < a ? b : a)
                                      : (a < b ? b : a);
    }
    _mm_storeu_si128(static_cast<__m128i*>(to) + first / kLanes, _mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT));
  }
  if (whole == count) return;
  std::vector<const void*> rests(sources, sources + source_count);
  for (const void*& rest : rests) rest = static_cast<const Half*>(rest) + whole;
  combine_on_host<Half, Reduction>(static_cast<Half*>(to) + whole, rests.data(), source_count, count - whole);
}

#endif

using Apply = decltype(Combine::apply);

template <class Real>
Apply apply_for_reals(Op op) {
  constexpr std::array<Apply, 4> kByOp{combine_on_host<Real, Sum>, combine_on_host<Real, Product>,
                                       combine_on_host<Real, Min>, combine_on_host<Real, Max>};
#if defined(__x86_64__)
  constexpr std::array<Apply, 4> kForHalves{combine_halves<Sum>, combine_halves<Product>, combine_halves<Min>,
                                            combine_halves<Max>};
  if (OneOf<Real, Half> && __builtin_cpu_supports("f16c")) return kForHalves.at(static_cast<std::size_t>(op));
#endif
  return kByOp.at(static_cast<std::size_t>(op));
}

/// Only the order of integers depends on their sign.
template <class Word>
Apply apply_for_integers(Op op, bool is_signed) {
  using Signed = std::make_signed_t<Word>;
  const std::array<Apply, 7> by_op{combine_on_host<Word, Sum>,
                                   combine_on_host<Word, Product>,
                                   is_signed ? combine_on_host<Signed, Min> : combine_on_host<Word, Min>,
                                   is_signed ? combine_on_host<Signed, Max> : combine_on_host<Word, Max>,
                                   combine_on_host<Word, BitAnd>,
                                   combine_on_host<Word, BitOr>,
                                   combine_on_host<Word, BitXor>};
  return by_op.at(static_cast<std::size_t>(op));
}

Apply apply_for(Arithmetic arithmetic) {
  const auto [op, number, width] = arithmetic;
  if (number == Number::half) return apply_for_reals<Half>(op);
  if (number == Number::bfloat) return apply_for_reals<BFloat16>(op);
  if (number == Number::real) return width == 4 ? apply_for_reals<float>(op) : apply_for_reals<double>(op);
  const bool is_signed = number == Number::integer;
  if (width == 1) return apply_for_integers<std::uint8_t>(op, is_signed);
  if (width == 2) return apply_for_integers<std::uint16_t>(op, is_signed);
  return width == 4 ? apply_for_integers<std::uint32_t>(op, is_signed)
                    : apply_for_integers<std::uint64_t>(op, is_signed);
}

}  // namespace

void run_collective(const Team& team, const CollectiveCall& call, std::optional<Arithmetic> arithmetic,
                    std::optional<NativeStream> stream, unsigned digest) {
  Combine combine;
  if (arithmetic) {
    if (arithmetic->op > Op::max && arithmetic->number > Number::integer) {
      fail(ErrorKind::usage, "a bitwise reduction needs integers; pass a sum, a product, a minimum or a maximum");
    }
    combine = {apply_for(*arithmetic),
               tag_of(static_cast<unsigned>(arithmetic->op), arithmetic->number, arithmetic->width)};
  }
  combine.tag ^= digest;
  stream ? enqueue(team, call, arithmetic.value_or(Arithmetic()), *stream) : collective(team, call, combine);
}

}  // namespace railyard::detail
