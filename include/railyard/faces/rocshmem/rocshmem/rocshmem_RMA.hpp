#pragma once

// Puts and gets by one thread of the host or of a kernel. A put returns when its source may be reused, and a get when
// its data has arrived; the _nbi forms need a quiet for that. Only a fence orders puts, and only a quiet completes
// them.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
namespace rocshmem {
RAILYARD_TYPES_SCALAR(RAILYARD_ROWS_ELEMENT, RAILYARD_ROC_BOTH)
RAILYARD_TYPES_SCALAR(RAILYARD_ROWS_RMA, RAILYARD_ROC_BOTH) RAILYARD_ROWS_RMA_SIZED(RAILYARD_ROC_BOTH, void, , mem, 1)
}
// clang-format on
