#pragma once

// Kernels are launched from the program's own code, since each copy of a GPU runtime knows only its own kernels.

#include <railyard/detail/gpu_entry_points.hpp>

#if defined(__HIPCC__)
#define RAILYARD_GPU(name) hip##name
#define RAILYARD_GPU_PROCESSOR_COUNT hipDeviceAttributeMultiprocessorCount
#else
#define RAILYARD_GPU(name) cuda##name
#define RAILYARD_GPU_PROCESSOR_COUNT cudaDevAttrMultiProcessorCount
#endif

namespace railyard::target {

template <class Call>
void call_runtime(Call call) {
  const auto invoke = [](void* erased) { return static_cast<int>((*static_cast<Call*>(erased))()); };
  if (const int status = detail::on_job_gpu(invoke, &call); status != 0) detail::fail_to_launch(status);
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), const Grid& grid, detail::Given<Parameters>... arguments) {
  void* addresses[] = {&arguments..., nullptr};
  call_runtime([&] {
    return RAILYARD_GPU(LaunchKernel)(reinterpret_cast<const void*>(kernel), grid.blocks, grid.threads, addresses,
                                      grid.shared_bytes, static_cast<RAILYARD_GPU(Stream_t)>(grid.stream));
  });
}

template <class Kernel>
std::size_t resident_blocks(Kernel kernel, const Grid& grid) {
  const auto threads = static_cast<int>(grid.threads.x * grid.threads.y * grid.threads.z);
  int device = 0;
  int processors = 0;
  int each = 0;
  call_runtime([&] { return RAILYARD_GPU(GetDevice)(&device); });
  call_runtime([&] { return RAILYARD_GPU(DeviceGetAttribute)(&processors, RAILYARD_GPU_PROCESSOR_COUNT, device); });
  call_runtime([&] {
    return RAILYARD_GPU(OccupancyMaxActiveBlocksPerMultiprocessor)(&each, reinterpret_cast<const void*>(kernel),
                                                                   threads, grid.shared_bytes);
  });
  return static_cast<std::size_t>(processors) * each / detail::pes_on_job_gpu();
}

}  // namespace railyard::target

#undef RAILYARD_GPU
#undef RAILYARD_GPU_PROCESSOR_COUNT
