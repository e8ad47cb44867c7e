#pragma once

#include <chrono>
#include <railyard/error.hpp>
#include <vector>

#include "bootstrap/listener.hpp"

namespace railyard::bootstrap {

/// Introduces a job's PEs to each other, any number of times in a row, and tells them all when one fails. Their
/// collectives bypass it. It has no thread: its host calls serve() whenever the descriptor is readable.
class Rendezvous {
 public:
  Rendezvous(const SocketAddress& address, int size);

  Ticket ticket(int rank) const;
  int descriptor() const { return poller_.descriptor(); }
  void serve();

  /// For a host that watches the PEs' processes. `how` is as in "exited with status 3".
  void process_ended(int rank, bool succeeded, const std::string& how);

  /// Ends the job, unless it has ended already.
  void fail_job(ErrorKind kind, const std::string& message);

  const std::optional<Error>& failure() const { return failure_; }

  /// Whether that failure is only a PE's wish to end the job with status 0.
  bool ended_well() const { return ended_well_; }

 private:
  struct Member {
    std::optional<Connection> connection;
    std::optional<SocketAddress> listener;
    std::uint64_t waits_in = 0;
  };

  void admit(Listener::Caller caller);
  void hear(int rank);
  void handle(int rank, const Frame& frame);
  void join(int rank, const std::string& payload);
  void leave();
  void exit_job(int rank, int status);
  void time_out(int rank, const TimedOut& wait);
  void lose(int rank);
  void check_for_absentee();

  std::string secret_;
  Listener listener_;
  Poller poller_;
  FileDescriptor timer_;
  std::vector<Member> members_;
  std::size_t joined_ = 0;
  std::size_t left_ = 0;
  std::optional<int> lost_;      ///< The first whose connection broke.
  std::optional<int> absentee_;  ///< The first whose process ended well, between jobs.
  std::optional<Error> failure_;
  bool ended_well_ = false;
};

/// "PE 3 failed: why", unless the reason begins by naming that PE.
std::string describe_abort(int rank, std::string_view reason);

}  // namespace railyard::bootstrap
