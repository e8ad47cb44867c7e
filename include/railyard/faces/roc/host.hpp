#pragma once

// rocSHMEM's conventions, and the host calls that it does not share with other APIs.

#include <railyard/detail/api/host_calls.hpp>
#include <railyard/detail/api/job_calls.hpp>
#include <railyard/detail/api/module.hpp>
#include <railyard/faces/rocshmem/rocshmem/rocshmem_common.hpp>

namespace railyard::roc {

/// The traits that railyard/detail/api/handles.hpp describes.
struct RAILYARD_API Rocshmem {
  struct Host;
  using TeamHandle = rocshmem::rocshmem_team_t;
  using ContextHandle = rocshmem::rocshmem_ctx_t;

  static RAILYARD_ANYWHERE std::uintptr_t team_number(const std::uint64_t* team) {
    return reinterpret_cast<std::uintptr_t>(team);
  }
  static RAILYARD_ANYWHERE TeamHandle team_handle(std::uintptr_t number) {
    return reinterpret_cast<TeamHandle>(number);
  }

  static RAILYARD_ANYWHERE detail::ApiContext context_of(ContextHandle context) {
    return {reinterpret_cast<std::uintptr_t>(context.ctx_opaque) - kContextBase,
            reinterpret_cast<std::uintptr_t>(context.team_opaque)};
  }
  static RAILYARD_ANYWHERE ContextHandle context_handle(detail::ApiContext context) {
    return {reinterpret_cast<void*>(kContextBase + context.number), reinterpret_cast<void*>(context.team)};
  }

  template <class T>
  static T* symmetric(T* address) {
    return address;
  }

  static constexpr int kEq = rocshmem::ROCSHMEM_CMP_EQ, kNe = rocshmem::ROCSHMEM_CMP_NE;
  static constexpr int kGt = rocshmem::ROCSHMEM_CMP_GT, kGe = rocshmem::ROCSHMEM_CMP_GE;
  static constexpr int kLt = rocshmem::ROCSHMEM_CMP_LT, kLe = rocshmem::ROCSHMEM_CMP_LE;
  static constexpr int kSignalSet = rocshmem::ROCSHMEM_SIGNAL_SET, kSignalAdd = rocshmem::ROCSHMEM_SIGNAL_ADD;
  static constexpr int kFailure = rocshmem::ROCSHMEM_ERROR;
  static constexpr const char* kPrefix = "ROCSHMEM";
  static constexpr std::uintptr_t kContextNumbers = 1 << 16;
  static constexpr std::size_t kMaxCollectiveCount = INT32_MAX;
  static constexpr bool kHasKernels = true, kStagesCollectives = true, kOutsidersMaySync = true;
};

RAILYARD_ANYWHERE rocshmem::rocshmem_team_t world_handle() { return Rocshmem::team_handle(detail::kWorldTeam); }

}  // namespace railyard::roc

extern template class RAILYARD_API railyard::detail::HostCalls<railyard::roc::Rocshmem>;

namespace railyard::roc::host {

using namespace detail::job_calls;

RAILYARD_API void init(Call call, const void* mpi_comm);
RAILYARD_API int init_with(Call call, unsigned flags, const rocshmem::rocshmem_init_attr_t* attributes);
RAILYARD_API int make_id(Call call, rocshmem::rocshmem_uniqueid_t* id);
RAILYARD_API void finalize(Call call);
[[noreturn]] RAILYARD_API void exit_all(Call call, int status);
RAILYARD_API void report_no_statistics(Call call);

}  // namespace railyard::roc::host

/// Adds the calls above that kernels have too, under KernelCalls' names.
struct railyard::roc::Rocshmem::Host : detail::HostCalls<Rocshmem> {
  using HostCalls::HostCalls;

  int my_pe() const { return host::my_pe(call()); }
  int n_pes() const { return host::n_pes(call()); }
  void* ptr(const void* symmetric, int pe) const { return host::ptr(call(), symmetric, pe); }
};
