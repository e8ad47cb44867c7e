#pragma once

// Waits and tests on the caller's own symmetric words, by one thread of the host or of a kernel. After one that
// succeeds, the caller sees the data that was ordered before the word's update.

#include <railyard/faces/roc/rows.hpp>

namespace rocshmem {
RAILYARD_TYPES_SCALAR(RAILYARD_ROWS_WAIT, RAILYARD_ROC_BOTH)
}
