#pragma once

// How a kernel finds the job, since rocSHMEM's calls pass no handle.

#include <hip/hip_runtime.h>

#include <railyard/detail/team_number.hpp>
#include <railyard/device/handle.hpp>
#include <railyard/faces/roc/host.hpp>

#if defined(__HIPCC__) || defined(__CUDACC__)
// With relocatable device code, a unit may be linked to another's copy. All copies hold the same.
static __constant__ railyard::detail::HandleData railyard_rocshmem_job = railyard::roc::kNoJob;

static int railyard_rocshmem_locate(void** constant) {
  return static_cast<int>(hipGetSymbolAddress(constant, HIP_SYMBOL(railyard_rocshmem_job)));
}

static const railyard::roc::host::Module railyard_rocshmem_module(railyard_rocshmem_locate);
#endif

namespace railyard::roc {

/// A Handle that also knows rocSHMEM's handles and codes. A bad one ends the job.
class Job : public Handle {
 public:
  using Handle::get_bytes;
  using Handle::give_way;
  using Handle::put_bytes;
  using Handle::send_signal;

  /// For collectives. Given a team that may be empty, nvcc 13.0 never finishes compiling a reduction.
  RAILYARD_DEVICE const detail::TeamData& live_team(TeamHandle handle) const {
    const auto number = reinterpret_cast<std::uintptr_t>(handle);
    const detail::TeamData& team = team_slot(detail::slot_numbered(number))->team;
    require(number != 0 && detail::number_of(team) == number, detail::Fault::bad_team);
    return team;
  }

  RAILYARD_DEVICE Team team_of(TeamHandle handle) const { return handle != nullptr ? Team(live_team(handle)) : Team(); }

  RAILYARD_DEVICE void check(Context context) const {
    require(index_of(context) < kContextNumbers, detail::Fault::bad_context);
  }

  RAILYARD_DEVICE Team team_of(Context context) const {
    check(context);
    return team_of(team_handle_of(context));
  }

  RAILYARD_DEVICE int world_pe(Context context, int pe) const {
    check(context);
    if (context.team_opaque == nullptr) return pe;
    const int found = team_of(context).world_pe(pe);
    require(found >= 0, detail::Fault::pe_outside_team, pe);
    return found;
  }

  RAILYARD_DEVICE Compare comparison(int code) const {
    require(static_cast<unsigned>(code) <= rocshmem::ROCSHMEM_CMP_LE, detail::Fault::bad_operation, code);
    return static_cast<Compare>(code);
  }

  RAILYARD_DEVICE SignalOp signal_op(int code) const {
    require(static_cast<unsigned>(code) <= rocshmem::ROCSHMEM_SIGNAL_ADD, detail::Fault::bad_operation, code);
    return code == rocshmem::ROCSHMEM_SIGNAL_SET ? SignalOp::set : SignalOp::add;
  }

  /// Counts are ints in rocSHMEM's collectives, so a negative one arrives here as a huge one.
  RAILYARD_DEVICE void check(const detail::CollectiveCall& call) const {
    require(call.count <= INT32_MAX, detail::Fault::outside_heap, my_pe());
  }

 private:
  RAILYARD_DEVICE void require(bool holds, detail::Fault fault, int value = 0) const {
    if (__builtin_expect(!holds, 0)) detail::raise_fault(data_.state, fault, value);
  }
};

static_assert(std::is_standard_layout_v<Job> && sizeof(Job) == sizeof(detail::HandleData));

/// In place: a copy of the table of offsets would not stay in registers.
RAILYARD_DEVICE const Job& job() {
#if defined(__HIPCC__) || defined(__CUDACC__)
  const detail::HandleData& data = railyard_rocshmem_job;
#else
  const detail::HandleData& data = cpu_job;
  if (data.state == nullptr) cpu::refuse_without_job();
#endif
  return *static_cast<const Job*>(static_cast<const void*>(&data));  // NOLINT(bugprone-casting-through-void)
}

}  // namespace railyard::roc
