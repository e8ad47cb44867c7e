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
    apply(peer, record, bytes.data());
    bytes = bytes.subspan(payload);
  }
  heap_.finish_copies();
  if (header.number != 0) queue_reply(peer, {Reply::Kind::ack, ++peer.applied});
}

void ActiveMessages::apply(Peer& peer, const Record& record, const std::byte* payload) {
  const auto fits = [&](std::size_t bytes) {
    return record.offset <= heap_.size() && bytes <= heap_.size() - record.offset;
  };
  switch (record.kind) {
    case Kind::put:
      require_valid(fits(record.bytes));
      return heap_.write(Local::in_heap(record.offset), payload, record.bytes);
    case Kind::get:
      require_valid(fits(record.bytes));
      return queue_reply(peer, {Reply::Kind::heap, record.offset, record.bytes});
    case Kind::atomic:
    case Kind::fetch_atomic: {
      require_valid((record.width == 4 || record.width == 8) && record.offset % record.width == 0 &&
                    fits(record.width));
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
      const Local from = next.kind == Reply::Kind::heap ? Local::in_heap(next.value) : Local::at(&next.value);
      heap_.read(from, append(peer, {Kind::data, {}, 0, static_cast<std::uint32_t>(share)}, share), share);
      next.value += share;
      next.bytes -= share;
    }
    if (next.bytes == 0) peer.replies.pop_front();
  }
  return true;
}

}  // namespace railyard
