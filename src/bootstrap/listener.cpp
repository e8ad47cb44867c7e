#include "bootstrap/listener.hpp"

#include <array>
#include <climits>

#include "base/bytes.hpp"

namespace railyard::bootstrap {
namespace {

constexpr int kListeningKey = -1;
constexpr std::size_t kGreetingBytes = kSecretLength + sizeof(int);
constexpr std::size_t kSpareStrangers = 128;

/// Takes the same time wherever the two differ.
bool same_secret(std::string_view guess, std::string_view secret) {
  unsigned difference = 0;
  for (std::size_t i = 0; i < kSecretLength; ++i) difference |= guess[i] ^ secret[i];
  return difference == 0;
}

}  // namespace

Connection call(const SocketAddress& address, const Ticket& ticket) {
  return {address, ticket.secret + to_bytes(ticket.rank)};
}

Listener::Listener(const SocketAddress& address, std::string secret, int job_size)
    : socket_(listen_on(address)), secret_(std::move(secret)), job_size_(job_size) {
  poller_.watch(socket_.get(), kListeningKey);
}

std::optional<Listener::Caller> Listener::admit() {
  const std::optional<int> key = poller_.next();
  if (key == kListeningKey) accept_stranger();
  return key >= 0 ? hear(*key) : std::nullopt;
}

void Listener::accept_stranger() {
  FileDescriptor accepted(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  const bool starved = !accepted && (errno == EMFILE || errno == ENFILE);
  if (starved && strangers_.empty()) {
    fail(ErrorKind::system, "cannot accept a PE's connection: {}; raise ulimit -n", errno_text(errno));
  }
  // PEs greet as they connect, so the one that has been silent longest is least likely to be one.
  if (starved || strangers_.size() >= job_size_ + kSpareStrangers) {
    poller_.forget(strangers_.begin()->second.socket.get());
    strangers_.erase(strangers_.begin());
  }
  if (!accepted) return;
  poller_.watch(accepted.get(), next_key_);
  strangers_[next_key_].socket = std::move(accepted);
  next_key_ = (next_key_ + 1) % INT_MAX;
}

std::optional<Listener::Caller> Listener::hear(int key) {
  std::string& heard = strangers_.at(key).greeting;
  std::array<char, kGreetingBytes> buffer{};
  const ssize_t received = recv(strangers_.at(key).socket.get(), buffer.data(), kGreetingBytes - heard.size(), 0);
  if (received < 0 && errno == EAGAIN) return std::nullopt;
  if (received > 0 && heard.append(buffer.data(), received).size() < kGreetingBytes) return std::nullopt;

  Stranger stranger = std::move(strangers_.extract(key).mapped());
  poller_.forget(stranger.socket.get());
  if (received <= 0 || !same_secret(stranger.greeting, secret_)) return std::nullopt;
  const int rank = from_bytes<int>(stranger.greeting.substr(kSecretLength));
  if (rank < 0 || rank >= job_size_) return std::nullopt;
  return Caller{rank, Connection(std::move(stranger.socket))};
}

}  // namespace railyard::bootstrap
