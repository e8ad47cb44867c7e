#pragma once

// Waits and tests on the caller's own symmetric words, by one thread of the host or of a kernel. After one that
// succeeds, the caller sees the data that was ordered before the word's update.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RAILYARD_ROC_HALF_WAIT_AS(F, R, T, N, call, action) \
  RAILYARD_ROC_BY_VALUE(T) F(R, N, call, (T* ivar, int cmp, ::railyard::detail::Given<Value> cmp_value), (), \
                             core.action(::railyard::roc::native(ivar), cmp, ::railyard::roc::native_value(cmp_value)))
#define RAILYARD_ROC_HALF_WAIT(F, T, N) \
  RAILYARD_ROC_HALF_WAIT_AS(F, void, T, N, _wait_until, wait) RAILYARD_ROC_HALF_WAIT_AS(F, int, T, N, _test, test)

namespace rocshmem {
RAILYARD_TYPES_SCALAR(RAILYARD_ROWS_WAIT, RAILYARD_ROC_BOTH)
RAILYARD_ROC_TYPES_HALF(RAILYARD_ROC_HALF_WAIT, RAILYARD_ROC_BOTH)
}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
