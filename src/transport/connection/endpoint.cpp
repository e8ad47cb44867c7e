#include "transport/connection/endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"

namespace railyard {

Endpoint::Endpoint(WireupContext& context, int pe, const RemotePe& peer, Probe::Buffers buffers,
                   ActiveMessages& messages, OwnHeap& heap)
    : context_(context), wireup_(context, pe, peer, buffers), pe_(pe), messages_(messages), heap_(heap) {
  messages.attach(pe, *this);
}

std::span<std::byte> Endpoint::take_packet() {
  if (stage_ <= Stage::resending) return {};
  packet_owner_ = &main_->link();
  return packet_owner_->take_packet();
}

void Endpoint::send(std::span<std::byte> packet) {
  if (stage_ > Stage::resending && packet_owner_ == &main_->link()) [[likely]]
    return packet_owner_->send(packet);
  // A connection has failed while the packet was being filled.
  to_resend_.emplace_back(std::string(reinterpret_cast<const char*>(packet.data()), packet.size()));
  packet_owner_->give_back(packet);
  stage_ = std::min(stage_, Stage::resending);
}

void Endpoint::receive_out_of_band(std::string_view message) {
  wireup_.receive(message);
  notice_changes();
}

void Endpoint::advance() {
  if (stage_ == Stage::wiring_up) {
    wireup_.advance();
    if (!wireup_.is_settled()) return;
    for (Connection* const connection : used_) {
      if (connection->state() == Connection::State::closed) take_over_from(*connection);
    }
    use_new_connections();
    stage_ = Stage::resending;
  }
  if (stage_ == Stage::resending && resend()) stage_ = Stage::rereading;
  if (stage_ == Stage::rereading && reread()) stage_ = Stage::confirming;
  if (stage_ == Stage::confirming && messages_.acked(pe_) >= confirming_packet_) {
    for (Connection* const connection : used_) {
      if (connection->state() == Connection::State::replayed) connection->finish_replay();
    }
    stage_ = Stage::open;
  }
}

void Endpoint::tick(Seconds passed) {
  wireup_.tick(passed);
  leave_bad_connections();
  notice_changes();
  watch_for_silence(passed);
}

void Endpoint::notice_changes() {
  const auto needs_replay = [](const Connection* connection) {
    return connection->state() != Connection::State::replayed && connection->link().has_failed();
  };
  if (!wireup_.is_settled() || std::ranges::any_of(used_, needs_replay)) stage_ = Stage::wiring_up;
}

/// Gives up connections whose port is down or whose NIC has hung, without waiting for the link to fail.
///
/// Without failover, giving up a connection ends the job if a small update is in flight on it. So a port then gets as
/// long to come back as the link's retries would give it. And the main connection is not given up for stalling, which
/// it also does while a slow peer takes no packets.
void Endpoint::leave_bad_connections() {
  const Seconds port_patience = context_.failover ? Seconds() : context_.timeout / kRetriesShare;
  const Seconds stall_patience = context_.timeout / 2;
  for (Connection* const connection : used_) {
    const bool is_down = connection->port_down_for() > port_patience;
    const bool has_hung = connection->stalled_for() > stall_patience && connection->link().limits.ordered &&
                          (context_.failover || connection != main_);
    if (!(is_down || has_hung) || !wireup_.has_alternative(*connection)) continue;
    const std::uint64_t steps = wireup_.steps();
    wireup_.give_up(*connection, is_down ? "the port is down"
                                         : fmt::format("nothing has finished in {:g} s", stall_patience.count()));
    last_progress_ += wireup_.steps() - steps;  // this end's own steps are no sign of life from the peer
  }
}

void Endpoint::watch_for_silence(Seconds passed) {
  constexpr Seconds kCheckAfter(0.2);
  unchecked_for_ = must_check_arrival_ ? unchecked_for_ + passed : Seconds();
  if (unchecked_for_ > kCheckAfter && messages_.request_target_flush(pe_)) {
    must_check_arrival_ = false;
    messages_.send_all();
  }
  bool awaits_answer = !is_open() || unchecked_for_ > kCheckAfter || messages_.acked(pe_) < messages_.numbered(pe_);
  std::uint64_t progress = wireup_.steps() + messages_.acked(pe_);
  for (const Connection* const connection : used_) {
    awaits_answer |= connection->link().has_unfinished();
    progress += connection->link().done;
  }
  const bool has_moved = std::exchange(last_progress_, progress) != progress;
  silence_ = awaits_answer && !has_moved ? silence_ + passed : Seconds();
}

void Endpoint::take_over_from(Connection& closed) {
  if (!closed.can_replay()) {
    fail(ErrorKind::remote,
         "the connection to {} has failed: {}. It is unknown which of its last updates have arrived, so the job must "
         "stop; {}",
         wireup_.name(), closed.describe(),
         closed.has_unrepeatable_updates() ? "with RAILYARD_FAILOVER=1 it would have moved to another NIC"
                                           : "check the PE, the NICs and the network between them");
  }
  // What it has lost is older than what already waits to be resent.
  const auto newer = to_resend_.begin();
  for (Connection::Lost& lost : closed.replay()) {
    const auto* const transfer = std::get_if<Connection::Transfer>(&lost);
    if (transfer != nullptr && !transfer->is_write) {
      to_reread_.push_back(*transfer);
    } else {
      to_resend_.insert(newer, std::move(lost));
    }
  }
  must_confirm_ = true;
  ++failovers_;
}

void Endpoint::use_new_connections() {
  for (Connection& connection : wireup_.connections()) {
    if (connection.state() == Connection::State::up && std::ranges::count(used_, &connection) == 0) {
      used_.push_back(&connection);
    }
  }
  striping_.clear();
  for (Connection* const connection : used_) {
    if (connection->has_failed()) continue;
    if (main_ == nullptr || main_->has_failed()) main_ = connection;
    if (connection->link().limits.one_sided) striping_.add(*connection);
  }
}

bool Endpoint::resend() {
  Link& link = main_->link();
  while (!to_resend_.empty()) {
    const std::span<std::byte> buffer = link.take_packet();
    if (buffer.empty()) return false;
    if (const auto* const packet = std::get_if<std::string>(&to_resend_.front())) {
      link.send(buffer.first(packet->copy(reinterpret_cast<char*>(buffer.data()), buffer.size())));
      to_resend_.pop_front();
      continue;
    }
    auto& write = std::get<Connection::Transfer>(to_resend_.front());
    const auto [whole, payload] = packet::bare_put(buffer, context_.me, write.remote, write.bytes);
    heap_.read(write.local, payload.data(), payload.size());
    heap_.finish_copies();
    link.send(whole);
    write.advance(payload.size());
    if (write.bytes == 0) to_resend_.pop_front();
  }
  return true;
}

bool Endpoint::reread() {
  while (!to_reread_.empty()) {
    Connection::Transfer& next = to_reread_.front();
    const std::size_t taken = messages_.get(pe_, next.remote, next.local, next.bytes);
    if (taken == 0) return false;
    next.advance(taken);
    if (next.bytes == 0) to_reread_.pop_front();
  }
  if (!must_confirm_) return true;
  if (!messages_.request_target_flush(pe_)) return false;
  must_confirm_ = false;
  confirming_packet_ = messages_.numbered(pe_);
  return true;
}

}  // namespace railyard
