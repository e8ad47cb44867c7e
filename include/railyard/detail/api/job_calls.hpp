#pragma once

// The host calls for the heap, registered buffers and modules, which rocSHMEM and NVSHMEM have in common. A status is
// 0, or 1 after a warning with the reason. Any other error ends the job.

#include <cstddef>
#include <railyard/error.hpp>

namespace railyard::detail::job_calls {

/// The name that the program used, for messages.
using Call = const char*;

/// Outside a job these two give the launcher's values.
RAILYARD_API int my_pe(Call call);
RAILYARD_API int n_pes(Call call);

/// For a hipModule_t or a CUmodule that the program has loaded itself.
RAILYARD_API int init_module(Call call, void* module);

RAILYARD_API void* allocate(Call call, std::size_t bytes, std::size_t alignment);
RAILYARD_API void* allocate_zeroed(Call call, std::size_t count, std::size_t width);
RAILYARD_API void deallocate(Call call, void* symmetric);
RAILYARD_API void* ptr(Call call, const void* symmetric, int pe);
RAILYARD_API int register_buffer(Call call, void* start, std::size_t bytes);
RAILYARD_API int unregister_buffer(Call call, void* start);
RAILYARD_API void unregister_buffers(Call call);
RAILYARD_API void* register_symmetric(Call call, void* start, std::size_t bytes);
RAILYARD_API int unregister_symmetric(Call call, void* start);

}  // namespace railyard::detail::job_calls
