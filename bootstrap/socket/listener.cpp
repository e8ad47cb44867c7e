#include "bootstrap/socket/listener.hpp"

#include <climits>

#include "base/bytes.hpp"
#include "base/log.hpp"

namespace railyard::bootstrap {
namespace {

constexpr int kListeningKey = -1;
constexpr std::size_t kMostAwaitingHello = 64;

std::string peer_address_of(const Connection& connection) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  getpeername(connection.descriptor(), reinterpret_cast<sockaddr*>(&storage), &size);
  const auto address = SocketAddress::from(reinterpret_cast<sockaddr*>(&storage));
  return address ? address->host() : "an unknown address";
}

}  // namespace

Listener::Listener(Socket listening) : socket_(std::move(listening)), address_(SocketAddress::of(socket_.get())) {
  poller_.watch(socket_.get(), kListeningKey);
}

std::optional<Listener::Client> Listener::progress() {
  const std::optional<int> key = poller_.next();
  if (!key) return std::nullopt;
  if (awaiting_auth_.contains(*key)) return read_auth(*key);
  if (key == kListeningKey) {
    accept_connection();
  } else {
    read_hello(*key);
  }
  return std::nullopt;
}

void Listener::accept_connection() {
  const int accepted = accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  const bool out_of_descriptors = accepted < 0 && (errno == EMFILE || errno == ENFILE);
  if (out_of_descriptors && awaiting_hello_.empty()) {
    fail(ErrorKind::system, "cannot accept a PE's connection: {}; raise ulimit -n", errno_text(errno));
  }
  // A PE sends its hello as it connects, so the oldest connection without one is the least likely to be a PE.
  if (out_of_descriptors || awaiting_hello_.size() >= kMostAwaitingHello)
    take_from(awaiting_hello_, awaiting_hello_.begin()->first);
  if (accepted < 0) return;
  const int key = std::exchange(next_key_, (next_key_ + 1) % INT_MAX);
  awaiting_hello_.emplace(key, Handshake{Connection(Socket(accepted))});
  poller_.watch(accepted, key);
  read_hello(key);
}

void Listener::read_hello(int key) {
  Handshake& handshake = awaiting_hello_.at(key);
  if (const auto bytes = handshake.connection.receive_bytes(sizeof(ClientHello))) {
    const auto client_hello = from_bytes<ClientHello>(*bytes);
    const auto secret = secrets_.find(client_hello.job);
    if (secret != secrets_.end() && is_valid(client_hello, secret->second, address_.port)) {
      handshake.job = client_hello.job;
      handshake.server_hello = make_server_hello(secret->second, client_hello);
      handshake.connection.send_bytes(to_bytes(handshake.server_hello));
      awaiting_auth_.insert(awaiting_hello_.extract(key));
      return;
    }
    if (!std::exchange(warned_, true)) {
      log(LogLevel::warning,
          fmt::format(
              "ignoring a connection from {} on port {}, and any more like it: it lacks the job's secret. If it "
              "is a PE, give it the same id or RAILYARD_SECRET as the others",
              peer_address_of(handshake.connection), address_.port));
    }
  } else if (!handshake.connection.closed()) {
    return;
  }
  take_from(awaiting_hello_, key);
}

std::optional<Listener::Client> Listener::read_auth(int key) {
  Connection& connection = awaiting_auth_.at(key).connection;
  const auto bytes = connection.receive_bytes(sizeof(ClientAuth));
  if (!bytes && !connection.closed()) return std::nullopt;
  Handshake handshake = take_from(awaiting_auth_, key);
  if (!bytes || !expects(handshake.job)) return std::nullopt;
  const auto auth = from_bytes<ClientAuth>(*bytes);
  if (!is_valid(auth, secrets_.at(handshake.job), handshake.server_hello)) return std::nullopt;
  return Client{handshake.job, auth.identity, std::move(handshake.connection)};
}

Listener::Handshake Listener::take_from(Handshakes& handshakes, int key) {
  Handshake handshake = std::move(handshakes.extract(key).mapped());
  poller_.forget(handshake.connection.descriptor());
  return handshake;
}

}  // namespace railyard::bootstrap
