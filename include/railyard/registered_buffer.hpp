#pragma once

#include <cstddef>
#include <cstdint>
#include <railyard/error.hpp>

namespace railyard {

/// Registers GPU or host memory of the program's own, so that a large put from it or get into it crosses the network as
/// one operation. It is not collective, and other PEs cannot name the memory. The registration ends with its owner or
/// with the job, and the memory must stay allocated until then.
class RAILYARD_API RegisteredBuffer {
 public:
  /// How many a PE may have at one time.
  static constexpr unsigned kMost = 64;

  /// Throws if the range is empty, overlaps a registered one, or is one too many.
  RegisteredBuffer(const void* start, std::size_t bytes);
  RegisteredBuffer(const RegisteredBuffer&) = delete;
  RegisteredBuffer& operator=(const RegisteredBuffer&) = delete;

  /// Completes the transfers that host calls and ended kernels have started. It does not wait for kernels.
  ~RegisteredBuffer();

 private:
  unsigned slot_;
  std::uint64_t job_;
};

/// Collective, with the same size on each PE; it includes a barrier(). Makes memory of the program's own a target of
/// puts and gets: a PE names another's by its own. It is also registered as above. Kernels reach it through a Handle
/// that was taken afterwards. Atomics, signals and collectives still need the heap.
RAILYARD_API void register_symmetric(void* start, std::size_t bytes);

/// Collective; it includes a barrier(). The kernels that use the buffer must have ended. A later use is an error.
RAILYARD_API void deregister_symmetric(void* start);

}  // namespace railyard
