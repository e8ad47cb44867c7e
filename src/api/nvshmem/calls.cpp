// NVSHMEM's host calls within a job.

#include <railyard/detail/api/bindings.hpp>

#include "api/core/host_calls.hpp"
#include "api/nvshmem/layer.hpp"

template class railyard::detail::HostCalls<railyard::nvshmem::Nvshmem>;

namespace railyard::nvshmem {

int Nvshmem::Host::refuse(const char* reason, int status) const {
  ApiJob::refuse(call(), reason);
  return status;
}

int Nvshmem::Host::make_queue_pairs(int count, nvshmemx_qp_handle_t** handles) const {
  if (count < 1 || handles == nullptr) return refuse("pass a count of 1 or more, and a place for the array");
  // The program frees it.
  *handles = static_cast<nvshmemx_qp_handle_t*>(std::calloc(count, sizeof **handles));
  if (*handles == nullptr) return refuse("there is no memory for the array", NVSHMEMX_ERROR_OUT_OF_MEMORY);
  std::fill_n(*handles, count, NVSHMEMX_QP_DEFAULT);
  return NVSHMEMX_SUCCESS;
}

void* Nvshmem::Host::multicast_ptr(TeamHandle team, const void* symmetric) const {
  const detail::TeamData members = team_of(team).data();
  return ApiJob::guarded(call(), [&]() -> void* {
    Runtime& job = api::job_for(call());
    return job.heap().contains(symmetric) ? detail::multicast_address(job.handle_for_kernels(), members, symmetric)
                                          : nullptr;
  });
}

int Nvshmem::Host::make_team_id(nvshmemx_team_uniqueid_t* id) const {
  if (id == nullptr) return refuse("the id is null");
  static std::atomic<std::uint32_t> count = 0;
  *id = static_cast<std::uint64_t>(my_pe() + 1) << 32 | ++count;
  return NVSHMEMX_SUCCESS;
}

int Nvshmem::Host::join_team(TeamHandle* team, const nvshmem_team_config_t* config, long mask, int size,
                             int rank) const {
  if (team == nullptr) return refuse("the place for the team is null");
  *team = NVSHMEM_TEAM_INVALID;
  if (config == nullptr || (mask & NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID) == 0 || config->uniqueid == 0) {
    return refuse(
        "pass a configuration with an id from nvshmemx_team_get_uniqueid, and NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID");
  }
  return ApiJob::attempt(call(), [&] {
    const Team joined =
        api::with_job("join", [&](Runtime& job) { return job.teams().join(config->uniqueid, size, rank); });
    *team = team_handle(detail::number_of(joined.data()));
  });
}

void Nvshmem::Host::destroy_unless_predefined(TeamHandle team) const {
  if (team >= NVSHMEM_TEAM_WORLD && team <= NVSHMEMX_TEAM_SAME_MYPE_NODE) {
    refuse("a predefined team cannot be destroyed");
  } else {
    destroy_team(team);
  }
}

int Nvshmem::Host::reduce(TeamHandle team, const detail::CollectiveCall& arguments,
                          detail::Arithmetic arithmetic) const {
  ApiJob::guarded(call(), [&] { detail::run_collective(team_of(team), arguments, arithmetic, std::nullopt); });
  return NVSHMEMX_SUCCESS;
}

}  // namespace railyard::nvshmem
