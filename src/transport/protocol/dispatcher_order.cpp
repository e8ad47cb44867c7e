// Fence, signal and quiet. A fence costs nothing until the next update of a PE, and nothing then unless the way of
// delivery changes, stripes are under way, or the target's GPU needs a flush. The sender does that flush, since a
// kernel that waits for a word cannot know who wrote it.

#include "transport/protocol/dispatcher.hpp"

namespace railyard {

void Dispatcher::signal(int pe, std::uint64_t remote, WordOp op, std::uint64_t value) {
  const WordUpdate update{op, sizeof value, value, 0};
  if (pe == me_) return atomic(pe, remote, update, nullptr);
  Peer& peer = reach(pe, remote, sizeof value);
  if (hold_behind_updates({0, pe, remote, update, op == WordOp::set ? Held::Kind::put : Held::Kind::atomic})) {
    ++(op == WordOp::set ? peer.counts.puts : peer.counts.atomics);
    if (op == WordOp::set) peer.counts.bytes_put += sizeof value;
    return;
  }
  peer.epoch = peer.express_until = 0;
  op == WordOp::set ? void(put(pe, remote, Local::at(&value), sizeof value)) : atomic(pe, remote, update, nullptr);
}

void Dispatcher::notify(int pe, std::uint64_t remote, std::uint64_t word) {
  const Channel& channel = *reach(pe, remote, sizeof word).channel;
  insist([&] { return channel.is_open(); });
  const Held flag{0, pe, remote, {WordOp::set, sizeof word, word, 0}, Held::Kind::notify};
  if (channel.main().flushes_peer() && hold_behind_updates(flag)) return;
  insist([&] { return try_notify(pe, remote, word); });
}

void Dispatcher::quiet() {
  insist([&] { return held_.empty(); });
  ++express_count_;
  for (const int pe : unflushed_) {
    const Channel& channel = *peers_[pe].channel;
    for (std::size_t index = 0; index < channel.lanes().size(); ++index) {
      insist([&] { return channel.is_open() && flush(*channel.lanes()[index]); });
    }
    peers_[pe].unflushed = false;
    touch(pe);
  }
  unflushed_.clear();
}

std::uint64_t Dispatcher::submit() {
  send_and_ring();
  ++express_count_;
  const bool flushes = std::exchange(owes_inbound_flush_, false);
  for (const int pe : touched_) {
    Peer& peer = peers_[pe];
    peer.touched = false;
    for (const auto& lane : peer.channel->lanes()) {
      if (lane->link.has_unfinished()) completions_.add({&lane->link.done, lane->link.issued});
    }
    if (messenger_.acked(pe) < messenger_.numbered(pe)) {
      completions_.add({&messenger_.acked(pe), messenger_.numbered(pe)});
    }
  }
  touched_.clear();
  if (flushes) completions_.add({.counter = &epoch_, .mark = 0, .flushes = true});
  return completions_.ticket();
}

bool Dispatcher::is_in_order(int pe, Path path) {
  Peer& peer = peers_[pe];
  if (is_releasing_) return is_after_main(pe, path);
  if (peer.epoch != epoch_ && !pass_fence(pe)) return false;
  if (path == Path::stripes && peer.main_before_stripes) {
    if (!ticket_for_lanes(pe, true, peer.after_ticket)) return false;
    peer.main_before_stripes = false;
  }
  return completions_.is_done(peer.after_ticket) && is_after_main(pe, path);
}

bool Dispatcher::is_after_main(int pe, Path path) {
  Peer& peer = peers_[pe];
  if (path != Path::message) return messenger_.acked(pe) >= peer.after_packet;
  if (peer.main_before_message && !messenger_.flush(pe)) return false;
  peer.main_before_message = false;
  return true;
}

bool Dispatcher::pass_fence(int pe) {
  Peer& peer = peers_[pe];
  if (peer.held != 0 || !ticket_for_lanes(pe, false, peer.after_ticket)) return false;
  fence_main(pe);
  peer.epoch = epoch_;
  return true;
}

void Dispatcher::fence_main(int pe) {
  Peer& peer = peers_[pe];
  Lane& main = peer.channel->main();
  messenger_.fence(pe);
  main.link.fence();
  peer.after_packet = messenger_.numbered(pe);
  peer.main_before_message = peer.main_before_stripes = main.link.limits.ordered && main.has_updates_under_way();
  peer.express_until = 0;
}

/// Leaves `ticket` alone if those lanes have no update under way.
bool Dispatcher::ticket_for_lanes(int pe, bool with_main, std::uint64_t& ticket) {
  const Channel& channel = *peers_[pe].channel;
  const auto counts = [&](const Lane& lane) {
    return lane.has_updates_under_way() && (with_main || &lane != &channel.main() || !lane.keeps_order());
  };
  for (const auto& lane : channel.lanes()) {
    if (counts(*lane) && !flush(*lane)) return false;
  }
  for (const auto& lane : channel.lanes()) {
    if (!counts(*lane)) continue;
    completions_.add({&lane->link.done, lane->updates_end});
    ticket = completions_.ticket();
  }
  return true;
}

/// On a queue pair an update is acknowledged before it has crossed the target's PCIe link; a read behind it is not.
bool Dispatcher::flush(Lane& lane) {
  if (!lane.unflushed) return true;
  if (lane.link.limits.ordered || lane.flushes_peer()) {
    if (!lane.link.has_room()) return false;
    lane.link.read_behind_writes(discard());
  }
  lane.unflushed = false;
  lane.updates_end = lane.link.issued;
  ++express_count_;
  return true;
}

bool Dispatcher::hold_behind_fence(Held held) {
  Peer& peer = peers_[held.pe];
  if (peer.is_mapped) return false;  // its caller takes the next ticket for the update's arrival
  if (peer.epoch != epoch_) insist([&] { return peer.channel->is_open() && pass_fence(held.pe); });
  if (completions_.is_done(peer.after_ticket)) [[likely]]
    return false;
  held.ticket = peer.after_ticket;
  hold(held);
  peer.holds_data = true;
  return true;
}

/// False if nothing before it needs waiting for.
bool Dispatcher::hold_behind_updates(Held held) {
  Peer& peer = peers_[held.pe];
  if (peer.is_mapped) return false;
  held.ticket = peer.after_ticket;
  insist([&] { return peer.channel->is_open() && ticket_for_lanes(held.pe, false, held.ticket); });
  // Data that left during that wait has been flushed with the rest.
  held.follows_held_data = std::exchange(peer.holds_data, false) && peer.held != 0;
  if (peer.held == 0 && completions_.is_done(held.ticket)) return false;
  hold(held);
  return true;
}

void Dispatcher::hold(const Held& held) {
  constexpr std::size_t kMostHeld = 1024;
  insist([&] { return held_.size() < kMostHeld; });
  held_.push_back(held);
  ++peers_[held.pe].held;
}

bool Dispatcher::release_held() {
  const std::size_t before = held_.size();
  is_releasing_ = true;
  for (; !held_.empty() && try_release(held_.front()); held_.pop_front()) {
    Peer& peer = peers_[held_.front().pe];
    --peer.held;
    peer.express_until = 0;
  }
  is_releasing_ = false;
  send_and_ring();
  return held_.size() != before;
}

bool Dispatcher::try_release(Held& held) {
  if (!peers_[held.pe].channel->is_open()) return false;
  if (held.follows_held_data && peers_[held.pe].channel->main().flushes_peer()) {
    if (!ticket_for_lanes(held.pe, false, held.ticket)) return false;
    held.follows_held_data = false;
  }
  if (!completions_.is_done(held.ticket)) return false;
  if (!std::exchange(held.is_fenced, true)) fence_main(held.pe);
  if (held.kind == Held::Kind::notify) return try_notify(held.pe, held.remote, held.update.operand);
  if (held.kind == Held::Kind::atomic) return try_atomic(held.pe, held.remote, held.update, nullptr);
  const std::size_t bytes = held.update.width;
  bool copied = true;
  return try_put(held.pe, held.remote, Local::at(&held.update.operand), bytes, bytes, copied) != 0;
}

void Dispatcher::note_update(int pe, Lane& lane) {
  lane.unflushed = true;
  if (!std::exchange(peers_[pe].unflushed, true)) unflushed_.push_back(pe);
}

void Dispatcher::touch(int pe) {
  if (!std::exchange(peers_[pe].touched, true)) touched_.push_back(pe);
}

}  // namespace railyard
