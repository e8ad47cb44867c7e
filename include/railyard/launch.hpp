#pragma once

#include <railyard/detail/entry_points.hpp>
#include <railyard/device/handle.hpp>
#include <string>
#include <utility>

namespace railyard {

/// A kernel's shape and stream, as in `<<<blocks, threads, shared_bytes, stream>>>`.
struct Grid {
  dim3 blocks = 1;
  dim3 threads = 1;
  std::size_t shared_bytes = 0;
  NativeStream stream = nullptr;
};

}  // namespace railyard

#if defined(__HIPCC__) || defined(__CUDACC__)
#include <railyard/device/target/gpu_launch.hpp>
#else
#include <railyard/device/target/cpu_launch.hpp>
#endif

namespace railyard {

namespace detail {

/// Runs `body` within a job. Its errors name the PE and the call, as the library's own do.
template <class Body>
auto in_job(const char* call, Body body) {
  require_job(call);
  try {
    return body();
  } catch (const Error& error) {
    throw Error(error.kind(), "PE " + std::to_string(handle_data().pe) + ": " + call + ": " + error.what());
  }
}

}  // namespace detail

/// The argument through which a kernel reaches the job. Any host thread may call, between init() and finalize().
inline Handle handle() { return Handle(detail::handle_data()); }

/// Starts a kernel in its stream's order and returns at once: `<<<>>>`, in a spelling that all three targets have. Not
/// collective.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, Arguments&&... arguments) {
  static_assert(sizeof...(Parameters) == sizeof...(Arguments), "the kernel takes another number of arguments");
  detail::in_job("launch", [&] { target::launch<Parameters...>(kernel, grid, std::forward<Arguments>(arguments)...); });
}

/// How many blocks of this kernel and block shape can run at one time. PEs on one GPU get equal shares of it.
template <class... Parameters>
std::size_t resident_blocks(void (*kernel)(Parameters...), const Grid& grid) {
  return detail::in_job("resident_blocks", [&] { return target::resident_blocks(kernel, grid); });
}

/// For a kernel whose blocks wait on each other: refuses a grid in which some could start only after others end.
template <class... Parameters, class... Arguments>
void launch_resident(void (*kernel)(Parameters...), const Grid& grid, Arguments&&... arguments) {
  const std::size_t blocks = std::size_t{grid.blocks.x} * grid.blocks.y * grid.blocks.z;
  const std::size_t limit = resident_blocks(kernel, grid);
  if (blocks > limit) {
    throw Error(ErrorKind::usage, "PE " + std::to_string(detail::handle_data().pe) +
                                      ": launch_resident: the grid has " + std::to_string(blocks) +
                                      " blocks, but only " + std::to_string(limit) +
                                      " can run at one time; use fewer or smaller blocks");
  }
  launch(kernel, grid, std::forward<Arguments>(arguments)...);
}

}  // namespace railyard
