#pragma once

#include <railyard/detail/arithmetic.hpp>

namespace railyard::nvshmem {

/// Stands in for CUDA's half or bfloat16 where the target has no such type. `Format` is Half or BFloat16.
template <class Format>
class NarrowFloat {
 public:
  NarrowFloat() = default;

  template <class Number>
    requires std::is_arithmetic_v<Number>
  RAILYARD_ANYWHERE NarrowFloat(Number number) : value_(static_cast<float>(number)) {}

  RAILYARD_ANYWHERE operator float() const { return value_; }

  // Each result is rounded. They are templates so that a mix with another type computes in that type.
  // NOLINTBEGIN(bugprone-macro-parentheses)
#define RAILYARD_NV_OPERATOR(op)                           \
  template <detail::OneOf<NarrowFloat> T>                  \
  friend RAILYARD_ANYWHERE T operator op(T a, T b) {       \
    return static_cast<float>(a) op static_cast<float>(b); \
  }                                                        \
  RAILYARD_ANYWHERE NarrowFloat& operator op##=(NarrowFloat other) { return *this = *this op other; }
  RAILYARD_NV_OPERATOR(+)
  RAILYARD_NV_OPERATOR(-)
  RAILYARD_NV_OPERATOR(*)
  RAILYARD_NV_OPERATOR(/)
#undef RAILYARD_NV_OPERATOR
  // NOLINTEND(bugprone-macro-parentheses)

 private:
  Format value_;
};

}  // namespace railyard::nvshmem

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
/// CUDA's functions for such a type, which has that `name` in them.
#define RAILYARD_NV_NARROW_FUNCTIONS(T, name) \
  RAILYARD_ANYWHERE T __float2##name(float value) { return value; } \
  RAILYARD_ANYWHERE T __float2##name##_rn(float value) { return value; } \
  RAILYARD_ANYWHERE T __double2##name(double value) { return value; } \
  RAILYARD_ANYWHERE T __int2##name##_rn(int value) { return value; } \
  RAILYARD_ANYWHERE T __uint2##name##_rn(unsigned value) { return value; } \
  RAILYARD_ANYWHERE T __ll2##name##_rn(long long value) { return value; } \
  RAILYARD_ANYWHERE T __ull2##name##_rn(unsigned long long value) { return value; } \
  RAILYARD_ANYWHERE float __##name##2float(T value) { return value; } \
  RAILYARD_ANYWHERE T __hadd(T a, T b) { return a + b; } \
  RAILYARD_ANYWHERE T __hsub(T a, T b) { return a - b; } \
  RAILYARD_ANYWHERE T __hmul(T a, T b) { return a * b; } \
  RAILYARD_ANYWHERE T __hdiv(T a, T b) { return a / b; }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
