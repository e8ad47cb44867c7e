// The receiving side of the active messages.

#include <algorithm>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "transport/active_messages/active_messages.hpp"

namespace railyard {
namespace {

using packet::Kind;
using packet::Record;

void require_valid(bool valid) {
  if (!valid) [[unlikely]] {
    fail(ErrorKind::remote, "a packet from the network is damaged or out of order; check that all PEs run one build");
  }
}

template <class T>
T take(std::span<const std::byte>& bytes) {
  require_valid(bytes.size() >= sizeof(T));
  T value;
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  bytes = bytes.subspan(sizeof value);
  return value;
}

}  // namespace

void ActiveMessages::receive(int sender, std::span<const std::byte> bytes) {
  const auto header = take<packet::Header>(bytes);
  require_valid(static_cast<std::size_t>(sender) < peers_.size() && peers_[sender] != nullptr);
  Peer& peer = *peers_[sender];
  require_valid(header.number == 0 || header.number == peer.applied + 1);
  while (!bytes.empty()) {
    const auto record = take<Record>(bytes);
    const std::size_t payload = record.kind == Kind::get ? 0 : round_up(record.bytes, packet::kAlignment);
    require_valid(payload <= bytes.size());
    apply(sender, record, bytes.data());
    bytes = bytes.subspan(payload);
  }
  heap_.finish_copies();
  if (header.number != 0) queue_reply(peer, {Reply::Kind::ack, ++peer.applied});
}

Local ActiveMessages::at_place(std::uint64_t place, std::size_t bytes) const {
  const std::optional<Local> local = heap_.at_place(place, bytes);
  require_valid(local.has_value());
  return *local;
}

void ActiveMessages::apply(int sender, const Record& record, const std::byte* payload) {
  Peer& peer = *peers_[sender];
  switch (record.kind) {
    case Kind::put: return heap_.write(at_place(record.offset, record.bytes), payload, record.bytes);
    case Kind::get:
      at_place(record.offset, record.bytes);
      return queue_reply(peer, {Reply::Kind::memory, record.offset, record.bytes});
    case Kind::atomic:
    case Kind::fetch_atomic: {
      require_valid((record.width == 4 || record.width == 8) && record.offset % record.width == 0 &&
                    at_place(record.offset, record.width).is_heap());
      std::span<const std::byte> rest(payload, record.bytes);
      const auto [operand, expected] = take<packet::Operands>(rest);
      const std::uint64_t old =
          heap_.atomic(record.offset, {record.op, static_cast<std::uint8_t>(record.width), operand, expected});
      if (record.kind == Kind::fetch_atomic) queue_reply(peer, {Reply::Kind::word, old, sizeof old});
      return;
    }
    case Kind::flush:
      // The packet's own arrival proves that earlier writes to host memory have landed, but not those to a GPU.
      if (heap_.on_gpu()) heap_.flush_inbound();
      return;
    case Kind::data: return store_fetched(peer, payload, record.bytes);
    case Kind::ack:
      require_valid(record.offset <= peer.numbered);
      peer.acked = record.offset;
      return;
    case Kind::relay: {
      std::span<const std::byte> rest(payload, record.bytes);
      require_valid(static_cast<bool>(on_relay_message));
      return on_relay_message(sender, take<packet::RelayMessage>(rest));
    }
  }
  require_valid(false);
}

void ActiveMessages::store_fetched(Peer& peer, const std::byte* data, std::size_t bytes) {
  require_valid(!peer.destinations.empty() && bytes <= peer.destinations.front().bytes);
  Destination& destination = peer.destinations.front();
  heap_.write(destination.to, data, bytes);
  destination = {destination.to + bytes, destination.bytes - bytes};
  if (destination.bytes == 0) peer.destinations.pop_front();
}

void ActiveMessages::queue_reply(Peer& peer, Reply reply) {
  owes_data_ |= reply.kind != Reply::Kind::ack;
  if (peer.replies.empty()) {
    owed_.push_back(&peer);
  } else if (reply.kind == Reply::Kind::ack && peer.replies.back().kind == Reply::Kind::ack) {
    peer.replies.pop_back();
  }
  peer.replies.push_back(reply);
}

bool ActiveMessages::send_replies(Peer& peer) {
  while (!peer.replies.empty()) {
    Reply& next = peer.replies.front();
    if (!make_room(peer, std::min(next.bytes, kWordwiseBytes))) return false;
    if (next.kind == Reply::Kind::ack) {
      append(peer, {Kind::ack, {}, 0, 0, next.value}, 0);
    } else {
      const std::size_t share = std::min(next.bytes, room_in(peer));
      const Local from = next.kind == Reply::Kind::memory ? at_place(next.value, share) : Local::at(&next.value);
      heap_.read(from, append(peer, {Kind::data, {}, 0, static_cast<std::uint32_t>(share)}, share), share);
      next.value += share;
      next.bytes -= share;
    }
    if (next.bytes == 0) peer.replies.pop_front();
  }
  return true;
}

}  // namespace railyard
