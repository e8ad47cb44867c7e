// Reductions of each kind of number, by the host and on a stream.

#include <gtest/gtest.h>

#include <cmath>
#include <railyard/collectives.hpp>

#include "runtime/pe/symmetric.hpp"

namespace railyard::on_pe {
namespace {

/// value(pe, index) gives the sources, and `op` acts on what that returns.
template <class T, class Reduction>
void check_reduction(const Team& team, std::size_t count, auto value, Reduction op) {
  std::vector<T> mine(count + 1);
  std::vector<T> expected(count + 1);
  for (std::size_t i = 1; team && i <= count; ++i) {
    mine[i] = static_cast<T>(value(team.my_pe(), i));
    auto result = value(0, i);
    for (int member = 1; member < team.n_pes(); ++member) result = op(result, value(member, i));
    expected[i] = static_cast<T>(result);
  }
  const Symmetric<T> from(mine);
  const Symmetric<T> to(count + 1);
  const auto is_right = [&](const Symmetric<T>& result) {
    return std::memcmp(result.values().data(), expected.data(), expected.size() * sizeof(T)) == 0;
  };
  if (!team) return;
  reduce(team, to + 1, from + 1, count, op);
  EXPECT_TRUE(is_right(to)) << "by the host, " << count << " of " << sizeof(T) << " bytes, unaligned";
  OnStream(nullptr).reduce(team, from.data(), from.data(), count + 1, op);
  synchronize();
  EXPECT_TRUE(is_right(from)) << "on a stream, " << count << " of " << sizeof(T) << " bytes, in place";
}

TEST(Reductions, EachKindOfNumber) {
  const auto small = [](int pe, std::size_t i) { return static_cast<float>((pe * 5 + i) % 7) - 3; };
  const auto whole = [](int pe, std::size_t i) { return static_cast<int>((pe * 1009 + i * 31) % 4001) - 2000; };
  check_reduction<Half>(world(), 333, small, Sum());
  check_reduction<BFloat16>(world(), 20'011, small, Sum());
  check_reduction<BFloat16>(world(), 70, small, Min());
  check_reduction<float>(world(), 70, small, Max());
  check_reduction<std::int16_t>(world(), 70, whole, Min());
  check_reduction<std::uint32_t>(world(), 70, whole, BitXor());
  check_reduction<std::int64_t>(world(), 70, whole, Max());
}

// Rounded after each step, a large number would swallow every 1.
TEST(Reductions, SixteenBitFloatsAreSummedAsFloats) {
  const auto one_large = [](float large) {
    return [=](int pe, std::size_t i) { return pe == static_cast<int>(i % 2) ? large : 1.0F; };
  };
  check_reduction<Half>(shared_team(), 300, one_large(2048), Sum());
  check_reduction<BFloat16>(shared_team(), 300, one_large(256), Sum());
}

}  // namespace
}  // namespace railyard::on_pe
