#pragma once

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/socket/ticket.hpp"

namespace railyard::bootstrap {

std::unique_ptr<Bootstrap> join_over_sockets(const Ticket& ticket, const Settings& settings, OnPeerFailure on_failure);

/// A null `comm` means MPI_COMM_WORLD. It is mpirun that ends the job when a PE dies.
std::unique_ptr<Bootstrap> join_over_mpi(const void* comm, Seconds timeout);

/// The error for a PE that has made another collective call than this one.
Error out_of_step(int rank, Tag mine, int peer, Tag theirs);

void check_piece_count(std::size_t count, int size);

}  // namespace railyard::bootstrap
