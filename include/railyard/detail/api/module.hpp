#pragma once

// How the host tells kernels of the job, for any API whose calls take no Handle.

#include <railyard/detail/protocol.hpp>
#include <railyard/error.hpp>

namespace railyard::detail {

/// What kernels find outside a job. No PE is mapped, so a kernel that runs too early fails and writes nowhere.
inline constexpr HandleData kNoJob = [] {
  HandleData data{};
  data.abi = kAbi;
  for (std::int64_t& offset : data.near_offsets) offset = kUnmapped;
  data.pe = -1;
  return data;
}();

/// On the CPU target all translation units share this one copy.
RAILYARD_API extern HandleData cpu_job;

/// Registers the constant in which one translation unit's kernels find the job. While this lives, the library fills
/// the constant in: during init, or for a unit that is loaded later, at the host's next call.
class RAILYARD_API Module {
 public:
  /// Gives the constant's address, and returns the GPU runtime's status.
  using Locate = int (*)(void** constant);

  explicit Module(Locate locate);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();
};

}  // namespace railyard::detail
