#pragma once

// rocSHMEM's calls are listed in rows, and each row becomes an inline function:
//
//   RAILYARD_ROC_<SIDE>(result, _name, (parameters), action, (its arguments))
//
// The action is a function of host.hpp, of kernel.hpp or of both. RAILYARD_ROC_CTX(<SIDE>, ...) makes a form with a
// context and one without. One function serves both sides, so that a reference to it is never ambiguous.

#include <hip/hip_runtime.h>
#include <railyard/faces/types.h>

#include <railyard/faces/roc/host.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define RAILYARD_ROC_AFTER(...) __VA_OPT__(, ) __VA_ARGS__
#define RAILYARD_ROC_ON_HOST(name, action, arguments) \
  ::railyard::roc::host::action("rocshmem" #name RAILYARD_ROC_AFTER arguments)
#define RAILYARD_ROC_ON_KERNEL(name, action, arguments) ::railyard::roc::kernel::action arguments

#define RAILYARD_ROC_HOST(R, name, parameters, action, arguments) \
  inline R rocshmem##name parameters { return static_cast<R>(RAILYARD_ROC_ON_HOST(name, action, arguments)); }

#if defined(__HIPCC__) || defined(__CUDACC__) || !defined(RAILYARD_GPU_TARGET)
#include <railyard/faces/roc/kernel.hpp>
#define RAILYARD_ROC_KERNEL(R, name, parameters, action, arguments) \
  __device__ inline R rocshmem##name parameters { return static_cast<R>(::railyard::roc::kernel::action arguments); }
#else
#define RAILYARD_ROC_KERNEL(...)  // a file of a GPU program that the host's compiler builds
#endif

#if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)
#define RAILYARD_ROC_ON_EITHER RAILYARD_ROC_ON_KERNEL
#elif defined(__HIPCC__) || defined(__CUDACC__) || defined(RAILYARD_GPU_TARGET)
#define RAILYARD_ROC_ON_EITHER RAILYARD_ROC_ON_HOST
#else
#define RAILYARD_ROC_ON_EITHER(...) \
  (::railyard::cpu::position.in_kernel ? RAILYARD_ROC_ON_KERNEL(__VA_ARGS__) : RAILYARD_ROC_ON_HOST(__VA_ARGS__))
#endif

#define RAILYARD_ROC_BOTH(R, name, parameters, action, arguments)           \
  RAILYARD_ANYWHERE R rocshmem##name parameters {                           \
    return static_cast<R>(RAILYARD_ROC_ON_EITHER(name, action, arguments)); \
  }

#define RAILYARD_ROC_CTX(SIDE, R, name, parameters, action, arguments)                           \
  RAILYARD_ROC_##SIDE(R, _ctx##name, (rocshmem_ctx_t ctx RAILYARD_ROC_AFTER parameters), action, \
                      (ctx RAILYARD_ROC_AFTER arguments))                                        \
      RAILYARD_ROC_##SIDE(R, name, parameters, action,                                           \
                          (::railyard::roc::default_context() RAILYARD_ROC_AFTER arguments))
// NOLINTEND(bugprone-macro-parentheses)
