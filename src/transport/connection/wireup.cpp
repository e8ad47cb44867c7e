#include "transport/connection/wireup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <railyard/detail/protocol.hpp>

#include "base/bytes.hpp"
#include "base/log.hpp"

namespace railyard {
namespace {

using State = Connection::State;

/// A NIC answers by itself. libfabric may need the far end's CPU, which can be slow to get to it.
Seconds probe_timeout(const CandidatePath& path, Seconds timeout) {
  return path.kind == TransportKind::verbs ? std::min(timeout / 8, Seconds(3)) : timeout / 4;
}

void add_once(std::vector<std::string>& list, std::string text) {
  if (std::ranges::count(list, text) == 0) list.push_back(std::move(text));
}

}  // namespace

void WireupContext::warn(const std::string& message) {
  constexpr int kMostWarnings = 4;
  ++warnings;
  log(warnings <= kMostWarnings ? LogLevel::warning : LogLevel::info,
      warnings == kMostWarnings ? message + " (RAILYARD_LOG=info shows any more of these)" : message);
}

Wireup::Wireup(WireupContext& context, int pe, const RemotePe& peer, Probe::Buffers buffers,
               std::function<void()> on_change)
    : context_(context),
      pe_(pe),
      name_(peer.name),
      machine_(peer.machine),
      connections_(peer.paths.begin(), peer.paths.end()),
      buffers_(buffers),
      on_change_(std::move(on_change)) {}

void Wireup::receive(std::string_view message) {
  const auto header = from_bytes<Header>(message.substr(0, sizeof(Header)));
  const std::string_view text = message.substr(sizeof header);
  if (header.path >= connections_.size() || header.queue >= RAILYARD_MOST_QUEUES) {
    fail(ErrorKind::remote, "{} has another plan than this PE; give all PEs one build and the same settings", name_);
  }
  buffers_.peer_queue = header.queue;
  Connection& connection = connections_[header.path];
  if (header.kind == MessageKind::count_request) return send(connection, MessageKind::count);
  if (header.kind == MessageKind::count) return connection.peer_has_received(header.packets_received);
  if (header.kind == MessageKind::retry) {
    connection.peer_has_asked_to_retry();
    return retry(connection, false);
  }
  count_step(connection);
  if (header.kind == MessageKind::failed) {
    give_up(connection, fmt::format("{} (says PE {})", text, pe_));
    connection.peer_has_failed(header.packets_received);
  }
  if (connection.state() == State::untried) open(connection);
  if (connection.has_failed()) return;
  try {
    if (header.kind == MessageKind::address) {
      connection.link().connect(text);
      send(connection, MessageKind::connected);
    }
    if (header.kind == MessageKind::key) connection.link().take_heap_key(text);
  } catch (const Error& error) {
    give_up(connection, error.what());
  }
  if (header.kind == MessageKind::connected) connection.peer_has_connected();
  if (header.kind == MessageKind::probed) connection.peer_has_probed();
}

void Wireup::advance() {
  for (Connection& connection : connections_) {
    retry(connection, false);
    probe(connection);
  }
  open_wanted_paths();
  if (!unreported_failures_.empty() && is_settled()) report_fallback();
}

void Wireup::tick(Seconds passed) {
  for (Connection& connection : connections_) {
    connection.tick(passed);
    if (connection.report()) send(connection, MessageKind::failed, connection.failure());
    if (!connection.is_alive()) continue;
    const Link& link = connection.link();
    const Seconds patience = probe_timeout(connection.path(), context_.timeout);
    if (link.has_failed()) {
      if (connection.was_up() && link.health == Link::Health::refused) {
        fail(ErrorKind::remote, "the connection to {} has failed: {}: {}; see the kernel's log on both machines", name_,
             link.describe(), link.cause);
      }
      give_up(connection, link.cause);
    } else if (connection.state() == State::probing && connection.time_in_state() > patience &&
               has_alternative(connection)) {
      give_up(connection, fmt::format("no answer in {:g} s", patience.count()));
    }
  }
}

void Wireup::give_up(Connection& connection, std::string cause) {
  if (connection.has_failed()) return;
  const CandidatePath& path = connection.path();
  if (WireupContext::History& history = history_of(connection); connection.state() == State::probing) {
    history.has_failed_twice |= history.failed_machine.value_or(machine_) != machine_;
    history.failed_machine = machine_;
  }
  const bool is_news = !connection.is_retry() && std::ranges::none_of(connections_, [&](const Connection& other) {
    return other.has_failed() && other.path().own == path.own && other.path().peer == path.peer;
  });
  connection.fail(std::move(cause));
  count_step(connection);
  if (is_news) unreported_failures_.push_back(connection.describe());
  // The other queue pairs between the same ports would each take as long to fail by themselves.
  for (Connection& other : connections_) {
    if (connection.was_up() && other.is_alive() && other.path().has_ports_of(path))
      give_up(other, connection.failure());
  }
}

bool Wireup::has_alternative(const Connection& connection) const {
  return std::ranges::any_of(connections_, [&](const Connection& other) {
    if (&other == &connection || other.has_failed() || other.is_retry()) return false;
    // One that has worked may recover, so it is left only for RDMA on another port.
    const CandidatePath& path = other.path();
    return !connection.was_up() ||
           (!path.own.has_port_of(connection.path().own) && !path.is_tcp() &&
            (other.is_alive() ? !other.link().port_is_down
                              : path.stripe == CandidatePath::kSpare && !is_on_a_down_port(other)));
  });
}

bool Wireup::has_one_up_on_a_live_port() const {
  return std::ranges::any_of(connections_, [](const Connection& connection) {
    return connection.state() == State::up && !connection.link().port_is_down;
  });
}

bool Wireup::is_settled() const {
  const auto is_at_rest = [](const Connection& connection) {
    const State state = connection.state();
    return state == State::untried || state == State::up || state >= State::closed || connection.is_retry();
  };
  return std::ranges::all_of(connections_, is_at_rest) &&
         std::ranges::count(connections_, State::up, &Connection::state) > 0;
}

bool Wireup::is_idle() const {
  return std::ranges::all_of(connections_, [this](const Connection& connection) {
    const bool port_is_down = connection.has_link() && connection.link().port_is_down;
    if (connection.state() == State::up) return !port_is_down;
    if (connection.state() != State::retired) return connection.state() == State::untried;
    return port_is_down || connection.asks_retry() || !is_worth_retrying(connection);
  });
}

void Wireup::send_heap_keys() {
  for (const Connection& connection : connections_) {
    if (connection.is_alive()) send(connection, MessageKind::key, connection.link().heap_key());
  }
}

void Wireup::send(const Connection& connection, MessageKind kind, std::string_view text) {
  const Header header{kind, static_cast<std::uint16_t>(context_.queue),
                      static_cast<std::uint32_t>(&connection - connections_.data()), connection.packets_received()};
  context_.out_of_band.send(pe_, to_bytes(header).append(text));
}

void Wireup::open(Connection& connection) {
  const WireupContext::History& history = history_of(connection);
  if (context_.skips_bad_ports && history.has_failed_twice && !history.has_worked && has_alternative(connection)) {
    return give_up(connection, "it has failed with other PEs");
  }
  try {
    const CandidatePath& path = connection.path();
    connection.has_link() ? connection.reopen() : connection.open(context_.transports.for_path(path).open(pe_, path));
  } catch (const Error& error) {
    return give_up(connection, error.what());
  }
  connection.link().on_change = on_change_;
  count_step(connection);
  send(connection, MessageKind::address, connection.link().address());
  send(connection, MessageKind::key, connection.link().heap_key());
}

void Wireup::probe(Connection& connection) {
  if (may_probe_now(connection) && connection.start_probe(context_.me, buffers_)) count_step(connection);
  if (connection.finish_probe()) {
    count_step(connection);
    send(connection, MessageKind::probed);
    if (connection.has_wrong_atomics()) {
      context_.warn(fmt::format("atomics on {} go by message, since {} fetched a wrong value", name_,
                                connection.link().describe()));
    }
  }
  if (connection.come_up()) {
    ++steps_;
    history_of(connection).has_worked = true;
    has_tried_last_resort_ = false;
    if (connection.losses() != 0) report_return(connection);
  }
}

/// Each stripe wants the first of its paths that has not failed, unless it has been up before.
void Wireup::open_wanted_paths() {
  // The peer must hear of a failure first, so that it frees the old link before it opens the next.
  if (std::ranges::count(connections_, State::failed, &Connection::state) > 0) return;
  int served_stripe = CandidatePath::kSpare;
  for (Connection& connection : connections_) {
    const int stripe = connection.path().stripe;
    const bool is_spare = stripe == CandidatePath::kSpare;
    if (is_spare ? !wants_spare(connection) : stripe == served_stripe) continue;
    if (connection.state() == State::untried && !(is_spare && is_on_a_down_port(connection))) open(connection);
    if (connection.is_alive() || connection.was_ever_up() || connection.is_retry()) served_stripe = stripe;
  }
  if (std::ranges::none_of(connections_, &Connection::is_alive) && !awaits_last_resort()) fail_with_no_path_left();
}

/// When no connection is alive or, with failover, to have RDMA to move to while the ports of all are down.
bool Wireup::wants_spare(const Connection& spare) const {
  const bool may_stand_by = context_.failover && spare.path().kind == TransportKind::verbs;
  return std::ranges::none_of(connections_, [&](const Connection& connection) {
    return connection.is_alive() && !(may_stand_by && connection.link().port_is_down);
  });
}

void Wireup::fail_with_no_path_left() const {
  // The error of a link that could not be opened names its device and the remedy already.
  const bool has_opened_one = std::ranges::any_of(connections_, &Connection::has_link);
  std::vector<std::string> failures;
  for (const Connection& connection : connections_) {
    if (connection.has_failed()) add_once(failures, has_opened_one ? connection.describe() : connection.failure());
  }
  if (!has_opened_one) fail(ErrorKind::system, "no route to {} works: {}", name_, fmt::join(failures, ". "));
  fail(
      ErrorKind::remote,
      "no route to {} works: {}. Check that the PE is alive, that the ports are up and that their addresses reach each "
      "other; `railyard explain` lists the routes",
      name_, fmt::join(failures, ". "));
}

bool Wireup::is_on_a_down_port(const Connection& spare) const {
  return std::ranges::any_of(connections_, [&](const Connection& other) {
    return other.has_link() && other.link().port_is_down && other.path().own.has_port_of(spare.path().own);
  });
}

WireupContext::History& Wireup::history_of(const Connection& connection) {
  return context_.histories[{connection.path().own, connection.path().peer}];
}

void Wireup::report_fallback() {
  std::vector<std::string> in_use;
  for (const Connection& connection : connections_) {
    if (connection.state() == State::up) add_once(in_use, connection.describe());
  }
  const std::string message =
      fmt::format("a route to {} has failed: {}. Going on with {}", name_,
                  fmt::join(std::exchange(unreported_failures_, {}), ". "), fmt::join(in_use, " and "));
  context_.me < pe_ ? context_.warn(message) : log(LogLevel::info, message);
}

}  // namespace railyard
