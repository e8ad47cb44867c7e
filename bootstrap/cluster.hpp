#pragma once

// Reads a job's description from the environment variables of torchrun, srun and mpirun. No I/O.

#include "bootstrap/socket/join_info.hpp"

namespace railyard::bootstrap {

enum class LauncherKind { none, torchrun, mpi, srun };

/// The launcher that started this process. If launchers are nested, the innermost one.
LauncherKind detect_launcher(const Environment& environment);

/// The ways to join the launcher's job, to be tried in order. Throws a usage error if the launcher rules out `forced`.
std::vector<BootstrapKind> ways_to_join(const Environment& environment, std::optional<BootstrapKind> forced);

struct RankAndSize {
  int rank = 0;
  int size = 1;

  bool operator==(const RankAndSize&) const = default;
};

/// The rank and size that init would get from the launcher, `railyard run` included. Programs use them to pick a device
/// before init.
RankAndSize launched_as(const Environment& environment);

/// These throw a usage error that names a variable that is missing or wrong.
JoinInfo torchrun_join_info(const Environment& environment);
JoinInfo srun_join_info(const Environment& environment);

/// RAILYARD_ROOT and RAILYARD_SECRET; empty if unset. They throw a usage error for a bad value.
std::optional<HostAndPort> given_root(const Environment& environment);
std::string_view given_secret(const Environment& environment);

/// Whether the launcher has started several processes, all on this machine.
bool started_on_one_machine(const Environment& environment);

/// The first name of a Slurm node list: "gpu007" for "gpu[007-012,020],login1".
std::optional<std::string> first_node(std::string_view list);

}  // namespace railyard::bootstrap
