#pragma once

// The types of rocSHMEM's `half` and `bfloat16` calls. They are the vendors', whose headers are slow to compile, and
// whose conversions PyTorch turns off. So they are only declared here, and the calls work on their bits.

#include <hip/hip_runtime.h>

#include <railyard/floats.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier)
#if !defined(RAILYARD_GPU_TARGET)
#include <railyard/faces/nv/narrow_float.hpp>
using __half = railyard::nvshmem::NarrowFloat<railyard::Half>;
using __hip_bfloat16 = railyard::nvshmem::NarrowFloat<railyard::BFloat16>;
#elif defined(__CUDA_RUNTIME_API_H__)
struct __half;
struct __nv_bfloat16;
using __hip_bfloat16 = __nv_bfloat16;
#else
struct __half;
struct __hip_bfloat16;
#endif
// NOLINTEND(bugprone-reserved-identifier)

/// As the lists of railyard/detail/api/types.h.
#define RAILYARD_ROC_TYPES_HALF(M, F) M(F, ::__half, _half) M(F, ::__hip_bfloat16, _bfloat16)

namespace railyard::roc {

/// The type that the library computes with, for one that a call takes.
template <class T>
using Native = std::conditional_t<std::is_same_v<T, ::__half>, Half,
                                  std::conditional_t<std::is_same_v<T, ::__hip_bfloat16>, BFloat16, T>>;

template <class T>
RAILYARD_ANYWHERE Native<T>* native(const T* address) {
  return reinterpret_cast<Native<T>*>(const_cast<T*>(address));
}

template <class T>
RAILYARD_ANYWHERE Native<T> native_value(const T& value) {
  return detail::same_bits<Native<T>>(value);
}

}  // namespace railyard::roc
