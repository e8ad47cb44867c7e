#pragma once

#include <railyard/faces/cuda_on_hip/cuda_bf16.h>

using __hip_bfloat16 = __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)
