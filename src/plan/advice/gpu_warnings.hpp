#pragma once

#include "plan/job.hpp"

namespace railyard {

/// A problem with some GPUs of a machine.
struct GpuWarning {
  std::string_view code;
  std::string text;
  std::string remedy;
  std::vector<int> pes;  ///< Those on these GPUs.
};

/// Lost links, and rails without GPUDirect RDMA. GPUs that have no PE are left out.
std::vector<GpuWarning> gpu_warnings(const Job& job, const JobHost& host);

}  // namespace railyard
