#pragma once

#include "support/process.hpp"

namespace railyard::test {

/// `options` are those of `railyard run`, beside -n.
inline Command under_run(int pes, const Command& program, const Command& options = {}) {
  Command command{tool(), "run", "-n", std::to_string(pes)};
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(), program.begin(), program.end());
  return command;
}

/// Works as root and on few cores, and keeps Open MPI to shared memory and loopback.
inline Command under_mpirun(int pes, const Command& program) {
  Command command{"env",
                  "OMPI_ALLOW_RUN_AS_ROOT=1",
                  "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                  "OMPI_MCA_rmaps_base_oversubscribe=1",
                  "OMPI_MCA_pml=ob1",
                  "OMPI_MCA_btl=self,vader",
                  "OMPI_MCA_oob_tcp_if_include=lo",
                  "OMPI_MCA_odls_base_sigkill_timeout=0",
                  "mpirun",
                  "-n",
                  std::to_string(pes)};
  command.insert(command.end(), program.begin(), program.end());
  return command;
}

}  // namespace railyard::test
