// The receiving side of the messenger.

#include <algorithm>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "transport/active_messages/active_messages.hpp"

namespace railyard {
namespace {

using packet::Kind;
using packet::Record;

void require_sound(bool sound) {
  if (!sound) [[unlikely]] {
    fail(ErrorKind::remote, "a packet from the network is damaged or out of order; check that all PEs run one build");
  }
}

template <class T>
T take(std::span<const std::byte>& bytes) {
  require_sound(bytes.size() >= sizeof(T));
  T value;
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  bytes = bytes.subspan(sizeof value);
  return value;
}

}  // namespace

void Messenger::receive(std::span<const std::byte> bytes) {
  const auto header = take<packet::Header>(bytes);
  require_sound(header.sender < peers_.size() && peers_[header.sender] != nullptr);
  Peer& peer = *peers_[header.sender];
  require_sound(header.number == 0 || header.number == peer.applied + 1);
  while (!bytes.empty()) {
    const auto record = take<Record>(bytes);
    const std::size_t payload = record.kind == Kind::get ? 0 : round_up(record.bytes, packet::kAlignment);
    require_sound(payload <= bytes.size());
    apply(peer, record, bytes.data());
    bytes = bytes.subspan(payload);
  }
  heap_.finish_copies();
  if (header.number != 0) owe(peer, {Answer::Kind::ack, ++peer.applied});
}

void Messenger::apply(Peer& peer, const Record& record, const std::byte* payload) {
  const auto fits = [&](std::size_t bytes) {
    return record.offset <= heap_.size() && bytes <= heap_.size() - record.offset;
  };
  switch (record.kind) {
    case Kind::put:
      require_sound(fits(record.bytes));
      return heap_.write(Local::in_heap(record.offset), payload, record.bytes);
    case Kind::get:
      require_sound(fits(record.bytes));
      return owe(peer, {Answer::Kind::heap, record.offset, record.bytes});
    case Kind::atomic:
    case Kind::fetch_atomic: {
      require_sound((record.width == 4 || record.width == 8) && record.offset % record.width == 0 &&
                    fits(record.width));
      std::span<const std::byte> rest(payload, record.bytes);
      const auto [operand, expected] = take<packet::Operands>(rest);
      const std::uint64_t old =
          heap_.atomic(record.offset, {record.op, static_cast<std::uint8_t>(record.width), operand, expected});
      if (record.kind == Kind::fetch_atomic) owe(peer, {Answer::Kind::word, old, sizeof old});
      return;
    }
    case Kind::flush:
      // The packet's own arrival vouches for earlier writes to host memory, but not for those to a GPU.
      if (heap_.on_gpu()) heap_.flush_inbound();
      return;
    case Kind::data: return land(peer, payload, record.bytes);
    case Kind::ack:
      require_sound(record.offset <= peer.numbered);
      peer.acked = record.offset;
      return;
  }
  require_sound(false);
}

void Messenger::land(Peer& peer, const std::byte* data, std::size_t bytes) {
  require_sound(!peer.landings.empty() && bytes <= peer.landings.front().bytes);
  Landing& landing = peer.landings.front();
  heap_.write(landing.to, data, bytes);
  landing = {landing.to + bytes, landing.bytes - bytes};
  if (landing.bytes == 0) peer.landings.pop_front();
}

void Messenger::owe(Peer& peer, Answer answer) {
  owes_data_ |= answer.kind != Answer::Kind::ack;
  if (peer.answers.empty()) {
    owed_.push_back(&peer);
  } else if (answer.kind == Answer::Kind::ack && peer.answers.back().kind == Answer::Kind::ack) {
    peer.answers.pop_back();
  }
  peer.answers.push_back(answer);
}

bool Messenger::answer(Peer& peer) {
  while (!peer.answers.empty()) {
    Answer& next = peer.answers.front();
    if (!make_room(peer, std::min(next.bytes, kWordwiseBytes))) return false;
    if (next.kind == Answer::Kind::ack) {
      append(peer, {Kind::ack, {}, 0, 0, next.value}, 0);
    } else {
      const std::size_t share = std::min(next.bytes, room_in(peer));
      const Local from = next.kind == Answer::Kind::heap ? Local::in_heap(next.value) : Local::at(&next.value);
      heap_.read(from, append(peer, {Kind::data, {}, 0, static_cast<std::uint32_t>(share)}, share), share);
      next.value += share;
      next.bytes -= share;
    }
    if (next.bytes == 0) peer.answers.pop_front();
  }
  return true;
}

}  // namespace railyard
