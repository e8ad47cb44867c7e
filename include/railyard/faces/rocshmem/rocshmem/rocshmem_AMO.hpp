#pragma once

// Atomics, by one thread of the host or of a kernel. A fetching one has happened when it returns the old value; the
// others are ordered and completed like puts.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
// Unlike OpenSHMEM's, the fetch takes no pointer to const, and floating-point numbers can be added.
#define RAILYARD_ROC_WORD_ATOMICS(F, T, N) \
  RAILYARD_ROWS_ATOMIC_SET(F, T, N) RAILYARD_ROWS_ATOMIC_ADD(F, T, N) \
  F##_CTX(T, N, _atomic_fetch, (T* source, int pe), (), core.load(source, pe))

namespace rocshmem {
RAILYARD_TYPES_WORD(RAILYARD_ROC_WORD_ATOMICS, RAILYARD_ROC_BOTH)
RAILYARD_TYPES_COUNTER(RAILYARD_ROWS_ATOMIC_INTEGER, RAILYARD_ROC_BOTH)
RAILYARD_TYPES_MASK(RAILYARD_ROWS_ATOMIC_BITWISE, RAILYARD_ROC_BOTH)
}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
