#pragma once

#include <poll.h>

#include "bootstrap/socket/join_info.hpp"

namespace railyard::bootstrap {

/// One attempt to reach a Listener. No call blocks.
class Connector {
 public:
  enum class State { connecting, authenticated, unreachable, rejected };

  Connector(const SocketAddress& address, const Secret& secret);

  const SocketAddress& address() const { return address_; }
  State progress();

  /// What advance() waits for; nothing unless it is ringing.
  pollfd poll_request() const;

  /// Why there is no answer, as in "Connection refused".
  std::string failure_reason() const;

  /// Once it is answered: says who calls.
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

/// Blocks until the ticket's rendezvous has answered, or throws why it has not.
Connection connect_to_rendezvous(const JoinInfo& info, Seconds timeout);

/// Whether a rendezvous with that secret soon answers there.
bool rendezvous_runs_at(const SocketAddress& address, const Secret& secret);

}  // namespace railyard::bootstrap
