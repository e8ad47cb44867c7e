#pragma once

#include <map>

#include "bootstrap/socket/handshake.hpp"
#include "bootstrap/socket/socket.hpp"

namespace railyard::bootstrap {

/// A port that lets in only those who know a job's secret. The others are sent nothing and hold nobody up.
class Listener {
 public:
  struct Caller {
    Token job;
    Claim claim;
    Connection connection;
  };

  explicit Listener(Socket listening);

  const SocketAddress& address() const { return address_; }

  void expect(const Secret& secret) { secrets_[public_name(secret)] = secret; }
  void stop_expecting(const Token& job) { secrets_.erase(job); }
  bool expects(const Token& job) const { return secrets_.contains(job); }
  bool expects_anyone() const { return !secrets_.empty(); }

  /// Readable when admit() has work.
  int descriptor() const { return poller_.descriptor(); }

  /// Never blocks. Call it again as long as the descriptor is readable.
  std::optional<Caller> admit();

 private:
  struct Visitor {
    Connection connection;
    Token job{};
    Answer answer{};
  };
  using Visitors = std::map<int, Visitor>;  ///< Oldest first.

  void accept_stranger();
  void hear_greeting(int key);
  std::optional<Caller> hear_proof(int key);
  Visitor dismiss(Visitors& visitors, int key);

  Socket socket_;
  SocketAddress address_;
  std::map<Token, Secret> secrets_;
  Poller poller_;
  Visitors strangers_;
  Visitors greeted_;
  int next_key_ = 0;
  bool warned_ = false;
};

}  // namespace railyard::bootstrap
