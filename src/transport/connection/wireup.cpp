#include "transport/connection/wireup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "base/log.hpp"

namespace railyard {
namespace {

using Attempt = Negotiation::Attempt;
using State = Negotiation::State;

bool is_alive(const Attempt& attempt) { return attempt.state != State::untried && attempt.state != State::failed; }

std::string name_of(const CandidatePath::End& end) {
  return fmt::format("{}:{}{}", end.nic, end.port, end.gid_index ? fmt::format(", GID {}", *end.gid_index) : "");
}

/// A NIC answers by itself; libfabric may need the far end's processor, which can be slow to come.
Seconds patience_for(const CandidatePath& way, Seconds timeout) {
  return way.kind == TransportKind::verbs ? std::min(timeout / 8, Seconds(3)) : timeout / 4;
}

void add_once(std::vector<std::string>& list, std::string text) {
  if (std::ranges::count(list, text) == 0) list.push_back(std::move(text));
}

}  // namespace

void Exchange::warn(const std::string& message) {
  constexpr int kMostWarnings = 4;
  ++warnings;
  log(warnings <= kMostWarnings ? LogLevel::warning : LogLevel::info,
      warnings == kMostWarnings ? message + " (RAILYARD_LOG=info shows any more of these)" : message);
}

Negotiation::Negotiation(Exchange& exchange, int pe, const FarPe& peer, Proof::Places places)
    : exchange_(exchange),
      pe_(pe),
      name_(peer.name),
      machine_(peer.machine),
      attempts_(peer.ways.size()),
      places_(places) {
  for (std::size_t index = 0; index < attempts_.size(); ++index) attempts_[index].way = peer.ways[index];
}

void Negotiation::read(std::string_view letter) {
  const auto heading = from_bytes<Heading>(letter.substr(0, sizeof(Heading)));
  const std::string_view text = letter.substr(sizeof heading);
  if (heading.way >= attempts_.size()) {
    fail(ErrorKind::remote, "{} has another plan than this PE; give all PEs one build and the same settings", name_);
  }
  ++steps_;
  Attempt& attempt = attempts_[heading.way];
  if (heading.says == Says::failed) {
    give_up(attempt, fmt::format("{} (says PE {})", text, pe_));
    attempt.peer_received = heading.packets_received;
  }
  if (attempt.state == State::untried) open(attempt);
  if (attempt.state == State::failed) return;
  try {
    if (heading.says == Says::address) {
      attempt.link->connect(text);
      tell(attempt, Says::connected);
    }
    if (heading.says == Says::key) attempt.link->take_heap_key(text);
  } catch (const Error& error) {
    give_up(attempt, error.what());
  }
  attempt.peer_is_connected |= heading.says == Says::connected;
  attempt.peer_has_proven |= heading.says == Says::proven;
}

void Negotiation::advance() {
  for (Attempt& attempt : attempts_) {
    if (is_alive(attempt) && attempt.state != State::up) prove(attempt);
  }
  open_what_is_wanted();
  if (!unreported_.empty() && is_settled()) report_fallback();
}

void Negotiation::tick(Seconds passed) {
  for (Attempt& attempt : attempts_) {
    if (attempt.state == State::untried) continue;
    // A proof that still waits for a buffer says nothing of its way.
    if (attempt.state != State::proving || attempt.link->counts.packets_sent != 0) attempt.age += passed;
    if (attempt.state == State::failed) {
      // The wait lets the last packets that a silenced link took come out of its completion queue.
      if (attempt.age == passed || std::exchange(attempt.has_told_peer, true)) continue;
      if (attempt.link != nullptr) attempt.link->is_sealed = true;
      tell(attempt, Says::failed, attempt.failure);
    } else if (attempt.link->has_failed()) {
      if (attempt.was_up && attempt.link->health == Link::Health::refused) {
        fail(ErrorKind::remote, "the connection to {} has failed: {}: {}; see the kernel's log on both machines", name_,
             attempt.link->describe(), attempt.link->cause);
      }
      give_up(attempt, attempt.link->cause);
    } else if (const Seconds patience = patience_for(attempt.way, exchange_.timeout);
               attempt.state == State::proving && attempt.age > patience && has_other_way(attempt)) {
      give_up(attempt, fmt::format("no answer in {:g} s", patience.count()));
    }
  }
}

void Negotiation::give_up(Attempt& attempt, std::string cause) {
  if (attempt.state == State::failed) return;
  if (Exchange::Record& record = record_of(attempt); attempt.state == State::proving) {
    record.has_failed_twice |= record.failed_machine.value_or(machine_) != machine_;
    record.failed_machine = machine_;
  }
  enter(attempt, State::failed);
  attempt.failure = std::move(cause);
  if (attempt.link != nullptr) {
    attempt.link->fail(Link::Health::broken, attempt.failure);
    attempt.last_packets = attempt.link->silence();
  }
  if (std::ranges::none_of(attempts_, [&](const Attempt& other) {
        return &other != &attempt && other.state == State::failed && other.way.own == attempt.way.own &&
               other.way.peer == attempt.way.peer;
      })) {
    unreported_.push_back(describe(attempt));
  }
  // The rail's other queue pairs would each take as long to fail.
  for (Attempt& other : attempts_) {
    if (attempt.was_up && is_alive(other) && other.way.has_ports_of(attempt.way)) give_up(other, attempt.failure);
  }
}

bool Negotiation::has_other_way(const Attempt& attempt) const {
  return std::ranges::any_of(attempts_, [&](const Attempt& other) {
    if (&other == &attempt || other.state == State::failed) return false;
    return !attempt.was_up || (!other.way.own.has_port_of(attempt.way.own) && !other.way.is_tcp() &&
                               (is_alive(other) || other.way.stripe == CandidatePath::kSpare));
  });
}

bool Negotiation::is_settled() const {
  const auto is_at_rest = [](const Attempt& attempt) {
    return attempt.state == State::untried || attempt.state == State::up ||
           (attempt.has_told_peer && attempt.peer_received);
  };
  return std::ranges::all_of(attempts_, is_at_rest) && std::ranges::count(attempts_, State::up, &Attempt::state) > 0;
}

void Negotiation::send_heap_keys() {
  for (const Attempt& attempt : attempts_) {
    if (is_alive(attempt)) tell(attempt, Says::key, attempt.link->heap_key());
  }
}

std::string Negotiation::describe(const Attempt& attempt) const {
  const CandidatePath& way = attempt.way;
  const std::string ends = attempt.link != nullptr ? attempt.link->describe()
                           : way.is_tcp()          ? "TCP"
                                                   : fmt::format("{} to {}", name_of(way.own), name_of(way.peer));
  return attempt.failure.empty() ? ends : fmt::format("{}: {}", ends, attempt.failure);
}

void Negotiation::tell(const Attempt& attempt, Says says, std::string_view text) {
  const Heading heading{says, static_cast<std::uint32_t>(&attempt - attempts_.data()),
                        attempt.link != nullptr ? attempt.link->counts.packets_received : 0};
  exchange_.mail.post(pe_, to_bytes(heading).append(text));
}

void Negotiation::enter(Attempt& attempt, State state) {
  attempt.state = state;
  attempt.age = {};
  ++steps_;
}

void Negotiation::open(Attempt& attempt) {
  const Exchange::Record& record = record_of(attempt);
  if (exchange_.learns && record.has_failed_twice && !record.has_worked && has_other_way(attempt)) {
    return give_up(attempt, "it has failed with other PEs");
  }
  try {
    attempt.link = &exchange_.transports.for_way(attempt.way).open(pe_, attempt.way);
  } catch (const Error& error) {
    return give_up(attempt, error.what());
  }
  enter(attempt, State::opened);
  tell(attempt, Says::address, attempt.link->address());
  tell(attempt, Says::key, attempt.link->heap_key());
}

void Negotiation::prove(Attempt& attempt) {
  Link& link = *attempt.link;
  if (attempt.state == State::opened && attempt.peer_is_connected) {
    attempt.proof.emplace(link, exchange_.me, places_);
    enter(attempt, State::proving);
  }
  // On an ordered link, this end's packet is among the requests; on others only its arrival vouches for it.
  if (attempt.state == State::proving && attempt.proof && attempt.proof->advance() &&
      (link.limits.ordered || link.counts.packets_received > 0)) {
    if (!attempt.proof->atomic_was_right()) {
      link.limits.atomics = false;
      exchange_.warn(
          fmt::format("atomics on {} go by message, since {} fetched a wrong value", name_, link.describe()));
    }
    enter(attempt, State::proven);
    tell(attempt, Says::proven);
  }
  if (attempt.state == State::proven && attempt.peer_has_proven) {
    enter(attempt, State::up);
    attempt.was_up = record_of(attempt).has_worked = true;
  }
}

void Negotiation::open_what_is_wanted() {
  // The peer must hear of a failure first, so that it frees the old link before it opens the next.
  const auto is_untold = [](const Attempt& attempt) {
    return attempt.state == State::failed && !attempt.has_told_peer;
  };
  if (std::ranges::any_of(attempts_, is_untold)) return;
  int served_lane = CandidatePath::kSpare;
  for (Attempt& attempt : attempts_) {
    const bool is_spare = attempt.way.stripe == CandidatePath::kSpare;
    if (is_spare ? std::ranges::any_of(attempts_, is_alive) : attempt.way.stripe == served_lane) continue;
    if (attempt.state == State::untried && (!is_spare || is_worth_trying(attempt))) open(attempt);
    if (is_alive(attempt) || attempt.was_up) served_lane = attempt.way.stripe;
  }
  if (std::ranges::none_of(attempts_, is_alive)) fail_for_good();
}

void Negotiation::fail_for_good() const {
  // A link that cannot be opened says itself which device it is, and what to do.
  const bool has_opened_one = std::ranges::any_of(attempts_, [](const Attempt& one) { return one.link != nullptr; });
  std::vector<std::string> failures;
  for (const Attempt& attempt : attempts_) {
    if (attempt.state == State::failed) add_once(failures, has_opened_one ? describe(attempt) : attempt.failure);
  }
  if (!has_opened_one) fail(ErrorKind::system, "no route to {} works: {}", name_, fmt::join(failures, ". "));
  fail(
      ErrorKind::remote,
      "no route to {} works: {}. Check that the PE is alive, that the ports are up and that their addresses reach each "
      "other; `railyard explain` lists the routes",
      name_, fmt::join(failures, ". "));
}

/// A port that is known to be down would only cost time.
bool Negotiation::is_worth_trying(const Attempt& spare) const {
  return std::ranges::none_of(attempts_, [&](const Attempt& other) {
    return other.link != nullptr && other.link->port_is_down && other.way.own.has_port_of(spare.way.own);
  });
}

void Negotiation::report_fallback() {
  std::vector<std::string> in_use;
  for (const Attempt& attempt : attempts_) {
    if (attempt.state == State::up) add_once(in_use, describe(attempt));
  }
  const std::string message = fmt::format("a route to {} has failed: {}. Going on with {}", name_,
                                          fmt::join(std::exchange(unreported_, {}), ". "), fmt::join(in_use, " and "));
  exchange_.me < pe_ ? exchange_.warn(message) : log(LogLevel::info, message);
}

}  // namespace railyard
