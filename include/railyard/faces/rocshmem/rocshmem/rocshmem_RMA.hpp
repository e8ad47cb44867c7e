#pragma once

// Transfers by one thread of the host or of a kernel.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)

/// N is the type's part of a name, M is "mem" or nothing, G the group's suffix, and W the bytes of an element.
#define RAILYARD_ROC_TRANSFERS(SIDE, T, N, M, W, G, Group) \
  RAILYARD_ROC_TRANSFER(SIDE, T, N##_put##M##G, put Group, W, true) \
  RAILYARD_ROC_TRANSFER(SIDE, T, N##_get##M##G, get Group, W, true) \
  RAILYARD_ROC_TRANSFER(SIDE, T, N##_put##M##_nbi##G, put Group, W, false) \
  RAILYARD_ROC_TRANSFER(SIDE, T, N##_get##M##_nbi##G, get Group, W, false)
#define RAILYARD_ROC_TRANSFER(SIDE, T, name, action, W, blocking) \
  RAILYARD_ROC_CTX(SIDE, void, name, (T* dest, const T* source, size_t nelems, int pe), \
                   action, (dest, source, nelems, W, pe, blocking))

#define RAILYARD_ROC_RMA(F, T, N) \
  RAILYARD_ROC_TRANSFERS(BOTH, T, N, , sizeof(T), , ) \
  RAILYARD_ROC_CTX(BOTH, void, N##_p, (T* dest, T value, int pe), p, (dest, value, pe)) \
  RAILYARD_ROC_CTX(BOTH, T, N##_g, (const T* source, int pe), g, (source, pe))

namespace rocshmem {
RAILYARD_TYPES_SCALAR(RAILYARD_ROC_RMA, )
RAILYARD_ROC_TRANSFERS(BOTH, void, , mem, 1, , )
}

// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
