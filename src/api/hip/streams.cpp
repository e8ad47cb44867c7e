// Streams, and the kernels on them.

#include <railyard/faces/hip/launch.hpp>

#include "api/hip/status.hpp"
#include "base/timeline.hpp"
#include "gpu/cpu/program_streams.hpp"

namespace railyard::hip {

hipError_t launch(const Shape& shape, const Body* body) {
  const std::shared_ptr<const Body> owner(body);
  const Grid grid{shape.blocks, shape.threads, shape.shared_bytes, shape.stream};
  try {
    cpu::check_grid(grid);
  } catch (const Error&) {
    return explained("hipLaunchKernel", hipErrorInvalidConfiguration);
  }
  if (shape.is_cooperative && cpu::volume(grid.blocks) > cpu::most_resident(grid)) {
    return noted(hipErrorCooperativeLaunchTooLarge);
  }
  return on_stream("hipLaunchKernel", shape.stream,
                   [&](cpu::Executor& executor) { executor.launch({grid, [owner] { owner->run(); }}); });
}

hipError_t blocks_per_processor(int* blocks, int threads, std::size_t shared_bytes) {
  try {
    const std::size_t all =
        cpu::resident_blocks({.threads = static_cast<unsigned>(threads), .shared_bytes = shared_bytes});
    return give(blocks, static_cast<int>(all) / processor_count());
  } catch (const Error&) {
    return explained("hipOccupancyMaxActiveBlocksPerMultiprocessor", hipErrorInvalidValue);
  }
}

}  // namespace railyard::hip

inline namespace railyard_hip {

namespace hip = railyard::hip;
namespace cpu = railyard::cpu;

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  if (stream == nullptr || flags > hipStreamNonBlocking) return hip::noted(hipErrorInvalidValue);
  *stream = static_cast<hipStream_t>(cpu::create_program_stream({.joins_default = flags == hipStreamDefault}));
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  if (!cpu::destroy_program_stream(stream)) return hip::noted(hipErrorInvalidHandle);
  cpu::release_program_stream(stream);
  return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  if (hip::is_capturing(stream)) return hip::noted(hipErrorStreamCaptureUnsupported);
  return hip::on_stream(__func__, stream, [&](cpu::Executor& executor) {
    const railyard::TracedSpan span(railyard::Timeline::Kind::wait, "hipStreamSynchronize", -1, 0, 0);
    executor.synchronize(stream);
    hip::check_job();
  });
}

hipError_t hipDeviceSynchronize() {
  return hip::on_stream(__func__, nullptr, [](cpu::Executor& executor) {
    const railyard::TracedSpan span(railyard::Timeline::Kind::wait, "hipDeviceSynchronize", -1, 0, 0);
    executor.synchronize_all();
    hip::check_job();
  });
}

hipError_t hipStreamQuery(hipStream_t stream) {
  bool is_idle = false;
  const hipError_t status =
      hip::on_stream(__func__, stream, [&](cpu::Executor& executor) { is_idle = executor.is_idle(stream); });
  if (status != hipSuccess) return status;
  return is_idle ? hipStreamSynchronize(stream) : hipErrorNotReady;
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* argument) {
  if (function == nullptr) return hip::noted(hipErrorInvalidValue);
  return hip::enqueue(__func__, stream, [=] {
    cpu::position.in_kernel = false;
    function(argument);
  });
}

}  // namespace railyard_hip
