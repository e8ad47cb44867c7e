#pragma once

#include "plan/advice/lost_links.hpp"
#include "plan/job.hpp"

namespace railyard {

/// A problem with some GPUs of a machine.
struct GpuWarning {
  std::string_view code;
  std::string text;
  std::string remedy;
  std::vector<int> pes;  ///< Those on these GPUs.
};

/// For each PE, whether its routes use each port of its machine. A PE's entry, or the whole list, may be empty.
using PortsInUse = std::vector<std::vector<bool>>;

/// Lost GPUs, links and link domains, and rails or borrowed ports without GPUDirect RDMA. GPUs that have no PE are left
/// out.
std::vector<GpuWarning> gpu_warnings(const Job& job, const JobHost& host, const BestLinkedGpus& best,
                                     const PortsInUse& in_use = {});

}  // namespace railyard
