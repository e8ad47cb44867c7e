// How a path that has failed is tried again. Each end asks once it is done with the failed connection, its own port is
// up and its back-off has passed. When both have asked, they open the path as they did the first time.

#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "transport/connection/wireup.hpp"

namespace railyard {

void Wireup::retry(Connection& connection, bool is_last_resort) {
  if (connection.state() != Connection::State::retired) return;
  const bool port_is_down = connection.has_link() && connection.link().port_is_down;
  const bool is_time = !port_is_down && (connection.retry_is_due() || connection.peer_asks_retry());
  if (!connection.asks_retry() && connection.path().kind == TransportKind::verbs &&
      (is_last_resort || (is_time && is_worth_retrying(connection)))) {
    connection.ask_to_retry();
    send(connection, MessageKind::retry);
  }
  if (connection.start_again()) open(connection);
}

/// A path that has never worked, for this peer or another, is wrong rather than broken. libfabric cannot stop a
/// connection, so it cannot start one afresh either.
bool Wireup::is_worth_retrying(const Connection& connection) const {
  const CandidatePath& path = connection.path();
  if (path.kind != TransportKind::verbs) return false;
  if (connection.was_ever_up() || connection.peer_asks_retry()) return true;
  const auto history = context_.histories.find({path.own, path.peer});
  const auto serves_its_stripe = [&](const Connection& other) {
    return other.path().stripe == path.stripe && (other.is_alive() || other.was_ever_up());
  };
  return path.stripe != CandidatePath::kSpare && history != context_.histories.end() && history->second.has_worked &&
         std::ranges::none_of(connections_, serves_its_stripe);
}

/// When the last connection is lost, all paths that failed before get one more try at once. True while that may still
/// succeed.
bool Wireup::awaits_last_resort() {
  if (std::ranges::any_of(connections_, &Connection::was_ever_up) && !std::exchange(has_tried_last_resort_, true)) {
    for (Connection& connection : connections_) retry(connection, true);
  }
  return std::ranges::any_of(
      connections_, [](const Connection& connection) { return connection.is_alive() || connection.asks_retry(); });
}

/// A probe on a path that is still cut holds a send buffer for seconds, so only a few retries of a queue probe at once.
bool Wireup::may_probe_now(const Connection& connection) {
  constexpr std::size_t kMostAtOnce = 4;
  if (!connection.is_retry() || !connection.awaits_own_probe() || !has_one_up_on_a_live_port()) return true;
  std::vector<const Connection*>& probing = context_.probing_retries;
  std::erase_if(probing, [](const Connection* other) { return other->state() != Connection::State::probing; });
  if (probing.size() == kMostAtOnce) return false;
  probing.push_back(&connection);
  return true;
}

void Wireup::report_return(const Connection& connection) {
  const auto is_up_on_its_ports = [&](const Connection& other) {
    return other.state() == Connection::State::up && other.path().has_ports_of(connection.path());
  };
  if (std::ranges::count_if(connections_, is_up_on_its_ports) > 1) return;
  const std::string message = fmt::format("a route to {} works again: {}", name_, connection.describe());
  context_.me < pe_ ? context_.warn(message) : log(LogLevel::info, message);
}

}  // namespace railyard
