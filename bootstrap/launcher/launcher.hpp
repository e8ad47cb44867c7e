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

/// Runs a job on this machine and returns the exit status; a failure is also logged. No process of the job outlives the
/// call or the caller. An interrupt ends the job and then the caller. The caller must be single-threaded.
int run_job(const JobSpec& job);

}  // namespace railyard::bootstrap
