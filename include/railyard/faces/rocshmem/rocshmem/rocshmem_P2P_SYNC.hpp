#pragma once

// Waits and tests.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)

/// V is "_vector" or nothing. `last` is the last parameter, and the rest are the one reference and the many.
#define RAILYARD_ROC_WAITS(T, N, V, last, ...) \
  RAILYARD_ROC_BOTH(void, N##_wait_until_all##V, (T* ivars, size_t nelems, const int* status, int cmp, last), \
                    wait_many, (::railyard::detail::Quantifier::all, ivars, nelems, nullptr, status, cmp, __VA_ARGS__)) \
  RAILYARD_ROC_BOTH(size_t, N##_wait_until_any##V, (T* ivars, size_t nelems, const int* status, int cmp, last), \
                    wait_many, (::railyard::detail::Quantifier::any, ivars, nelems, nullptr, status, cmp, __VA_ARGS__)) \
  RAILYARD_ROC_BOTH(size_t, N##_wait_until_some##V, \
                    (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, last), \
                    wait_many, (::railyard::detail::Quantifier::some, ivars, nelems, indices, status, cmp, __VA_ARGS__))

#define RAILYARD_ROC_P2P_SYNC(F, T, N) \
  RAILYARD_ROC_BOTH(void, N##_wait_until, (T* ivars, int cmp, T val), wait, (ivars, cmp, val)) \
  RAILYARD_ROC_BOTH(int, N##_test, (T* ivars, int cmp, T val), test, (ivars, cmp, val)) \
  RAILYARD_ROC_WAITS(T, N, , T val, val, nullptr) \
  RAILYARD_ROC_WAITS(T, N, _vector, T* vals, 0, vals)

namespace rocshmem {
RAILYARD_TYPES_SCALAR(RAILYARD_ROC_P2P_SYNC, )
}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
