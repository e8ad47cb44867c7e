#pragma once

// Puts and gets by one thread of the host or of a kernel. A put returns when its source may be reused, and a get when
// its data has arrived; the _nbi forms need a quiet for that. Only a fence orders puts, and only a quiet completes
// them.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
#define RAILYARD_ROC_HALF_P(T) (T* dest, ::railyard::detail::Given<Value> value, int pe)  // NOLINT(bugprone-macro-parentheses)
#define RAILYARD_ROC_HALF_ELEMENT(F, T, N) \
  RAILYARD_ROC_BY_VALUE(T) F(void, N, _p, RAILYARD_ROC_HALF_P(T), (), \
                             core.p(::railyard::roc::native(dest), ::railyard::roc::native_value(value), pe)) \
  RAILYARD_ROC_BY_VALUE(T) RAILYARD_ROC_ONLY_CTX(F, void, N, _p, RAILYARD_ROC_HALF_P(T), \
                                                 p(::railyard::roc::native(dest), ::railyard::roc::native_value(value), pe)) \
  RAILYARD_ROC_BY_VALUE(T) F(Value, N, _g, (const T* source, int pe), (), \
                             ::railyard::detail::same_bits<Value>(core.g(::railyard::roc::native(source), pe))) \
  RAILYARD_ROC_BY_VALUE(T) F(Value, _ctx##N, _g, (rocshmem_ctx_t ctx, const T* source, int pe), (), \
                             ::railyard::detail::same_bits<Value>(core.on(ctx).g(::railyard::roc::native(source), pe)))

namespace rocshmem {
RAILYARD_ROC_TYPES_HALF(RAILYARD_ROC_HALF_ELEMENT, RAILYARD_ROC_BOTH)
RAILYARD_ROC_TYPES_HALF(RAILYARD_ROC_HALF_RMA, RAILYARD_ROC_BOTH)
RAILYARD_TYPES_SCALAR(RAILYARD_ROWS_ELEMENT, RAILYARD_ROC_BOTH)
RAILYARD_TYPES_SCALAR(RAILYARD_ROWS_RMA, RAILYARD_ROC_BOTH) RAILYARD_ROWS_RMA_SIZED(RAILYARD_ROC_BOTH, void, , mem, 1)
}
// clang-format on
