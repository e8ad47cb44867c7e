#pragma once

#include <map>

#include "bootstrap/socket/handshake.hpp"
#include "bootstrap/socket/socket.hpp"

namespace railyard::bootstrap {

/// A listening socket with the server's side of the handshake. It accepts only clients that know a job's secret. Other
/// clients are sent nothing, and cannot delay those that do.
class Listener {
 public:
  struct Client {
    Token job;
    Identity identity;
    Connection connection;
  };

  explicit Listener(Socket listening);

  const SocketAddress& address() const { return address_; }

  void expect(const Secret& secret) { secrets_[job_key(secret)] = secret; }
  void stop_expecting(const Token& job) { secrets_.erase(job); }
  bool expects(const Token& job) const { return secrets_.contains(job); }
  bool expects_anyone() const { return !secrets_.empty(); }

  /// Readable when progress() has work.
  int descriptor() const { return poller_.descriptor(); }

  /// Takes one step of one handshake, and returns the client if that completes it. Never blocks. Call it again as long
  /// as the descriptor is readable.
  std::optional<Client> progress();

 private:
  struct Handshake {
    Connection connection;
    Token job{};
    ServerHello server_hello{};
  };
  using Handshakes = std::map<int, Handshake>;  ///< Oldest first.

  void accept_connection();
  void read_hello(int key);
  std::optional<Client> read_auth(int key);
  Handshake take_from(Handshakes& handshakes, int key);

  Socket socket_;
  SocketAddress address_;
  std::map<Token, Secret> secrets_;
  Poller poller_;
  Handshakes awaiting_hello_;
  Handshakes awaiting_auth_;
  int next_key_ = 0;
  bool warned_ = false;
};

}  // namespace railyard::bootstrap
