#pragma once

// What the variables of torchrun, srun and mpirun say. No I/O.

#include "bootstrap/socket/join_info.hpp"

namespace railyard::bootstrap {

enum class LauncherKind { none, torchrun, mpi, srun };

/// The innermost, where one has started another.
LauncherKind detect_launcher(const Environment& environment);

struct RankAndSize {
  int rank = 0;
  int size = 1;

  bool operator==(const RankAndSize&) const = default;
};

/// What the launcher that init would join says, `railyard run` included. Programs pick their device by it.
RankAndSize launched_as(const Environment& environment);

/// These throw a usage error that names a variable that is missing or wrong.
JoinInfo torchrun_join_info(const Environment& environment);
JoinInfo srun_join_info(const Environment& environment);

/// Whether the starter has started several processes, all on this machine.
bool started_on_one_machine(const Environment& environment);

/// "gpu007" of "gpu[007-012,020],login1".
std::optional<std::string> first_node(std::string_view list);

}  // namespace railyard::bootstrap
