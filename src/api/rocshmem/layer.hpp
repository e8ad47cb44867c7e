#pragma once

#include <railyard/faces/roc/host.hpp>

#include "api/core/implicit_job.hpp"

namespace railyard::roc::host {

using Job = detail::ImplicitJob<Rocshmem>;

inline int refuse(Call call, const std::string& reason) { return Job::refuse(call, reason); }

}  // namespace railyard::roc::host
