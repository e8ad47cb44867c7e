#pragma once

// rocSHMEM's emitters for the rows of railyard/detail/api/rows.h. An emitter's name says who calls the function: a host
// thread, a kernel's thread, either of them, or all threads of a wavefront or a work-group.

#include <railyard/faces/roc/host.hpp>
// Only now, so that a wrong language standard is the first error.
#include <hip/hip_runtime.h>

// rocSHMEM's build scripts pass no definitions, so the host's files of a GPU program are known by HIP's own header.
#if defined(HIP_INCLUDE_HIP_HIP_RUNTIME_H) && !defined(RAILYARD_GPU_TARGET)
#define RAILYARD_GPU_TARGET
#endif

#include <railyard/detail/api/inline_rows.hpp>
#include <railyard/faces/roc/halves.hpp>

// clang-format off
#define RAILYARD_ROC_HOST(...) RAILYARD_INLINE(HOST, ::railyard::roc::Rocshmem, rocshmem, , Thread, __VA_ARGS__)
#define RAILYARD_ROC_HOST_CTX(...) RAILYARD_INLINE_CTX(HOST, ::railyard::roc::Rocshmem, rocshmem, , Thread, __VA_ARGS__)
#define RAILYARD_ROC_THREAD(...) RAILYARD_INLINE(KERNEL, ::railyard::roc::Rocshmem, rocshmem, , Thread, __VA_ARGS__)
#define RAILYARD_ROC_THREAD_CTX(...) RAILYARD_INLINE_CTX(KERNEL, ::railyard::roc::Rocshmem, rocshmem, , Thread, __VA_ARGS__)
#define RAILYARD_ROC_BOTH(...) RAILYARD_INLINE(BOTH, ::railyard::roc::Rocshmem, rocshmem, , Thread, __VA_ARGS__)
#define RAILYARD_ROC_BOTH_CTX(...) RAILYARD_INLINE_CTX(BOTH, ::railyard::roc::Rocshmem, rocshmem, , Thread, __VA_ARGS__)
#define RAILYARD_ROC_WAVE(...) RAILYARD_INLINE(KERNEL, ::railyard::roc::Rocshmem, rocshmem, _wave, Wave, __VA_ARGS__)
#define RAILYARD_ROC_WAVE_CTX(...) RAILYARD_INLINE_CTX(KERNEL, ::railyard::roc::Rocshmem, rocshmem, _wave, Wave, __VA_ARGS__)
#define RAILYARD_ROC_WG(...) RAILYARD_INLINE(KERNEL, ::railyard::roc::Rocshmem, rocshmem, _wg, Block, __VA_ARGS__)
#define RAILYARD_ROC_WG_CTX(...) RAILYARD_INLINE_CTX(KERNEL, ::railyard::roc::Rocshmem, rocshmem, _wg, Block, __VA_ARGS__)

// For a work-group's calls that have `_wg` in the middle of their names, and not at the end.
#define RAILYARD_ROC_BLOCK(...) RAILYARD_INLINE(KERNEL, ::railyard::roc::Rocshmem, rocshmem, , Block, __VA_ARGS__)
#define RAILYARD_ROC_BLOCK_CTX(...) RAILYARD_INLINE_CTX(KERNEL, ::railyard::roc::Rocshmem, rocshmem, , Block, __VA_ARGS__)

/// A row that has only the form with a context. The rest is a call of a member of `core`.
#define RAILYARD_ROC_ONLY_CTX(F, R, N, call, parameters, ...) \
  F(R, _ctx##N, call, (rocshmem_ctx_t ctx RAILYARD_AFTER_COMMA parameters), (), core.on(ctx).__VA_ARGS__)

/// The transfers of a half type. A row that takes one by value is a template, whose type need not
/// be complete before the call.
#define RAILYARD_ROC_HALF_RMA(F, T, N) RAILYARD_ROWS_RMA_SIZED(F, T, N, , 2)
#define RAILYARD_ROC_BY_VALUE(T) template <class Value = T>  // NOLINT(bugprone-macro-parentheses)

/// A row for one of the functions of host.hpp.
#define RAILYARD_ROC_OWN(R, name, parameters, function, ...) \
  RAILYARD_ROC_HOST(R, , name, parameters, (), ::railyard::roc::host::function(core.call() __VA_OPT__(, ) __VA_ARGS__))
// clang-format on
