#include "transport/connection/endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"

namespace railyard {

Channel::Channel(const Exchange& exchange, int pe, Negotiation negotiation, Messenger& messenger, OwnHeap& heap)
    : exchange_(exchange), negotiation_(std::move(negotiation)), pe_(pe), messenger_(messenger), heap_(heap) {
  messenger.attach(pe, *this);
}

Lane& Channel::least_loaded() const { return **std::ranges::min_element(striped_, {}, &Lane::load); }

std::span<std::byte> Channel::take_packet() {
  if (stage_ <= Stage::rewriting) return {};
  lender_ = &main_->link;
  return lender_->take_packet();
}

void Channel::send(std::span<std::byte> packet) {
  if (stage_ > Stage::rewriting && lender_ == &main_->link) [[likely]]
    return lender_->send(packet);
  backlog_.emplace_back(std::string(reinterpret_cast<const char*>(packet.data()), packet.size()));
  lender_->give_back(packet);
  stage_ = std::min(stage_, Stage::rewriting);
}

void Channel::read(std::string_view letter) {
  negotiation_.read(letter);
  notice_changes();
}

void Channel::advance() {
  if (stage_ == Stage::negotiating) {
    negotiation_.advance();
    if (!negotiation_.is_settled()) return;
    for (const auto& lane : lanes_) {
      if (!lane->is_retired && lane->attempt.state == Negotiation::State::failed) retire(*lane);
    }
    take_new_lanes();
    stage_ = Stage::rewriting;
  }
  if (stage_ == Stage::rewriting && rewrite()) stage_ = Stage::rereading;
  if (stage_ == Stage::rereading && reread()) stage_ = Stage::confirming;
  if (stage_ == Stage::confirming && messenger_.acked(pe_) >= confirming_packet_) {
    for (const auto& lane : lanes_) {
      if (!lane->is_retired) continue;
      lane->link.done = lane->link.issued;
      lane->unflushed = false;
    }
    stage_ = Stage::open;
  }
}

void Channel::tick(Seconds passed) {
  leave_ports_that_are_down(passed);
  leave_lanes_that_stall(passed);
  negotiation_.tick(passed);
  notice_changes();
  watch_for_silence(passed);
}

void Channel::notice_changes() {
  const auto is_unnoticed = [](const auto& lane) { return !lane->is_retired && lane->link.has_failed(); };
  if (!negotiation_.is_settled() || std::ranges::any_of(lanes_, is_unnoticed)) stage_ = Stage::negotiating;
}

/// Leaving before the next operation is lost saves the wait for the retries, and by default also the job. But by
/// default it ends a job that has updates in flight at either end, so a port first gets as long to return as retries
/// give it.
void Channel::leave_ports_that_are_down(Seconds passed) {
  const Seconds grace = exchange_.failover ? Seconds() : exchange_.timeout / kRetriesShare;
  for (const auto& lane : lanes_) {
    lane->down_for = lane->link.port_is_down ? lane->down_for + passed : Seconds();
    if (lane->down_for > grace && negotiation_.has_other_way(lane->attempt)) {
      negotiation_.give_up(lane->attempt, "the port is down");
    }
  }
}

/// A NIC that has hung reports no failure. The main lane also stalls while a slow target takes no packets, so by
/// default, when leaving it could end the job, it has the whole timeout.
void Channel::leave_lanes_that_stall(Seconds passed) {
  const Seconds patience = exchange_.timeout / 2;
  for (const auto& lane : lanes_) {
    const Link& link = lane->link;
    const bool has_moved = std::exchange(lane->last_done, link.done) != link.done;
    lane->stalled_for = link.has_unfinished() && !has_moved ? lane->stalled_for + passed : Seconds();
    const bool may_leave = link.limits.ordered && (exchange_.failover || lane.get() != main_);
    if (lane->stalled_for > patience && may_leave && negotiation_.has_other_way(lane->attempt)) {
      const std::uint64_t steps = negotiation_.steps();
      negotiation_.give_up(lane->attempt, fmt::format("nothing has finished in {:g} s", patience.count()));
      last_progress_ += negotiation_.steps() - steps;  // this end's own steps are no sign of the peer
    }
  }
}

void Channel::watch_for_silence(Seconds passed) {
  constexpr Seconds kDoubtFor(0.2);
  doubted_ = doubts_arrival_ ? doubted_ + passed : Seconds();
  if (doubted_ > kDoubtFor && messenger_.flush(pe_)) {
    doubts_arrival_ = false;
    messenger_.send_all();
  }
  bool is_owed = !is_open() || doubted_ > kDoubtFor || messenger_.acked(pe_) < messenger_.numbered(pe_);
  std::uint64_t progress = negotiation_.steps() + messenger_.acked(pe_);
  for (const auto& lane : lanes_) {
    is_owed |= lane->link.has_unfinished();
    progress += lane->link.done;
  }
  const bool has_moved = std::exchange(last_progress_, progress) != progress;
  silence_ = is_owed && !has_moved ? silence_ + passed : Seconds();
}

void Channel::retire(Lane& lane) {
  Link& link = lane.link;
  Negotiation::Attempt& attempt = lane.attempt;
  const std::uint64_t received = attempt.peer_received.value_or(0);
  const std::uint64_t missing = link.counts.packets_sent - received;
  if (!link.limits.ordered || missing > attempt.last_packets.size() || link.done < lane.unrepeatable) {
    fail(ErrorKind::remote,
         "the connection to {} has failed: {}. It is unknown which of its last updates have arrived, so the job must "
         "stop; {}",
         negotiation_.name(), negotiation_.describe(attempt),
         link.done < lane.unrepeatable ? "with RAILYARD_FAILOVER=1 it would have moved to another NIC"
                                       : "check the PE, the NICs and the network between them");
  }
  // Its writes go first, since its packets may hold their signals; and both before what it never got to carry.
  const auto later = backlog_.begin();
  for (lane.forget_finished(); !lane.transfers.empty(); lane.transfers.pop_front()) {
    const Lane::Transfer& transfer = lane.transfers.front();
    // A packet behind a write may have told the target of it, who may since have changed the data.
    const bool has_landed = received > transfer.packets_before;
    if (!transfer.is_write) rereads_.push_back(transfer);
    if (transfer.is_write && !has_landed) backlog_.emplace(later, transfer);
  }
  backlog_.insert(later, attempt.last_packets.end() - static_cast<std::ptrdiff_t>(missing), attempt.last_packets.end());
  attempt.last_packets = {};
  lane.is_retired = must_confirm_ = true;
  ++failovers_;
}

void Channel::take_new_lanes() {
  for (Negotiation::Attempt& attempt : negotiation_.attempts()) {
    const auto is_its = [&](const auto& lane) { return &lane->attempt == &attempt; };
    if (attempt.state == Negotiation::State::up && std::ranges::none_of(lanes_, is_its)) {
      lanes_.push_back(std::make_unique<Lane>(attempt));
    }
  }
  striped_.clear();
  for (const auto& lane : lanes_) {
    if (lane->is_retired) continue;
    if (main_ == nullptr || main_->is_retired) main_ = lane.get();
    if (lane->link.limits.one_sided) striped_.push_back(lane.get());
    lane->load = 0;
  }
}

bool Channel::rewrite() {
  Link& link = main_->link;
  while (!backlog_.empty()) {
    const std::span<std::byte> buffer = link.take_packet();
    if (buffer.empty()) return false;
    if (const auto* const packet = std::get_if<std::string>(&backlog_.front())) {
      link.send(buffer.first(packet->copy(reinterpret_cast<char*>(buffer.data()), buffer.size())));
      backlog_.pop_front();
      continue;
    }
    auto& write = std::get<Lane::Transfer>(backlog_.front());
    const auto [whole, payload] = packet::bare_put(buffer, exchange_.me, write.remote, write.bytes);
    heap_.read(write.local, payload.data(), payload.size());
    heap_.finish_copies();
    link.send(whole);
    write.advance(payload.size());
    if (write.bytes == 0) backlog_.pop_front();
  }
  return true;
}

bool Channel::reread() {
  while (!rereads_.empty()) {
    Lane::Transfer& next = rereads_.front();
    const std::size_t taken = messenger_.get(pe_, next.remote, next.local, next.bytes);
    if (taken == 0) return false;
    next.advance(taken);
    if (next.bytes == 0) rereads_.pop_front();
  }
  if (!must_confirm_) return true;
  if (!messenger_.flush(pe_)) return false;
  must_confirm_ = false;
  confirming_packet_ = messenger_.numbered(pe_);
  return true;
}

}  // namespace railyard
