#include "bootstrap/socket/listener.hpp"

#include <climits>

#include "base/bytes.hpp"
#include "base/log.hpp"

namespace railyard::bootstrap {
namespace {

constexpr int kListeningKey = -1;
constexpr std::size_t kMostStrangers = 64;

std::string far_end_of(const Connection& connection) {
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

std::optional<Listener::Caller> Listener::admit() {
  const std::optional<int> key = poller_.next();
  if (!key) return std::nullopt;
  if (greeted_.contains(*key)) return hear_proof(*key);
  if (key == kListeningKey) {
    accept_stranger();
  } else {
    hear_greeting(*key);
  }
  return std::nullopt;
}

void Listener::accept_stranger() {
  const int accepted = accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  const bool starved = accepted < 0 && (errno == EMFILE || errno == ENFILE);
  if (starved && strangers_.empty()) {
    fail(ErrorKind::system, "cannot accept a PE's connection: {}; raise ulimit -n", errno_text(errno));
  }
  // PEs greet as they connect, so the one that has taken longest is least likely to be one.
  if (starved || strangers_.size() >= kMostStrangers) dismiss(strangers_, strangers_.begin()->first);
  if (accepted < 0) return;
  const int key = std::exchange(next_key_, (next_key_ + 1) % INT_MAX);
  strangers_.emplace(key, Visitor{Connection(Socket(accepted))});
  poller_.watch(accepted, key);
  hear_greeting(key);
}

void Listener::hear_greeting(int key) {
  Visitor& visitor = strangers_.at(key);
  if (const auto bytes = visitor.connection.receive_bytes(sizeof(Greeting))) {
    const auto greeting = from_bytes<Greeting>(*bytes);
    const auto secret = secrets_.find(greeting.job);
    if (secret != secrets_.end() && is_valid(greeting, secret->second, address_.port)) {
      visitor.job = greeting.job;
      visitor.answer = answer(secret->second, greeting);
      visitor.connection.send_bytes(to_bytes(visitor.answer));
      greeted_.insert(strangers_.extract(key));
      return;
    }
    if (!std::exchange(warned_, true)) {
      log(LogLevel::warning,
          fmt::format("ignoring a caller from {} on port {}, and any more like it: it lacks the job's secret. If it "
                      "is a PE, give it the same id or RAILYARD_SECRET as the others",
                      far_end_of(visitor.connection), address_.port));
    }
  } else if (!visitor.connection.closed()) {
    return;
  }
  dismiss(strangers_, key);
}

std::optional<Listener::Caller> Listener::hear_proof(int key) {
  Connection& connection = greeted_.at(key).connection;
  const auto bytes = connection.receive_bytes(sizeof(Proof));
  if (!bytes && !connection.closed()) return std::nullopt;
  Visitor visitor = dismiss(greeted_, key);
  if (!bytes || !expects(visitor.job)) return std::nullopt;
  const auto proof = from_bytes<Proof>(*bytes);
  if (!is_valid(proof, secrets_.at(visitor.job), visitor.answer)) return std::nullopt;
  return Caller{visitor.job, proof.claim, std::move(visitor.connection)};
}

Listener::Visitor Listener::dismiss(Visitors& visitors, int key) {
  Visitor visitor = std::move(visitors.extract(key).mapped());
  poller_.forget(visitor.connection.descriptor());
  return visitor;
}

}  // namespace railyard::bootstrap
