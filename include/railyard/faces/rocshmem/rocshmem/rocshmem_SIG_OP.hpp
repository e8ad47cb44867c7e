#pragma once

// Puts with a signal.

#include <railyard/faces/roc/rows.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RAILYARD_ROC_SIGNAL(SIDE, T, name, action, W, blocking) \
  RAILYARD_ROC_CTX(SIDE, void, name, \
                   (T* dest, const T* source, size_t nelems, uint64_t* sig_addr, uint64_t signal, int sig_op, int pe), \
                   action, (dest, source, nelems, W, sig_addr, signal, sig_op, pe, blocking))
#define RAILYARD_ROC_SIGNALS(T, name, W, blocking) \
  RAILYARD_ROC_SIGNAL(BOTH, T, name, put_signal, W, blocking) \
  RAILYARD_ROC_SIGNAL(KERNEL, T, name##_wave, put_signal<::railyard::Wave>, W, blocking) \
  RAILYARD_ROC_SIGNAL(KERNEL, T, name##_wg, put_signal<::railyard::Block>, W, blocking)
#define RAILYARD_ROC_SIG_OP(F, T, N) \
  RAILYARD_ROC_SIGNALS(T, N##_put_signal, sizeof(T), true) \
  RAILYARD_ROC_SIGNALS(T, N##_put_signal_nbi, sizeof(T), false)

namespace rocshmem {
RAILYARD_TYPES_SCALAR(RAILYARD_ROC_SIG_OP, )
RAILYARD_ROC_SIGNALS(void, _putmem_signal, 1, true)
RAILYARD_ROC_SIGNALS(void, _putmem_signal_nbi, 1, false)
RAILYARD_ROC_BOTH(uint64_t, _signal_fetch, (const uint64_t* sig_addr), fetch_signal, (sig_addr))
RAILYARD_ROC_KERNEL(uint64_t, _signal_fetch_wave, (const uint64_t* sig_addr), fetch_signal<::railyard::Wave>, (sig_addr))
RAILYARD_ROC_KERNEL(uint64_t, _signal_fetch_wg, (const uint64_t* sig_addr), fetch_signal<::railyard::Block>, (sig_addr))
}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
