#pragma once

// Of CUDA's driver API, only the handles that NVSHMEM's calls take.

#include "cuda_runtime_api.h"

using CUmodule = hipModule_t;
using CUstream = hipStream_t;
