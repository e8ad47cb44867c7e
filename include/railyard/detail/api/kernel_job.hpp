#pragma once

// How a kernel finds the job when an API's calls take no Handle: in a constant of its own translation unit.

#include <hip/hip_runtime.h>

#include <railyard/detail/api/handles.hpp>
#include <railyard/detail/api/module.hpp>
#include <railyard/device/handle.hpp>

#if defined(__HIPCC__) || defined(__CUDACC__)
// The library looks this name up in modules that a program loads itself, so it must not change. With relocatable
// device code, a unit may be linked to another's copy; all copies hold the same value.
static __constant__ railyard::detail::HandleData railyard_rocshmem_job = railyard::detail::kNoJob;

static int railyard_rocshmem_locate(void** constant) {
  return static_cast<int>(hipGetSymbolAddress(constant, HIP_SYMBOL(railyard_rocshmem_job)));
}

static const railyard::detail::Module railyard_rocshmem_module(railyard_rocshmem_locate);
#endif

namespace railyard::detail {

/// A Handle that opens its byte-level calls and its teams to KernelCalls.
class KernelJob : public Handle {
 public:
  using Handle::get_bytes;
  using Handle::move_strided;
  using Handle::put_bytes;
  using Handle::send_signal;
  using Handle::yield;

  /// Ends the job unless the condition holds. `value` goes into the message.
  RAILYARD_DEVICE void require(bool holds, Fault fault, int value = 0) const {
    if (__builtin_expect(!holds, 0)) raise_fault(data_.state, fault, value);
  }

  /// Ends the job unless the team lives.
  RAILYARD_DEVICE const TeamData& live_team(std::uintptr_t number) const {
    const TeamData& team = team_slot(slot_numbered(number))->team;
    require(number != kNoTeam && number_of(team) == number, Fault::bad_team);
    return team;
  }
};

static_assert(std::is_standard_layout_v<KernelJob> && sizeof(KernelJob) == sizeof(HandleData));

/// Refers to the constant in place, since a copy of its table of offsets would not stay in registers.
RAILYARD_DEVICE const KernelJob& kernel_job() {
#if defined(__HIPCC__) || defined(__CUDACC__)
  const HandleData& data = railyard_rocshmem_job;
#else
  const HandleData& data = cpu_job;
  if (data.state == nullptr) cpu::refuse_without_job();
#endif
  return *static_cast<const KernelJob*>(static_cast<const void*>(&data));  // NOLINT(bugprone-casting-through-void)
}

}  // namespace railyard::detail
