#include "transport/protocol/relays.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace railyard {

using packet::RelayMessage;

Relays::Relays(const Parts& parts, OwnHeap& heap, ActiveMessages& messages, StartLeg start_leg)
    : heap_(heap), messages_(messages), copy_(parts.copy), start_leg_(std::move(start_leg)) {
  for (const auto& [pe, route] : parts.routes) {
    peers_.emplace(pe, Peer{pe, route});
    if (!route.buffer || free_pieces_.contains(route.relay)) continue;
    for (std::size_t at = 0; at < kBufferBytes; at += kPieceBytes)
      free_pieces_[route.relay].push_back(*route.buffer + at);
  }
  if (!peers_.empty()) messages.on_relay_message = std::bind_front(&Relays::receive, this);
}

const Relays::Counts* Relays::counts(int pe) const {
  const auto found = peers_.find(pe);
  return found != peers_.end() ? &found->second.own : nullptr;
}

bool Relays::start(int pe, const Operation& transfer) {
  Peer& peer = peers_.at(pe);
  const bool is_put = transfer.kind == Operation::Kind::put;
  constexpr std::uint64_t kMostUnfinished = 1024;
  if (peer.own.issued - peer.own.done == kMostUnfinished) return false;
  if (peer.route.buffer) {
    peer.transfers.push_back({transfer.local, transfer.remote, transfer.bytes, !is_put, false});
    activate(peer);
  } else if (!messages_.send_relay_message(pe, {RelayMessage::Kind::transfer, is_put, transfer.remote,
                                                OwnHeap::place_of(transfer.local), transfer.bytes})) {
    return false;
  }
  ++peer.own.issued;
  peer.own.bytes += transfer.bytes;
  return true;
}

void Relays::receive(int sender, const RelayMessage& message) {
  const auto found = peers_.find(sender);
  if (found == peers_.end())
    fail(ErrorKind::remote, "PE {} has another plan; check that all PEs run one build", sender);
  Peer& peer = found->second;
  activate(peer);
  switch (message.kind) {
    case RelayMessage::Kind::transfer:
      return peer.transfers.push_back(
          {at_place(peer, message.place, message.bytes), message.other, message.bytes, message.is_inbound != 0, true});
    case RelayMessage::Kind::leg: return peer.legs.push_back(message);
    case RelayMessage::Kind::transfers_done: peer.own.done = message.place; return;
    case RelayMessage::Kind::legs_done: peer.pieces_answered = message.place; return;
  }
}

void Relays::activate(Peer& peer) {
  if (!std::exchange(peer.is_active, true)) active_.push_back(&peer);
}

/// Each peer starts one piece in a turn, so that they share the buffer.
bool Relays::progress() {
  bool happened = false;
  // A leg on a route that has a relay of its own may add to the list.
  for (std::size_t index = 0; index < active_.size(); ++index) {  // NOLINT(modernize-loop-convert)
    Peer& peer = *active_[index];
    happened |= end_pieces(peer);
    happened |= start_piece(peer);
    happened |= ask_for_legs(peer);
    happened |= start_legs(peer);
    happened |= tell(peer, RelayMessage::Kind::transfers_done, peer.peers_transfers);
    happened |= tell(peer, RelayMessage::Kind::legs_done, peer.legs_done);
  }
  std::erase_if(active_, [](Peer* peer) {
    peer->is_active = !peer->transfers.empty() || !peer->pieces.empty() || peer->legs_done.told != peer->legs_started ||
                      peer->peers_transfers.told != peer->peers_transfers.count;
    return !peer->is_active;
  });
  if (happened && active_.size() > 1) std::ranges::rotate(active_, active_.begin() + 1);
  return happened;
}

bool Relays::end_pieces(Peer& peer) {
  const std::uint64_t before = peer.pieces_ended;
  for (; peer.pieces_ended < std::min(peer.pieces_answered, peer.pieces_asked); ++peer.pieces_ended) {
    const auto [part, offset, is_last] = peer.pieces.front();
    peer.pieces.pop_front();
    if (part.is_inbound) copy(peer, part.own, offset, part.bytes, true);
    free_pieces_[peer.route.relay].push_back(offset);
    if (is_last) ++(part.is_peers ? peer.peers_transfers.count : peer.own.done);
  }
  return peer.pieces_ended != before;
}

bool Relays::start_piece(Peer& peer) {
  if (peer.transfers.empty() || free_pieces_[peer.route.relay].empty()) return false;
  std::vector<std::uint64_t>& free = free_pieces_[peer.route.relay];
  Transfer& rest = peer.transfers.front();
  Piece piece{rest, free.back(), rest.bytes <= kPieceBytes};
  free.pop_back();
  piece.part.bytes = std::min(rest.bytes, kPieceBytes);
  if (!rest.is_inbound) copy(peer, rest.own, piece.offset, piece.part.bytes, false);
  peer.pieces.push_back(piece);
  rest.own = rest.own + piece.part.bytes;
  rest.place += piece.part.bytes;
  rest.bytes -= piece.part.bytes;
  if (piece.is_last) peer.transfers.pop_front();
  return true;
}

bool Relays::ask_for_legs(Peer& peer) {
  const std::uint64_t before = peer.pieces_asked;
  for (; peer.pieces_asked - peer.pieces_ended < peer.pieces.size(); ++peer.pieces_asked) {
    const Piece& piece = peer.pieces[peer.pieces_asked - peer.pieces_ended];
    const RelayMessage leg{RelayMessage::Kind::leg, !piece.part.is_inbound, piece.part.place, piece.offset,
                           piece.part.bytes};
    if (!messages_.send_relay_message(peer.pe, leg)) break;
  }
  return peer.pieces_asked != before;
}

bool Relays::start_legs(Peer& peer) {
  if (peer.legs.empty()) return false;
  for (; !peer.legs.empty(); peer.legs.pop_front()) {
    const RelayMessage& leg = peer.legs.front();
    const Local own = at_place(peer, leg.place, leg.bytes);
    const CompletionFlag done{&peer.legs_done.count, ++peer.legs_started};
    if (peer.route.relay_heap != nullptr) {
      copy(peer, own, leg.other, leg.bytes, leg.is_inbound != 0);
      done.raise();
    } else {
      start_leg_(peer.route.relay, {.kind = leg.is_inbound != 0 ? Operation::Kind::get : Operation::Kind::put,
                                    .remote = leg.other,
                                    .bytes = leg.bytes,
                                    .local = own,
                                    .flag = done});
    }
  }
  return true;
}

bool Relays::tell(const Peer& peer, RelayMessage::Kind kind, Report& report) {
  if (report.told == report.count || !messages_.send_relay_message(peer.pe, {kind, 0, report.count})) return false;
  report.told = report.count;
  return true;
}

Local Relays::at_place(const Peer& peer, std::uint64_t place, std::size_t bytes) const {
  if (const std::optional<Local> own = heap_.at_place(place, bytes)) return *own;
  fail(
      ErrorKind::usage,
      "a transfer with PE {} names a buffer that has been deregistered; keep a buffer registered until the kernels and "
      "calls that use it have ended",
      peer.pe);
}

void Relays::copy(const Peer& peer, Local own, std::uint64_t offset, std::size_t bytes, bool is_inbound) const {
  std::byte* const here = heap_.address_of(own);
  std::byte* const there = peer.route.relay_heap + offset;
  is_inbound ? copy_(here, there, bytes) : copy_(there, here, bytes);
}

}  // namespace railyard
