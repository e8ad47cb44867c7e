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

/// No fault: a kernel asks the host to end the job. The exit status takes the place of the PE.
inline constexpr auto kExitRequest = static_cast<Fault>(0x100);

/// Where a store reaches a heap address on every member of the team, or null if multicast does not cover just those.
RAILYARD_ANYWHERE void* multicast_address(const HandleData& job, const TeamData& team, const void* symmetric) {
  const bool is_covered = team.size != 0 && team.is_direct && team.size == job.multicast_members;
  return is_covered ? shifted(const_cast<void*>(symmetric), job.multicast_offset) : nullptr;
}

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
