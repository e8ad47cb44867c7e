#pragma once

// Puts with a signal, by one thread or by all threads of a group, which signals once. Whoever sees the signal through
// a wait, a test or rocshmem_signal_fetch sees the data. That call reads a word of the caller's own PE.
// rocshmem_signal_set and _add are a signal with no data, and are ordered and completed like puts.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
#define RAILYARD_ROC_HALF_PUT_SIGNAL(F, T, N) RAILYARD_ROWS_PUT_SIGNAL_SIZED(F, T, N, , 2)
#define RAILYARD_ROC_SIGNALS(F) \
  RAILYARD_ROC_TYPES_HALF(RAILYARD_ROC_HALF_PUT_SIGNAL, F) \
  RAILYARD_TYPES_SCALAR(RAILYARD_ROWS_PUT_SIGNAL, F) RAILYARD_ROWS_PUT_SIGNAL_SIZED(F, void, , mem, 1) \
  F(uint64_t, , _signal_fetch, (const uint64_t* sig_addr), (), core.fetch_signal(sig_addr))

namespace rocshmem {
RAILYARD_ROC_SIGNALS(RAILYARD_ROC_BOTH) RAILYARD_ROC_SIGNALS(RAILYARD_ROC_WAVE) RAILYARD_ROC_SIGNALS(RAILYARD_ROC_WG)
RAILYARD_ROC_BOTH_CTX(void, , _signal_set, (uint64_t* sig_addr, uint64_t signal, int pe), (),
                      core.update(sig_addr, ::railyard::Atomic::set, signal, pe))
RAILYARD_ROC_BOTH_CTX(void, , _signal_add, (uint64_t* sig_addr, uint64_t signal, int pe), (),
                      core.update(sig_addr, ::railyard::Atomic::add, signal, pe))
RAILYARD_ROC_BOTH(uint64_t, , _signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value), (),
                  core.wait(sig_addr, cmp, cmp_value))
}
// clang-format on
