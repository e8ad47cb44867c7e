#pragma once

#include <string>
#include <vector>

namespace railyard::bootstrap {

enum class Placement { block, round_robin };

struct JobSpec {
  std::vector<std::string> command;
  int pes = 1;
  int hosts = 1;  ///< Groups of PEs that may reach each other only by the network.
  Placement placement = Placement::block;
};

/// Runs a job on this machine and returns the exit status, having said why if it is not 0. No process of the job
/// outlives the call, or the caller. An interrupt ends the job and then the caller, which must have one thread.
int run_job(const JobSpec& job);

}  // namespace railyard::bootstrap
