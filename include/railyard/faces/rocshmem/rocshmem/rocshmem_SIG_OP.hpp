#pragma once

// Puts with a signal, by one thread or by all threads of a group, which signals once. Whoever sees the signal through
// a wait, a test or rocshmem_signal_fetch sees the data. That call reads a word of the caller's own PE.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
#define RAILYARD_ROC_SIGNALS(F) \
  RAILYARD_TYPES_SCALAR(RAILYARD_ROWS_PUT_SIGNAL, F) RAILYARD_ROWS_PUT_SIGNAL_SIZED(F, void, , mem, 1) \
  F(uint64_t, , _signal_fetch, (const uint64_t* sig_addr), (), core.fetch_signal(sig_addr))

namespace rocshmem {
RAILYARD_ROC_SIGNALS(RAILYARD_ROC_BOTH) RAILYARD_ROC_SIGNALS(RAILYARD_ROC_WAVE) RAILYARD_ROC_SIGNALS(RAILYARD_ROC_WG)
}
// clang-format on
