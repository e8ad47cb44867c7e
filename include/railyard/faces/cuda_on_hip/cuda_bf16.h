#pragma once

#if defined(__HIPCC__) && __has_include(<hip/hip_bf16.h>)
#include <hip/hip_bf16.h>

using __nv_bfloat16 = __hip_bfloat16;
#else
#include <railyard/faces/nv/narrow_float.hpp>

using __nv_bfloat16 = railyard::nvshmem::NarrowFloat<railyard::BFloat16>;
RAILYARD_NV_NARROW_FUNCTIONS(__nv_bfloat16, bfloat16)
#endif

using nv_bfloat16 = __nv_bfloat16;
