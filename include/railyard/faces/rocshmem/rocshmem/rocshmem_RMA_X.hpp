#pragma once

// Transfers by a wavefront or a work-group.

#include "rocshmem_RMA.hpp"

// clang-format off
#define RAILYARD_ROC_GROUP_TRANSFERS(T, N, M, W) \
  RAILYARD_ROC_TRANSFERS(KERNEL, T, N, M, W, _wave, <::railyard::Wave>) \
  RAILYARD_ROC_TRANSFERS(KERNEL, T, N, M, W, _wg, <::railyard::Block>)
#define RAILYARD_ROC_RMA_X(F, T, N) RAILYARD_ROC_GROUP_TRANSFERS(T, N, , sizeof(T))

namespace rocshmem {
RAILYARD_TYPES_SCALAR(RAILYARD_ROC_RMA_X, )
RAILYARD_ROC_GROUP_TRANSFERS(void, , mem, 1)
}
// clang-format on
