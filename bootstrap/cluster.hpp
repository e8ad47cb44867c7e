#pragma once

// What the variables of torchrun, srun and mpirun say. No I/O.

#include "bootstrap/socket/ticket.hpp"

namespace railyard::bootstrap {

enum class Starter { none, torchrun, mpi, srun };

/// The innermost, where one has started another.
Starter starter_of(const Environment& environment);

struct Seat {
  int rank = 0;
  int size = 1;

  bool operator==(const Seat&) const = default;
};

/// What the launcher that init would join says, `railyard run` included. Programs pick their device by it.
Seat launched_as(const Environment& environment);

/// These throw a usage error that names a variable that is missing or wrong.
Ticket torchrun_ticket(const Environment& environment);
Ticket srun_ticket(const Environment& environment);

/// Whether the starter has started several processes, all on this machine.
bool started_on_one_machine(const Environment& environment);

/// "gpu007" of "gpu[007-012,020],login1".
std::optional<std::string> first_node(std::string_view list);

}  // namespace railyard::bootstrap
