#pragma once

#include <cassert>
#include <cstdio>
#include <railyard/faces/hip/indices.hpp>

#include "hip_runtime_api.h"

#define HIP_KERNEL_NAME(...) __VA_ARGS__

// clang-format off
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, blocks, threads, shared_bytes, stream, ...) \
  (kernel)<<<(blocks), (threads), (shared_bytes), (stream)>>>(__VA_ARGS__)
// clang-format on
