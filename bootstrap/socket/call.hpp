#pragma once

#include <poll.h>

#include "bootstrap/socket/ticket.hpp"

namespace railyard::bootstrap {

/// One attempt to reach a Listener. No call blocks.
class Call {
 public:
  enum class State { ringing, answered, unreachable, rejected };

  Call(const SocketAddress& address, const Secret& secret);

  const SocketAddress& address() const { return address_; }
  State advance();

  /// What advance() waits for; nothing unless it is ringing.
  pollfd awaited() const;

  /// Why there is no answer, as in "Connection refused".
  std::string trouble() const;

  /// Once it is answered: says who calls.
  Connection enter(const Ticket& ticket) &&;

 private:
  void dial();

  SocketAddress address_;
  Secret secret_;
  Greeting greeting_{};
  Answer answer_{};
  std::optional<Connection> connection_;
  State state_ = State::ringing;
  bool greeted_ = false;
  int dialled_ = 0;
};

/// Blocks until the ticket's rendezvous has answered, or throws why it has not.
Connection reach_rendezvous(const Ticket& ticket, Seconds timeout);

/// Whether a rendezvous with that secret soon answers there.
bool answers_at(const SocketAddress& address, const Secret& secret);

}  // namespace railyard::bootstrap
