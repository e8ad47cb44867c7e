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

}  // namespace railyard
