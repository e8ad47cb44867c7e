#pragma once

#if defined(RAILYARD_GPU_TARGET) || defined(__HIPCC__)
#include <hip/hip_fp16.h>
#else
#include <railyard/faces/nv/narrow_float.hpp>

using __half = railyard::nvshmem::NarrowFloat<railyard::Half>;
using half = __half;
RAILYARD_NV_NARROW_FUNCTIONS(__half, half)
#endif
