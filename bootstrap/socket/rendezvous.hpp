#pragma once

#include "bootstrap/socket/listener.hpp"

namespace railyard::bootstrap {

/// The root's state for one job. It gives the PEs each other's addresses, once for each init, and tells them all when
/// one fails. Their collectives do not pass through it. It has no thread: its owner calls serve() whenever the
/// descriptor is readable.
class Rendezvous {
 public:
  /// For a root that learns the job's size, and of failures, only from the PEs' connections.
  Rendezvous();

  /// For a launcher, which watches the PEs' processes.
  explicit Rendezvous(int size);

  void add_client(Listener::Client client);

  int descriptor() const { return poller_.descriptor(); }
  void serve();

  /// For a launcher: a PE's process has ended. `how` reads like "exited with status 3".
  void process_ended(int rank, bool succeeded, const std::string& how);

  /// Ends the job, unless it has ended already.
  void fail_job(ErrorKind kind, const std::string& message);

  const std::optional<Error>& failure() const { return failure_; }

  /// The status, if failure() only records that a PE ended the job by a global exit.
  std::optional<int> exit_status() const { return exit_status_; }

  /// Whether every rank has connected.
  bool complete() const { return !members_.empty() && seen_ == members_.size(); }

  bool has_no_connections() const { return connected_ == 0; }

 private:
  struct Member {
    bool seen = false;
    std::optional<Connection> connection;
    std::optional<Join> joined;
    std::uint64_t waits_in = 0;
  };

  int size() const { return static_cast<int>(members_.size()); }
  std::string name(int rank) const;
  std::optional<std::string> reason_to_reject(const Identity& identity) const;
  void receive_from(int rank);
  void handle(int rank, const Message& message);
  void join(int rank, const Join& join);
  void send_peer_addresses();
  void leave();
  void exit_job(int rank, int status);
  void report_late_pes(int rank, const Overdue& wait);
  void handle_disconnect(int rank);
  void disconnect(Member& member);
  void check_for_early_exit();

  /// Sends to the PE in this process last, since it may end the process as soon as it gets the message.
  template <class MessageFor>
  void send_to_all(MessageFor message_for);

  bool in_launcher_ = false;
  Poller poller_;
  FileDescriptor timer_;
  std::vector<Member> members_;
  std::size_t seen_ = 0;
  std::size_t connected_ = 0;
  std::size_t joined_ = 0;
  std::size_t left_ = 0;
  std::uint64_t warned_in_ = 0;
  std::optional<int> root_;    ///< The PE whose process this is.
  std::optional<int> lost_;    ///< The first whose connection broke.
  std::optional<int> exited_;  ///< The first whose process exited with 0 before init or after finalize.
  std::optional<Error> failure_;
  std::optional<int> exit_status_;
};

/// "PE 3 failed: why", unless the reason begins by naming that PE.
std::string describe_abort(int rank, std::string_view reason);

}  // namespace railyard::bootstrap
