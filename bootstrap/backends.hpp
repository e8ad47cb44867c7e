#pragma once

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/socket/join_info.hpp"

namespace railyard::bootstrap {

/// This process cannot join that way. No other PE has heard of the attempt, so it may try another.
class Unavailable : public Error {
 public:
  using Error::Error;
};

std::unique_ptr<Bootstrap> make_single_pe_job();

std::unique_ptr<Bootstrap> join_over_sockets(const JoinInfo& info, const Settings& settings, OnPeerFailure on_failure);

/// A null `comm` means MPI_COMM_WORLD. There is no failure callback, since mpirun ends the job when a PE dies.
std::unique_ptr<Bootstrap> join_over_mpi(const void* comm, Seconds timeout);

std::unique_ptr<Bootstrap> join_over_pmix(const Environment& environment, const Settings& settings,
                                          OnPeerFailure on_failure);

/// The error for two PEs that are in different collective calls.
Error collective_mismatch(int rank, Tag mine, int peer, Tag theirs);

void check_piece_count(std::size_t count, int size);

}  // namespace railyard::bootstrap
