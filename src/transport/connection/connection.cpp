#include "transport/connection/connection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace railyard {
namespace {

std::string name_of(const CandidatePath::End& end) {
  return fmt::format("{}:{}{}", end.nic, end.port, end.gid_index ? fmt::format(", GID {}", *end.gid_index) : "");
}

}  // namespace

std::string Connection::describe() const {
  const std::string ends = has_link()       ? link_->describe()
                           : path_.is_tcp() ? "TCP"
                                            : fmt::format("{} to {}", name_of(path_.own), name_of(path_.peer));
  return failure_.empty() ? ends : fmt::format("{}: {}", ends, failure_);
}

void Connection::enter(State state) {
  if (!is_transition(state_, state)) throw std::logic_error("a connection has skipped a state");
  state_ = state;
  time_in_state_ = {};
}

void Connection::open(Link& link) {
  link_ = &link;
  enter(State::opened);
}

void Connection::reopen() {
  link_->reopen();
  enter(State::opened);
}

bool Connection::start_probe(int me, Probe::Buffers buffers) {
  if (!awaits_own_probe()) return false;
  probe_.emplace(*link_, me, buffers);
  enter(State::probing);
  return true;
}

bool Connection::finish_probe() {
  if (state_ != State::probing || !probe_->advance()) return false;
  // An ordered link acknowledges the probe's packet. On another, only the peer's packet shows that packets pass.
  if (!link_->limits.ordered && packets_received() == 0) return false;
  has_wrong_atomics_ = !probe_->atomic_was_right();
  if (has_wrong_atomics_) link_->limits.atomics = false;
  enter(State::probed);
  return true;
}

bool Connection::come_up() {
  if (state_ != State::probed || !peer_is_probed_) return false;
  enter(State::up);
  was_up_ = true;
  up_at_ = std::chrono::steady_clock::now();
  return true;
}

void Connection::fail(std::string cause) {
  constexpr Seconds kFirstDelay(0.25);
  constexpr Seconds kLongestDelay(32);
  const bool was_steady = was_up_ && std::chrono::steady_clock::now() - up_at_ > 2 * kLongestDelay;
  retry_delay_ = was_steady ? kFirstDelay : std::clamp(2 * retry_delay_, kFirstDelay, kLongestDelay);
  losses_ += was_up_ ? 1 : 0;
  enter(State::failed);
  failure_ = std::move(cause);
  if (!has_link()) return;
  link_->fail(Link::Health::broken, failure_);
  unacked_packets_ = link_->stop();
}

bool Connection::report() {
  // A whole tick gives the packets that the link took before it stopped time to come out of its completion queue.
  if (state_ != State::failed || ticks_since_failure_ < 2) return false;
  if (has_link() && !link_->counts_are_final) link_->close();
  enter(State::reported);
  if (peer_received_) enter(State::closed);
  return true;
}

void Connection::peer_has_failed(std::uint64_t packets_received) {
  peer_received_ = packets_received;
  if (state_ == State::reported) enter(State::closed);
}

bool Connection::can_replay() const {
  const std::uint64_t missing = packets_sent() - *peer_received_;
  return link_->limits.ordered && missing <= unacked_packets_.size() && !has_unrepeatable_updates();
}

std::vector<Connection::Lost> Connection::replay() {
  enter(State::replayed);
  std::vector<Lost> lost;
  // Writes go first, since the packets may hold their signals.
  for (forget_completed(); !transfers_.empty(); transfers_.pop_front()) {
    const Transfer& transfer = transfers_.front();
    // If a packet behind a write has arrived, so has the write, and the target may have changed that data since.
    if (!transfer.is_write || *peer_received_ <= transfer.packets_before) lost.emplace_back(transfer);
  }
  const auto missing = static_cast<std::ptrdiff_t>(packets_sent() - *peer_received_);
  lost.insert(lost.end(), unacked_packets_.end() - missing, unacked_packets_.end());
  unacked_packets_ = {};
  return lost;
}

void Connection::retire() {
  enter(State::retired);
  // What was in flight has been repeated, so it counts as complete.
  if (has_link() && link_->limits.ordered) link_->done = link_->issued;
  needs_flush_ = false;
}

bool Connection::start_again() {
  if (state_ != State::retired || !asks_retry_ || !peer_asks_retry_) return false;
  Connection next(std::move(path_));
  next.link_ = link_;
  next.sent_before_ = has_link() ? link_->counts.packets_sent : 0;
  next.received_before_ = has_link() ? link_->counts.packets_received : 0;
  next.losses_ = losses_;
  next.retry_delay_ = retry_delay_;
  next.is_retried_ = true;
  *this = std::move(next);
  return true;
}

void Connection::tick(Seconds passed) {
  if (state_ == State::failed) ++ticks_since_failure_;
  if (state_ == State::retired) time_in_state_ += passed;
  if (!is_alive()) return;
  // A probe that still waits for a send buffer says nothing about its path.
  if (state_ != State::probing || packets_sent() != 0) time_in_state_ += passed;
  port_down_for_ = link_->port_is_down ? port_down_for_ + passed : Seconds();
  const bool has_moved = std::exchange(done_at_last_tick_, link_->done) != link_->done;
  stalled_for_ = link_->has_unfinished() && !has_moved ? stalled_for_ + passed : Seconds();
}

void Connection::record_repeatable(std::uint64_t remote, Local local, std::size_t bytes, bool is_write) {
  if (!link_->limits.ordered) return;  // such a link cannot be stopped, so it is never replayed
  forget_completed();
  transfers_.push_back({link_->issued, packets_sent(), remote, local, bytes, is_write});
}

void Connection::forget_completed() {
  while (!transfers_.empty() && transfers_.front().count <= link_->done) transfers_.pop_front();
}

bool Connection::flush(Local discard) {
  if (!needs_flush_) return true;
  // A queue pair acknowledges an update before it has crossed the target's PCIe link. A read behind it cannot be early.
  if (link_->limits.ordered || target_reorders()) {
    if (!link_->has_room()) return false;
    link_->read_behind_writes(discard);
  }
  needs_flush_ = false;
  flush_end_ = link_->issued;
  return true;
}

}  // namespace railyard
