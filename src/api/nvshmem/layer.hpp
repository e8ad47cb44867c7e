#pragma once

#include <railyard/faces/nv/host.hpp>

#include "api/core/implicit_job.hpp"
#include "api/current_job.hpp"

namespace railyard::nvshmem {

using ApiJob = detail::ImplicitJob<Nvshmem>;

}  // namespace railyard::nvshmem
