#pragma once

#include <poll.h>

#include "bootstrap/socket/join_info.hpp"

namespace railyard::bootstrap {

/// The client's side of the handshake with a Listener at one address. No member function blocks.
class Connector {
 public:
  enum class State { connecting, authenticated, unreachable, rejected };

  Connector(const SocketAddress& address, const Secret& secret);

  const SocketAddress& address() const { return address_; }
  State progress();

  /// The event that progress() is waiting for. Its descriptor is -1 unless the state is `connecting`.
  pollfd poll_request() const;

  /// Why the handshake has not succeeded, as in "Connection refused".
  std::string failure_reason() const;

  /// In the state `authenticated`: sends this PE's identity, and hands over the connection.
  Connection finish(const JoinInfo& info) &&;

 private:
  void start_attempt();

  SocketAddress address_;
  Secret secret_;
  ClientHello client_hello_{};
  ServerHello server_hello_{};
  std::optional<Connection> connection_;
  State state_ = State::connecting;
  bool hello_sent_ = false;
  int attempts_ = 0;
};

/// Blocks until it has an authenticated connection to the job's root. Throws an error with the cause if it gets none.
Connection connect_to_rendezvous(const JoinInfo& info, Seconds timeout);

/// Whether a rendezvous with that secret listens at `address`. Waits only briefly.
bool rendezvous_runs_at(const SocketAddress& address, const Secret& secret);

}  // namespace railyard::bootstrap
