// NVSHMEM's host calls within a job.

#include "api/core/host_calls.hpp"
#include "api/nvshmem/layer.hpp"

template class railyard::detail::HostCalls<railyard::nvshmem::Nvshmem>;

namespace railyard::nvshmem {
namespace {

template <class T>
detail::Combine combine_of(detail::Arithmetic::Op op) {
  using detail::combine;
  const auto index = static_cast<std::size_t>(op);
  if constexpr (std::is_integral_v<T>) {
    if (index > 3) return std::array{combine<T, BitAnd>, combine<T, BitOr>, combine<T, BitXor>}.at(index - 4);
  }
  return std::array{combine<T, Sum>, combine<T, Product>, combine<T, Min>, combine<T, Max>}.at(index);
}

template <class Word>
detail::Combine combine_of_integers(detail::Arithmetic how) {
  return how.number == detail::Arithmetic::Number::integer ? combine_of<std::make_signed_t<Word>>(how.op)
                                                           : combine_of<Word>(how.op);
}

detail::Combine combine_of(detail::Arithmetic how) {
  using Number = detail::Arithmetic::Number;
  if (how.number == Number::half) return combine_of<Half>(how.op);
  if (how.number == Number::bfloat) return combine_of<BFloat16>(how.op);
  if (how.number == Number::real) return how.width == 4 ? combine_of<float>(how.op) : combine_of<double>(how.op);
  if (how.width <= 2)
    return how.width == 1 ? combine_of_integers<std::uint8_t>(how) : combine_of_integers<std::uint16_t>(how);
  return how.width == 4 ? combine_of_integers<std::uint32_t>(how) : combine_of_integers<std::uint64_t>(how);
}

}  // namespace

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

void Nvshmem::Host::destroy_team(TeamHandle team) const {
  if (team >= NVSHMEM_TEAM_WORLD && team <= NVSHMEMX_TEAM_SAME_MYPE_NODE) {
    refuse("a predefined team cannot be destroyed");
  } else {
    HostCalls::destroy_team(team);
  }
}

int Nvshmem::Host::reduce(TeamHandle team, const detail::CollectiveCall& arguments,
                          detail::Arithmetic arithmetic) const {
  return collective(team, arguments, combine_of(arithmetic));
}

}  // namespace railyard::nvshmem
