// The sending side. receive.cpp applies and replies to what arrives.

#include "transport/active_messages/active_messages.hpp"

#include <algorithm>
#include <new>

#include "base/bytes.hpp"

namespace railyard {
namespace {

using packet::Kind;
using packet::Record;

/// Bounds the replies that a target may have to queue for one peer.
constexpr std::uint64_t kPacketsInFlight = 64;
constexpr std::size_t kLargestGet = std::size_t{4} << 20;

}  // namespace

std::size_t ActiveMessages::put(int pe, std::uint64_t remote, Local from, std::size_t bytes, bool wants_ack) {
  Peer& peer = *peers_[pe];
  if (wants_ack && merge(peer, remote, from, bytes)) return bytes;
  // A short put stays whole, so that no word of it is torn.
  const std::size_t least = std::min(bytes, kWordwiseBytes);
  if (!(wants_ack ? make_room_for_request(peer, least) : make_room(peer, least))) return 0;
  const std::size_t share = std::min(bytes, room_in(peer));
  std::byte* const payload = append(peer, {Kind::put, {}, 0, static_cast<std::uint32_t>(share), remote}, share);
  heap_.read(from, payload, share);
  if (wants_ack) peer.last_put = reinterpret_cast<Record*>(payload) - 1;
  return share;
}

std::size_t ActiveMessages::get(int pe, std::uint64_t remote, Local to, std::size_t bytes) {
  Peer& peer = *peers_[pe];
  if (!make_room_for_request(peer, 0)) return 0;
  const std::size_t share = std::min(bytes, kLargestGet);
  append(peer, {Kind::get, {}, 0, static_cast<std::uint32_t>(share), remote}, 0);
  peer.destinations.push_back({to, share});
  // One ack for each large share shows the watchdog that a long get is alive.
  if (share == kLargestGet) send(peer);
  return share;
}

bool ActiveMessages::atomic(int pe, std::uint64_t remote, WordUpdate update, void* old_word) {
  Peer& peer = *peers_[pe];
  const packet::Operands operands{update.operand, update.expected};
  if (!make_room_for_request(peer, sizeof operands)) return false;
  const Kind kind = old_word != nullptr ? Kind::fetch_atomic : Kind::atomic;
  std::memcpy(append(peer, {kind, update.op, update.width, sizeof operands, remote}, sizeof operands), &operands,
              sizeof operands);
  if (old_word != nullptr) peer.destinations.push_back({Local::at(old_word), sizeof(std::uint64_t)});
  return true;
}

bool ActiveMessages::request_target_flush(int pe) {
  Peer& peer = *peers_[pe];
  if (!make_room_for_request(peer, 0)) return false;
  append(peer, {Kind::flush}, 0);
  return true;
}

bool ActiveMessages::send_relay_message(int pe, const packet::RelayMessage& message) {
  Peer& peer = *peers_[pe];
  if (!make_room_for_request(peer, sizeof message)) return false;
  std::memcpy(append(peer, {Kind::relay, {}, 0, sizeof message}, sizeof message), &message, sizeof message);
  return true;
}

void ActiveMessages::send_all() {
  std::erase_if(owed_, [this](Peer* peer) { return send_replies(*peer); });
  // Rotated, since the first peer may take every free buffer.
  if (owed_.size() > 1) std::ranges::rotate(owed_, owed_.begin() + 1);
  owes_data_ = owes_data_ && !owed_.empty();
  for (Peer* peer : open_) {
    send(*peer);
    peer->listed = false;
  }
  open_.clear();
}

bool ActiveMessages::make_room(Peer& peer, std::size_t payload) {
  if (peer.used + sizeof(Record) + payload <= peer.open.size()) return true;
  send(peer);
  peer.open = peer.path->take_packet();
  if (peer.open.empty()) return false;
  new (peer.open.data()) packet::Header{0, static_cast<std::uint32_t>(me_), 0};
  peer.used = sizeof(packet::Header);
  if (!std::exchange(peer.listed, true)) open_.push_back(&peer);
  return true;
}

bool ActiveMessages::make_room_for_request(Peer& peer, std::size_t payload) {
  if (peer.numbered - peer.acked >= kPacketsInFlight || !make_room(peer, payload)) return false;
  if (header_of(peer).number == 0) header_of(peer).number = ++peer.numbered;
  return true;
}

std::byte* ActiveMessages::append(Peer& peer, Record record, std::size_t payload) {
  std::byte* const at = peer.open.data() + peer.used;
  new (at) Record(record);
  peer.used += sizeof record + round_up(payload, packet::kAlignment);
  peer.last_put = nullptr;
  return at + sizeof record;
}

bool ActiveMessages::merge(Peer& peer, std::uint64_t remote, Local from, std::size_t bytes) {
  Record* const last = peer.last_put;
  if (last == nullptr || last->offset + last->bytes != remote || last->bytes + bytes > kWordwiseBytes) return false;
  std::byte* const end = reinterpret_cast<std::byte*>(last + 1) + last->bytes;
  const std::size_t used = round_up(end + bytes - peer.open.data(), packet::kAlignment);
  if (used > peer.open.size()) return false;
  heap_.read(from, end, bytes);
  last->bytes += bytes;
  peer.used = used;
  return true;
}

void ActiveMessages::send(Peer& peer) {
  if (peer.open.empty()) return;
  heap_.finish_copies();
  peer.last_put = nullptr;
  peer.path->send(std::exchange(peer.open, {}).first(std::exchange(peer.used, 0)));
}

}  // namespace railyard
