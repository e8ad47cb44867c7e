#pragma once

// NVSHMEM's emitters for the rows of railyard/detail/api/rows.h, and its lists of types. An emitter's name says who
// calls the function: a host thread, a kernel's thread, either of them, all threads of a warp or a block, or a stream.

// NVSHMEM's headers bring all of these, and programs count on it.
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#if defined(__CUDACC__)
#include <cooperative_groups.h>
#endif

#include <cassert>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <railyard/detail/api/inline_rows.hpp>
#include <railyard/faces/nv/host.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RAILYARD_NV_ROW(side, prefix, suffix, Group, ...) \
  RAILYARD_INLINE(side, ::railyard::nvshmem::Nvshmem, prefix, suffix, Group, __VA_ARGS__)

#define RAILYARD_NV_HOST(...) RAILYARD_NV_ROW(HOST, nvshmem, , Thread, __VA_ARGS__)
#define RAILYARD_NV_THREAD(...) RAILYARD_NV_ROW(KERNEL, nvshmem, , Thread, __VA_ARGS__)
#define RAILYARD_NV_BOTH(...) RAILYARD_NV_ROW(BOTH, nvshmem, , Thread, __VA_ARGS__)
#define RAILYARD_NVX_HOST(...) RAILYARD_NV_ROW(HOST, nvshmemx, , Thread, __VA_ARGS__)
#define RAILYARD_NVX_BOTH(...) RAILYARD_NV_ROW(BOTH, nvshmemx, , Thread, __VA_ARGS__)
#define RAILYARD_NVX_WARP(...) RAILYARD_NV_ROW(KERNEL, nvshmemx, _warp, Wave, __VA_ARGS__)
#define RAILYARD_NVX_BLOCK(...) RAILYARD_NV_ROW(KERNEL, nvshmemx, _block, Block, __VA_ARGS__)

#define RAILYARD_NV_BEFORE_COMMA(...) __VA_ARGS__ __VA_OPT__(, )
#define RAILYARD_NVX_STREAM(R, N, call, parameters, arguments, ...) \
  inline R nvshmemx##N##call##_on_stream(RAILYARD_NV_BEFORE_COMMA parameters cudaStream_t stream) { \
    const ::railyard::nvshmem::StreamCalls core(__func__, stream); \
    return static_cast<R>(__VA_ARGS__); \
  }

/// The forms that name a queue pair. The library picks the queue pairs, so every handle means the same.
#define RAILYARD_NVX_QP_ROW(suffix, Group, R, N, call, parameters, ...) \
  RAILYARD_NV_ROW(KERNEL, nvshmemx_qp, suffix, Group, R, N, call, (RAILYARD_UNWRAP parameters, nvshmemx_qp_handle_t), \
                  __VA_ARGS__)
#define RAILYARD_NVX_QP_CTX(...) RAILYARD_NVX_QP_ROW(, Thread, __VA_ARGS__)
#define RAILYARD_NVX_QP_WARP_CTX(...) RAILYARD_NVX_QP_ROW(_warp, Wave, __VA_ARGS__)
#define RAILYARD_NVX_QP_BLOCK_CTX(...) RAILYARD_NVX_QP_ROW(_block, Block, __VA_ARGS__)

// No row has a form with a context.
#define RAILYARD_NV_THREAD_CTX RAILYARD_NV_THREAD
#define RAILYARD_NV_BOTH_CTX RAILYARD_NV_BOTH
#define RAILYARD_NVX_WARP_CTX RAILYARD_NVX_WARP
#define RAILYARD_NVX_BLOCK_CTX RAILYARD_NVX_BLOCK
#define RAILYARD_NVX_STREAM_CTX RAILYARD_NVX_STREAM

/// Calls M(emitter) for a warp, a block and a stream.
#define RAILYARD_NV_SCOPES(M) M(RAILYARD_NVX_WARP) M(RAILYARD_NVX_BLOCK) M(RAILYARD_NVX_STREAM)

#define RAILYARD_NV_TYPES(M, F) RAILYARD_TYPES_SCALAR(M, F) M(F, __half, _half) M(F, __nv_bfloat16, _bfloat16)
#define RAILYARD_NV_SIZES(M, F) \
  M(F, void, , 8, 1) M(F, void, , 16, 2) M(F, void, , 32, 4) M(F, void, , 64, 8) M(F, void, , 128, 16)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
