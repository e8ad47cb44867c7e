#pragma once

#include <map>

#include "bootstrap/socket/handshake.hpp"
#include "bootstrap/socket/socket.hpp"

namespace railyard::bootstrap {

/// A port that lets in only those who know a job's secret. The others are sent nothing and hold nobody up.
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

  /// Readable when admit() has work.
  int descriptor() const { return poller_.descriptor(); }

  /// Never blocks. Call it again as long as the descriptor is readable.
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
