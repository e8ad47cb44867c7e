#include "bootstrap/socket/connector.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/interrupt.hpp"

namespace railyard::bootstrap {
namespace {

constexpr int kMostAttempts = 3;  // A listener that is flooded with connections may drop a PE whose hello is slow.
constexpr Seconds kFirstPause{0.01};
constexpr Seconds kLongestPause{0.5};

/// Returns the first connector to authenticate, or null once `time` is up. If all have failed it returns at once,
/// unless the caller `retries`: then the rest of `time` is the pause before the next attempt.
Connector* await_handshake(std::vector<Connector>& connectors, Seconds time, bool retries) {
  const auto began = Clock::now();
  for (;;) {
    std::vector<pollfd> connecting;
    for (Connector& connector : connectors) {
      const Connector::State state = connector.progress();
      if (state == Connector::State::authenticated) return &connector;
      if (state == Connector::State::connecting) connecting.push_back(connector.poll_request());
    }
    const Seconds left = time - (Clock::now() - began);
    if (left <= Seconds(0) || (connecting.empty() && !retries)) return nullptr;
    poll(connecting.data(), connecting.size(), poll_milliseconds(left));
  }
}

std::vector<Connector> connect_to_all_addresses(const JoinInfo& info) {
  std::vector<Connector> connectors;
  for (const SocketAddress& address : resolve(info.host)) {
    for (const std::uint16_t port : info.ports) connectors.emplace_back(address.with_port(port), info.secret);
  }
  return connectors;
}

[[noreturn]] void fail_to_connect(const JoinInfo& info, std::vector<Connector>& connectors, Seconds timeout) {
  std::string where = fmt::format("{}: the name has no address here", info.host);
  bool timed_out = info.root_process == RootProcess::guessed;
  if (!connectors.empty()) {
    const auto rejected = std::ranges::find(connectors, Connector::State::rejected, &Connector::progress);
    Connector& connector = rejected != connectors.end() ? *rejected : connectors.front();
    where = fmt::format("{}: {}", to_string(connector.address()), connector.failure_reason());
    timed_out |= connector.progress() == Connector::State::connecting;
  }
  fail(timed_out ? ErrorKind::timeout : ErrorKind::remote, "PE {} on {} cannot reach {}{} ({}); {}", info.rank,
       host_name(), info.root_title, timed_out ? fmt::format(" in {} s", timeout.count()) : "", where, info.remedy);
}

}  // namespace

Connector::Connector(const SocketAddress& address, const Secret& secret) : address_(address), secret_(secret) {
  start_attempt();
}

void Connector::start_attempt() {
  ++attempts_;
  hello_sent_ = false;
  client_hello_ = make_client_hello(secret_, address_.port);
  connection_.emplace(address_);
  connection_->send_bytes(to_bytes(client_hello_));
}

Connector::State Connector::progress() {
  while (state_ == State::connecting) {
    hello_sent_ = connection_->flush();
    if (!hello_sent_) break;
    if (const auto bytes = connection_->receive_bytes(sizeof(ServerHello))) {
      server_hello_ = from_bytes<ServerHello>(*bytes);
      state_ = is_valid(server_hello_, secret_, client_hello_) ? State::authenticated : State::rejected;
    } else if (!connection_->closed()) {
      break;
    } else if (connection_->peer_unreachable()) {
      state_ = State::unreachable;
    } else if (attempts_ == kMostAttempts) {
      state_ = State::rejected;
    } else {
      start_attempt();
    }
  }
  return state_;
}

pollfd Connector::poll_request() const {
  if (state_ != State::connecting) return {-1};
  return {connection_->descriptor(), static_cast<short>(hello_sent_ ? POLLIN : POLLOUT)};
}

std::string Connector::failure_reason() const {
  if (state_ == State::unreachable) return errno_text(connection_->error());
  return state_ == State::rejected ? "what listens there does not share this job's secret" : "no answer";
}

Connection Connector::finish(const JoinInfo& info) && {
  connection_->send_bytes(to_bytes(make_client_auth(secret_, server_hello_, {kProtocol, info.rank, info.size})));
  return std::move(*connection_);
}

Connection connect_to_rendezvous(const JoinInfo& info, Seconds timeout) {
  // Retry only if the root is a guessed PE, which may start late, and whose name may resolve late. Any other root was
  // listening before the JoinInfo was made.
  const bool retries = info.root_process == RootProcess::guessed;
  const auto began = Clock::now();
  std::vector<Connector> connectors = connect_to_all_addresses(info);
  for (Seconds pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    if (Connector* const connector = await_handshake(connectors, retries ? pause : timeout, retries)) {
      return std::move(*connector).finish(info);
    }
    if (!retries || Clock::now() - began >= timeout) fail_to_connect(info, connectors, timeout);
    InterruptCheck::check_now();
    if (connectors.empty()) connectors = connect_to_all_addresses(info);
    for (Connector& connector : connectors) {
      const Connector::State state = connector.progress();
      if (state == Connector::State::unreachable || state == Connector::State::rejected)
        connector = {connector.address(), info.secret};
    }
  }
}

bool rendezvous_runs_at(const SocketAddress& address, const Secret& secret) {
  std::vector<Connector> connectors;
  connectors.emplace_back(address, secret);
  return await_handshake(connectors, kLongestPause, false) != nullptr;
}

}  // namespace railyard::bootstrap
