#pragma once

// Puts and gets by a wavefront or a work-group. All its threads make the call, with the same arguments, and share the
// copy. The ordering is that of rocshmem_RMA.hpp.

#include "rocshmem_RMA.hpp"

// clang-format off
namespace rocshmem {
RAILYARD_ROC_TYPES_HALF(RAILYARD_ROC_HALF_RMA, RAILYARD_ROC_WAVE) RAILYARD_ROC_TYPES_HALF(RAILYARD_ROC_HALF_RMA, RAILYARD_ROC_WG)
RAILYARD_TYPES_SCALAR(RAILYARD_ROWS_RMA, RAILYARD_ROC_WAVE) RAILYARD_ROWS_RMA_SIZED(RAILYARD_ROC_WAVE, void, , mem, 1)
RAILYARD_TYPES_SCALAR(RAILYARD_ROWS_RMA, RAILYARD_ROC_WG) RAILYARD_ROWS_RMA_SIZED(RAILYARD_ROC_WG, void, , mem, 1)
}
// clang-format on
