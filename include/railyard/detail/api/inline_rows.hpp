#pragma once

// Turns the rows of rows.h into inline functions for the host, for kernels or for both. An API defines each of its
// emitters in one line:
//
//   #define EMITTER(...) RAILYARD_INLINE(side, Api, prefix, suffix, Group, __VA_ARGS__)
//   #define EMITTER_CTX(...) RAILYARD_INLINE_CTX(side, Api, prefix, suffix, Group, __VA_ARGS__)
//
// `side` is HOST, KERNEL or BOTH. With BOTH one function serves either side, so a reference to it is never ambiguous.
// `Api` is the traits class, whose member type Host is HostCalls or derives from it. `Group` is Thread, Wave or Block.

#include <hip/hip_runtime.h>
#include <railyard/detail/api/rows.h>

#include <railyard/detail/api/host_calls.hpp>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RAILYARD_AFTER_COMMA(...) __VA_OPT__(, ) __VA_ARGS__

#define RAILYARD_INLINE(side, Api, prefix, suffix, Group, R, N, call, parameters, arguments, ...) \
  RAILYARD_INLINE_##side(R, prefix##N##call##suffix, parameters, Api, Group, ::railyard::detail::ApiContext{}, __VA_ARGS__)
#define RAILYARD_INLINE_CTX(side, Api, prefix, suffix, Group, R, N, call, parameters, arguments, ...) \
  RAILYARD_INLINE(side, Api, prefix, suffix, Group, R, N, call, parameters, arguments, __VA_ARGS__) \
  RAILYARD_INLINE_##side(R, prefix##_ctx##N##call##suffix, (Api::ContextHandle ctx RAILYARD_AFTER_COMMA parameters), \
                         Api, Group, Api::context_of(ctx), __VA_ARGS__)

#define RAILYARD_INLINE_HOST(R, name, parameters, ...) inline R name parameters RAILYARD_HOST_BODY(R, name, __VA_ARGS__)
#define RAILYARD_INLINE_BOTH(R, name, parameters, ...) \
  RAILYARD_ANYWHERE R name parameters RAILYARD_EITHER_BODY(R, name, __VA_ARGS__)

#if defined(__HIPCC__) || defined(__CUDACC__) || !defined(RAILYARD_GPU_TARGET)
#include <railyard/detail/api/kernel_calls.hpp>
#define RAILYARD_INLINE_KERNEL(R, name, parameters, ...) \
  __device__ inline R name parameters RAILYARD_KERNEL_BODY(R, name, __VA_ARGS__)
#else
#define RAILYARD_INLINE_KERNEL(...)  // a file of a GPU program that the host's compiler builds
#endif

#define RAILYARD_HOST_BODY(R, name, Api, Group, context, ...) \
  { [[maybe_unused]] const Api::Host core(#name, context); return static_cast<R>(__VA_ARGS__); }
#define RAILYARD_KERNEL_BODY(R, name, Api, Group, context, ...) \
  { [[maybe_unused]] const ::railyard::detail::KernelCalls<Api, ::railyard::Group> core(context); \
    return static_cast<R>(__VA_ARGS__); }

// A GPU compiler builds each side in a pass of its own. The CPU target has to ask at run time.
#if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)
#define RAILYARD_EITHER_BODY RAILYARD_KERNEL_BODY
#elif defined(__HIPCC__) || defined(__CUDACC__) || defined(RAILYARD_GPU_TARGET)
#define RAILYARD_EITHER_BODY RAILYARD_HOST_BODY
#else
#define RAILYARD_EITHER_BODY(...) \
  { if (::railyard::cpu::position.in_kernel) RAILYARD_KERNEL_BODY(__VA_ARGS__) else RAILYARD_HOST_BODY(__VA_ARGS__) }
#endif
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
