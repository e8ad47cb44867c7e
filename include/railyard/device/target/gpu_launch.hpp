#pragma once

// Kernels are launched from the program's own code, since each copy of a GPU runtime knows only its own kernels.

#if defined(__HIPCC__)
#define RAILYARD_GPU(name) hip##name
#define RAILYARD_GPU_PROCESSOR_COUNT hipDeviceAttributeMultiprocessorCount
#else
#define RAILYARD_GPU(name) cuda##name
#define RAILYARD_GPU_PROCESSOR_COUNT cudaDevAttrMultiProcessorCount
#endif

namespace railyard::target {

inline void check_launch(RAILYARD_GPU(Error_t) status) {
  if (status == RAILYARD_GPU(Success)) return;
  throw Error(ErrorKind::system, "PE " + std::to_string(detail::handle_data().pe) +
                                     ": cannot launch a kernel: " + RAILYARD_GPU(GetErrorString)(status) +
                                     "; check the grid, and that the program is built for this GPU's architecture");
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), const Grid& grid, detail::Given<Parameters>... arguments) {
  void* addresses[] = {&arguments..., nullptr};
  check_launch(RAILYARD_GPU(LaunchKernel)(reinterpret_cast<const void*>(kernel), grid.blocks, grid.threads, addresses,
                                          grid.shared_bytes, static_cast<RAILYARD_GPU(Stream_t)>(grid.stream)));
}

template <class Kernel>
std::size_t resident_blocks(Kernel kernel, const Grid& grid) {
  const auto threads = static_cast<int>(grid.threads.x * grid.threads.y * grid.threads.z);
  int device = 0;
  int processors = 0;
  int each = 0;
  check_launch(RAILYARD_GPU(GetDevice)(&device));
  check_launch(RAILYARD_GPU(DeviceGetAttribute)(&processors, RAILYARD_GPU_PROCESSOR_COUNT, device));
  check_launch(RAILYARD_GPU(OccupancyMaxActiveBlocksPerMultiprocessor)(&each, reinterpret_cast<const void*>(kernel),
                                                                       threads, grid.shared_bytes));
  return static_cast<std::size_t>(processors) * each;
}

}  // namespace railyard::target

#undef RAILYARD_GPU
#undef RAILYARD_GPU_PROCESSOR_COUNT
