#include "transport/connection/endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/timeline.hpp"

namespace railyard {

Endpoint::Endpoint(WireupContext& context, int pe, const RemotePe& peer, Probe::Buffers buffers,
                   ActiveMessages& messages, OwnHeap& heap, std::vector<Endpoint*>& watched)
    : context_(context),
      wireup_(context, pe, peer, buffers, [this] { watch(); }),
      pe_(pe),
      messages_(messages),
      heap_(heap),
      discard_(Local::at(buffers.data)),
      watched_(watched) {
  messages.attach(pe, *this);
}

void Endpoint::start_watching() {
  is_watched_ = true;
  watched_.push_back(this);
}

std::span<std::byte> Endpoint::take_packet() {
  if (stage_ <= Stage::resending) return {};
  packet_owner_ = &main_->link();
  return packet_owner_->take_packet();
}

void Endpoint::send(std::span<std::byte> packet) {
  watch();
  if (stage_ > Stage::resending && packet_owner_ == &main_->link()) [[likely]]
    return packet_owner_->send(packet);
  // A connection has failed while the packet was being filled.
  to_resend_.emplace_back(std::string(reinterpret_cast<const char*>(packet.data()), packet.size()));
  packet_owner_->give_back(packet);
  stage_ = std::min(stage_, Stage::resending);
}

void Endpoint::receive_out_of_band(std::string_view message) {
  watch();
  wireup_.receive(message);
  if (is_open()) wireup_.advance();
  notice_changes();
}

void Endpoint::send_heap_keys() {
  watch();
  wireup_.send_heap_keys();
  awaits_key_ack_ = true;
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
  if (stage_ == Stage::moving && move_main()) stage_ = Stage::resending;
  if (stage_ == Stage::resending && resend()) stage_ = Stage::rereading;
  if (stage_ == Stage::rereading && reread()) stage_ = Stage::confirming;
  if (stage_ == Stage::confirming && messages_.acked(pe_) >= confirming_packet_) {
    std::erase_if(used_, [](Connection* connection) {
      if (connection->state() != Connection::State::replayed) return false;
      connection->retire();
      return true;
    });
    stage_ = Stage::open;
  }
}

bool Endpoint::tick(Seconds passed) {
  wireup_.tick(passed);
  leave_bad_connections();
  for (Connection& connection : wireup_.connections()) {
    if (connection.state() == Connection::State::closed && std::ranges::count(used_, &connection) == 0) {
      connection.retire();
    }
  }
  notice_changes();
  if (is_open()) {
    wireup_.advance();  // for retries
    notice_changes();
  }
  if (is_open() && main_ != first_that_is_up()) {
    messages_.send_all();
    stage_ = Stage::moving;
  }
  if (stage_ == Stage::moving && !context_.out_of_band.awaits_ack(pe_)) wireup_.ask_for_count(*main_);
  is_watched_ = watch_for_silence(passed) || must_check_arrival_ || !wireup_.is_idle();
  return is_watched_;
}

void Endpoint::notice_changes() {
  const auto needs_replay = [](const Connection* connection) {
    return connection->state() != Connection::State::replayed && connection->link().has_failed();
  };
  const auto is_new = [this](const Connection& connection) {
    return connection.state() == Connection::State::up && std::ranges::count(used_, &connection) == 0;
  };
  if (!wireup_.is_settled() || std::ranges::any_of(used_, needs_replay) ||
      std::ranges::any_of(wireup_.connections(), is_new)) {
    stage_ = Stage::wiring_up;
  }
}

Connection* Endpoint::first_that_is_up() {
  return &*std::ranges::find(wireup_.connections(), Connection::State::up, &Connection::state);
}

/// Nothing on the new main connection may pass what is on the old one. Only the peer knows when it has taken the last
/// packet from its completion queue, so tick() keeps asking it.
bool Endpoint::move_main() {
  if (!main_->flush(discard_) || main_->link().has_unfinished() || !main_->peer_has_all_packets()) return false;
  main_ = first_that_is_up();
  return true;
}

/// Gives up connections whose port is down or whose NIC has hung, without waiting for the link to fail.
///
/// Giving up a connection ends the job if no other works or, without failover, if a small update is in flight on it. So
/// a port then gets as long to come back as the link's retries would give it. And without failover the main connection
/// is not given up for stalling, which it also does while a slow peer takes no packets.
void Endpoint::leave_bad_connections() {
  const Seconds port_patience =
      context_.failover && wireup_.has_one_up_on_a_live_port() ? Seconds() : context_.timeout / kRetriesShare;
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

/// True while the peer owes an answer.
bool Endpoint::watch_for_silence(Seconds passed) {
  constexpr Seconds kCheckAfter(0.2);
  unchecked_for_ = must_check_arrival_ ? unchecked_for_ + passed : Seconds();
  if (unchecked_for_ > kCheckAfter && messages_.request_target_flush(pe_)) {
    must_check_arrival_ = false;
    messages_.send_all();
  }
  const bool awaits_ack = (awaits_key_ack_ || peer_is_stopped_) && context_.out_of_band.awaits_ack(pe_);
  awaits_key_ack_ &= awaits_ack;
  if (peer_is_stopped_ && !awaits_ack) silence_ = {};
  peer_is_stopped_ &= awaits_ack;
  bool awaits_answer =
      !is_open() || awaits_key_ack_ || unchecked_for_ > kCheckAfter || messages_.acked(pe_) < messages_.numbered(pe_);
  std::uint64_t progress = wireup_.steps() + messages_.acked(pe_);
  for (const Connection* const connection : used_) {
    awaits_answer |= connection->link().has_unfinished();
    progress += connection->link().done;
  }
  const bool has_moved = std::exchange(last_progress_, progress) != progress;
  silence_ = awaits_answer && !has_moved ? silence_ + passed : Seconds();
  // If the peer's proxy answers this, then it is the path that is silent.
  const bool is_long = silence_ > context_.timeout / 2;
  if (!std::exchange(has_pinged_, is_long) && is_long) wireup_.ask_for_count(wireup_.connections().front());
  return awaits_answer;
}

bool Endpoint::excuse_silence() {
  if (!context_.out_of_band.only_machine_answers(pe_)) return false;
  if (!std::exchange(peer_is_stopped_, true)) {
    log(LogLevel::warning,
        fmt::format("no answer in {:g} s from {}, though its machine answers; it may be stopped in a "
                    "debugger. Waiting for it",
                    context_.timeout.count(), wireup_.name()));
  }
  silence_ = {};
  return true;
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
  if (Timeline* const timeline = Timeline::active)
    timeline->mark({Timeline::Kind::failover, "failover", pe_, 0, 0, timeline->intern(closed.path().rail_name())});
}

void Endpoint::use_new_connections() {
  for (Connection& connection : wireup_.connections()) {
    if (connection.state() == Connection::State::up && std::ranges::count(used_, &connection) == 0) {
      used_.push_back(&connection);
    }
  }
  if (main_ == nullptr || main_->has_failed()) main_ = first_that_is_up();
  striping_.clear();
  for (Connection& connection : wireup_.connections()) {
    const bool is_needless = connection.path().stripe == CandidatePath::kSpare && striping_.count() != 0;
    if (connection.state() == Connection::State::up && connection.link().limits.one_sided && !is_needless) {
      striping_.add(connection);
    }
  }
}

bool Endpoint::resend() {
  Link& link = main_->link();
  while (!to_resend_.empty()) {
    const std::span<std::byte> buffer = link.take_packet();
    if (buffer.empty()) return false;
    if (const auto* const packet = std::get_if<std::string>(&to_resend_.front())) {
      if (packet->size() > buffer.size()) {
        fail(ErrorKind::system,
             "what was lost on the way to {} does not fit the packets of {}; in a job of this size, "
             "use NICs of one kind (RAILYARD_NICS)",
             wireup_.name(), link.describe());
      }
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
