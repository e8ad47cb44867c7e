#pragma once

// The 16-bit floating-point formats, for programs that have no type of their own for them. They only hold a value:
// compute with it as a float. Collectives take the vendors' types, such as __half, as well.

#include <railyard/detail/words.hpp>

namespace railyard {

/// IEEE 754's binary16.
class Half {
 public:
  Half() = default;

  /// Rounds to the nearest, and to even in a tie.
  RAILYARD_ANYWHERE explicit Half(float value) {
#if defined(__HIP_DEVICE_COMPILE__)
    bits_ = detail::same_bits<std::uint16_t>(static_cast<_Float16>(value));
#elif defined(__CUDA_ARCH__)
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits_) : "f"(value));
#else
    bits_ = (detail::to_word(value) >> 16 & kSign) | narrowed(detail::to_word(value) & ~(kSign << 16));
#endif
  }

  RAILYARD_ANYWHERE operator float() const {
#if defined(__HIP_DEVICE_COMPILE__)
    return detail::same_bits<_Float16>(bits_);
#elif defined(__CUDA_ARCH__)
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits_));
    return value;
#else
    const std::uint32_t size = bits_ & ~kSign;
    const float magnitude = size < kLeastNormal
                                ? static_cast<float>(size) / (1 << 24)
                                : detail::from_word<float>((size << 13) + (size < kInfinity ? kRebias : 2 * kRebias));
    return (bits_ & kSign) != 0 ? -magnitude : magnitude;
#endif
  }

 private:
  static constexpr std::uint32_t kSign = 0x8000;
  static constexpr std::uint32_t kLeastNormal = 0x400;
  static constexpr std::uint32_t kInfinity = 0x7c00;
  static constexpr std::uint32_t kRebias = (127 - 15) << 23;

  /// From the bits of a float that is not negative.
  static RAILYARD_ANYWHERE std::uint32_t narrowed(std::uint32_t size) {
    if (size > 0x7f800000) return kInfinity | 0x200;  // not a number
    // The last place of a float of 0.5 is worth as much as that of a subnormal, so the addition does the rounding.
    if (size < (kLeastNormal << 13) + kRebias) {
      return detail::to_word(detail::from_word<float>(size) + 0.5F) - detail::to_word(0.5F);
    }
    const std::uint32_t rounded = (size - kRebias + 0xfff + (size >> 13 & 1)) >> 13;
    return rounded < kInfinity ? rounded : kInfinity;
  }

  std::uint16_t bits_;
};

/// The upper half of a float.
class BFloat16 {
 public:
  BFloat16() = default;

  /// Rounds as Half does.
  RAILYARD_ANYWHERE explicit BFloat16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits_) : "f"(value));
#else
    const std::uint32_t word = detail::to_word(value);
    const bool is_number = word << 1 <= 0xff000000;
    bits_ = static_cast<std::uint16_t>((is_number ? word + 0x7fff + (word >> 16 & 1) : word | 0x400000) >> 16);
#endif
  }

  RAILYARD_ANYWHERE operator float() const { return detail::from_word<float>(std::uint32_t{bits_} << 16); }

 private:
  std::uint16_t bits_;
};

}  // namespace railyard
