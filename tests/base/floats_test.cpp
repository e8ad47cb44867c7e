#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <railyard/floats.hpp>

namespace railyard {
namespace {

template <class T>
void check_every_value(std::uint16_t infinity) {
  const auto value_of = [](unsigned bits) -> float { return std::bit_cast<T>(static_cast<std::uint16_t>(bits)); };
  const auto bits_of = [](float value) -> unsigned { return std::bit_cast<std::uint16_t>(T(value)); };
  for (unsigned bits = 0; bits + 1 < infinity; ++bits) {
    const float middle = value_of(bits) + (value_of(bits + 1) - value_of(bits)) / 2;
    ASSERT_EQ(bits_of(-value_of(bits)), bits | 0x8000);
    ASSERT_EQ(bits_of(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(bits_of(middle), bits + bits % 2);
    ASSERT_EQ(bits_of(std::nextafter(middle, INFINITY)), bits + 1);
  }
  EXPECT_EQ(value_of(infinity | 0x8000), -INFINITY);
  EXPECT_EQ(bits_of(std::numeric_limits<float>::max()), infinity);
  EXPECT_TRUE(std::isnan(value_of(infinity + 1)));
  EXPECT_TRUE(std::isnan(value_of(bits_of(std::bit_cast<float>(0x7f800001)))));
}

TEST(Floats, HalfRoundsToNearestEven) {
  check_every_value<Half>(0x7c00);
  EXPECT_EQ(std::bit_cast<std::uint16_t>(Half(1.5F)), 0x3e00);
  EXPECT_EQ(std::bit_cast<Half>(std::uint16_t{1}), std::ldexp(1.0F, -24));
  EXPECT_EQ(Half(65519.0F), 65504.0F);
  EXPECT_EQ(Half(65520.0F), INFINITY);
}

TEST(Floats, BFloat16RoundsToNearestEven) {
  check_every_value<BFloat16>(0x7f80);
  EXPECT_EQ(std::bit_cast<std::uint16_t>(BFloat16(1.5F)), 0x3fc0);
}

}  // namespace
}  // namespace railyard
