#pragma once

// The whole native API. In a GPU program, a file that the host compiler builds gets the host's part only.

#include <railyard/collectives.hpp>
#include <railyard/counters.hpp>
#include <railyard/host.hpp>
#include <railyard/registered_buffer.hpp>
#include <railyard/stream.hpp>

#if defined(__HIPCC__) || defined(__CUDACC__) || !defined(RAILYARD_GPU_TARGET)
#include <railyard/launch.hpp>
#endif
