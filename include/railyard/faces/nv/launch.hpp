#pragma once

// The launch of a kernel whose blocks all run at once, so that they may wait for each other and for other PEs. It runs
// in the program's own code, since each copy of a GPU runtime knows only its own kernels.

#include <railyard/detail/gpu_entry_points.hpp>
#include <railyard/faces/nv/rows.hpp>

namespace railyard::nvshmem {

#if defined(RAILYARD_GPU_TARGET) || defined(__HIPCC__) || defined(__CUDACC__)
template <class Kernel>
const void* launchable(Kernel* kernel) {
  return reinterpret_cast<const void*>(kernel);
}

inline int pes_on_device() { return detail::pes_on_job_gpu(); }
#else
template <class Kernel>
Kernel* launchable(Kernel* kernel) {
  static_assert(std::is_function_v<Kernel>, "the CPU target needs the kernel's parameters: pass it without a cast");
  return kernel;
}

inline int pes_on_device() { return 1; }
#endif

inline int launch_status(const Nvshmem::Host& core, hipError_t status) {
  return status == hipSuccess ? 0 : core.refuse(hipGetErrorString(status), NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED);
}

template <class Kernel>
int count_resident_blocks(const Nvshmem::Host& core, Kernel* kernel, dim3 threads, size_t shared_bytes, int* blocks) {
  core.team_of(NVSHMEM_TEAM_WORLD);  // needs a job, and tells a library that was loaded after init
  int device = 0;
  int processors = 0;
  int each = 0;
  hipError_t status = hipGetDevice(&device);
  if (status == hipSuccess) status = hipDeviceGetAttribute(&processors, hipDeviceAttributeMultiprocessorCount, device);
  if (status == hipSuccess) {
    const auto size = static_cast<int>(threads.x * threads.y * threads.z);
    status = hipOccupancyMaxActiveBlocksPerMultiprocessor(&each, launchable(kernel), size, shared_bytes);
  }
  *blocks = processors * each / pes_on_device();
  return launch_status(core, status);
}

}  // namespace railyard::nvshmem

/// `kernel` is a kernel, or on a GPU also one that has been cast to a pointer to void.
template <class Kernel>
int nvshmemx_collective_launch_query_gridsize(Kernel* kernel, dim3 threads, void** /*arguments*/, size_t shared_bytes,
                                              int* gridsize) {
  return railyard::nvshmem::count_resident_blocks(railyard::nvshmem::Nvshmem::Host(__func__), kernel, threads,
                                                  shared_bytes, gridsize);
}

/// A grid of no blocks stands for the largest.
template <class Kernel>
int nvshmemx_collective_launch(Kernel* kernel, dim3 blocks, dim3 threads, void** arguments, size_t shared_bytes,
                               cudaStream_t stream) {
  namespace layer = railyard::nvshmem;
  const layer::Nvshmem::Host core(__func__);
  int most = 0;
  if (const int status = layer::count_resident_blocks(core, kernel, threads, shared_bytes, &most)) return status;
  const size_t wanted = size_t{blocks.x} * blocks.y * blocks.z;
  if (wanted > static_cast<size_t>(most)) {
    return core.refuse("the blocks cannot all run at once; nvshmemx_collective_launch_query_gridsize says how many can",
                       NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED);
  }
  return layer::launch_status(
      core, hipLaunchCooperativeKernel(layer::launchable(kernel), wanted != 0 ? blocks : dim3(most), threads, arguments,
                                       static_cast<unsigned>(shared_bytes), stream));
}
