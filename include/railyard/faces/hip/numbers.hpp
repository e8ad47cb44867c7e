#pragma once

// HIP's vector types, and its functions on bits and numbers, on the CPU target.

#include <math.h>

#include <railyard/detail/words.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RAILYARD_HIP_VECTORS(name, T) \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
  struct name##3 { T x, y, z; }; \
  struct alignas(4 * sizeof(T) < 16 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
RAILYARD_HIP_VECTORS(char, signed char)
RAILYARD_HIP_VECTORS(uchar, unsigned char)
RAILYARD_HIP_VECTORS(short, short)
RAILYARD_HIP_VECTORS(ushort, unsigned short)
RAILYARD_HIP_VECTORS(int, int)
RAILYARD_HIP_VECTORS(uint, unsigned)
RAILYARD_HIP_VECTORS(long, long)
RAILYARD_HIP_VECTORS(ulong, unsigned long)
RAILYARD_HIP_VECTORS(longlong, long long)
RAILYARD_HIP_VECTORS(ulonglong, unsigned long long)
RAILYARD_HIP_VECTORS(float, float)
RAILYARD_HIP_VECTORS(double, double)
#undef RAILYARD_HIP_VECTORS

// With two types, so that std::min wins where a program uses that namespace. The parentheses keep a macro away.
template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
constexpr auto(min)(const A& a, const B& b) {
  using Common = std::common_type_t<A, B>;
  return static_cast<Common>(b) < static_cast<Common>(a) ? static_cast<Common>(b) : static_cast<Common>(a);
}

template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
constexpr auto(max)(const A& a, const B& b) {
  using Common = std::common_type_t<A, B>;
  return static_cast<Common>(a) < static_cast<Common>(b) ? static_cast<Common>(b) : static_cast<Common>(a);
}

template <class T>
T __ldg(const T* from) {
  return *from;
}

inline unsigned __popc(unsigned bits) { return __builtin_popcount(bits); }
inline unsigned __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline unsigned __ffs(unsigned bits) { return __builtin_ffs(static_cast<int>(bits)); }
inline unsigned __ffsll(unsigned long long bits) { return __builtin_ffsll(static_cast<long long>(bits)); }
inline int __clz(unsigned bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __clzll(unsigned long long bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(std::uint64_t{a} * b >> 32); }

inline int __float_as_int(float value) { return railyard::detail::same_bits<int>(value); }
inline unsigned __float_as_uint(float value) { return railyard::detail::same_bits<unsigned>(value); }
inline float __int_as_float(int bits) { return railyard::detail::same_bits<float>(bits); }
inline float __uint_as_float(unsigned bits) { return railyard::detail::same_bits<float>(bits); }
inline long long __double_as_longlong(double value) { return railyard::detail::same_bits<long long>(value); }
inline double __longlong_as_double(long long bits) { return railyard::detail::same_bits<double>(bits); }

// The C library declares some of these names itself, so they are macros.
#define rsqrtf(x) (1.0F / sqrtf(x))
#define rsqrt(x) (1.0 / sqrt(x))
#define __expf expf
#define __logf logf
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __fmaf_rn fmaf
#define __fdividef(a, b) (static_cast<float>(a) / static_cast<float>(b))
