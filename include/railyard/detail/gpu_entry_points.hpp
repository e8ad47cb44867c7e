#pragma once

// What the HIP and CUDA libraries add to entry_points.hpp. A status is a hipError_t or a cudaError_t.

#include <railyard/error.hpp>

namespace railyard::detail {

/// Makes the call with the PE's GPU current, which it is not by default in a thread other than init's.
RAILYARD_API int on_job_gpu(int (*call)(void*), void* argument);

/// How many PEs run their kernels on that GPU.
RAILYARD_API int pes_on_job_gpu();

[[noreturn]] RAILYARD_API void fail_to_launch(int status);

}  // namespace railyard::detail
