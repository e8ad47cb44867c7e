#pragma once

// Atomics.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RAILYARD_ROC_UPDATES(T, name, fetching_name, op) \
  RAILYARD_ROC_CTX(BOTH, void, name, (T* dest, T value, int pe), update, (dest, ::railyard::Atomic::op, value, pe)) \
  RAILYARD_ROC_CTX(BOTH, T, fetching_name, (T* dest, T value, int pe), \
                   fetch_update, (dest, ::railyard::Atomic::op, value, pe))

#define RAILYARD_ROC_WORD_ATOMICS(F, T, N) \
  RAILYARD_ROC_UPDATES(T, N##_atomic_set, N##_atomic_swap, set) \
  RAILYARD_ROC_UPDATES(T, N##_atomic_add, N##_atomic_fetch_add, add) \
  RAILYARD_ROC_CTX(BOTH, T, N##_atomic_fetch, (T* source, int pe), load, (source, pe))

#define RAILYARD_ROC_COUNTER_ATOMICS(F, T, N) \
  RAILYARD_ROC_CTX(BOTH, void, N##_atomic_inc, (T* dest, int pe), update, (dest, ::railyard::Atomic::add, 1, pe)) \
  RAILYARD_ROC_CTX(BOTH, T, N##_atomic_fetch_inc, (T* dest, int pe), fetch_update, (dest, ::railyard::Atomic::add, 1, pe)) \
  RAILYARD_ROC_CTX(BOTH, T, N##_atomic_compare_swap, (T* dest, T cond, T value, int pe), swap_if, (dest, cond, value, pe))

#define RAILYARD_ROC_MASK_ATOMICS(F, T, N) \
  RAILYARD_ROC_UPDATES(T, N##_atomic_and, N##_atomic_fetch_and, bit_and) \
  RAILYARD_ROC_UPDATES(T, N##_atomic_or, N##_atomic_fetch_or, bit_or) \
  RAILYARD_ROC_UPDATES(T, N##_atomic_xor, N##_atomic_fetch_xor, bit_xor)

namespace rocshmem {
RAILYARD_TYPES_WORD(RAILYARD_ROC_WORD_ATOMICS, )
RAILYARD_TYPES_COUNTER(RAILYARD_ROC_COUNTER_ATOMICS, )
RAILYARD_TYPES_MASK(RAILYARD_ROC_MASK_ATOMICS, )
}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
