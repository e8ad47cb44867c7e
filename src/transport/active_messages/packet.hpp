#pragma once

// A packet is a header and then records, each padded to 8 bytes.

#include <algorithm>
#include <cstdint>
#include <new>
#include <railyard/detail/words.hpp>
#include <span>

#include "base/bytes.hpp"

namespace railyard::packet {

struct Header {
  std::uint64_t number;  ///< Counts the packets of one sender to one target that want an ack; 0 in the others.
  std::uint32_t sender;  ///< For transports that cannot tell which link a packet came by.
  std::uint32_t token;   ///< For links that anyone could send to: the random number that the target has asked for.
};

enum class Kind : std::uint8_t {
  put,           ///< `bytes` follow, for the place `offset`
  get,           ///< asks for `bytes` from `offset`
  atomic,        ///< Operands follow
  fetch_atomic,  ///< the same, and asks for the old word as 8 bytes
  flush,         ///< one-sided writes came before, and must land first
  data,          ///< `bytes` follow: the next of those that were asked for
  ack,           ///< packets up to number `offset` are applied and replied to
  relay,         ///< a RelayMessage follows
};

struct Record {
  Kind kind;
  detail::WordOp op = {};
  std::uint16_t width = 0;
  std::uint32_t bytes = 0;
  std::uint64_t offset = 0;
};
static_assert(sizeof(Record) == 16);

struct Operands {
  std::uint64_t operand;
  std::uint64_t expected;
};

/// Between the two ends of a route that has a relay. protocol/relays.hpp describes the steps.
struct RelayMessage {
  enum class Kind : std::uint32_t {
    transfer,        ///< To the relay's neighbour: move `bytes` between your `place` and my `other`.
    leg,             ///< From it: move `bytes` between your `place` and offset `other` of the relay's heap.
    transfers_done,  ///< In these two, `place` counts those that are complete.
    legs_done,
  };

  Kind kind;
  std::uint32_t is_inbound = 0;  ///< The data is to arrive at the receiver of this message.
  std::uint64_t place = 0;
  std::uint64_t other = 0;
  std::uint64_t bytes = 0;
};

inline constexpr std::size_t kAlignment = 8;

struct BarePut {
  std::span<std::byte> whole;
  std::span<std::byte> payload;  ///< For the caller to fill.
};

/// A packet of one put, or as much of it as fits. Having no number, it may go between any two others.
inline BarePut bare_put(std::span<std::byte> buffer, int sender, std::uint64_t offset, std::size_t bytes) {
  constexpr std::size_t kHeads = sizeof(Header) + sizeof(Record);
  bytes = std::min(bytes, buffer.size() - kHeads);
  new (buffer.data()) Header{0, static_cast<std::uint32_t>(sender), 0};
  new (&buffer[sizeof(Header)]) Record{Kind::put, {}, 0, static_cast<std::uint32_t>(bytes), offset};
  return {buffer.first(kHeads + round_up(bytes, kAlignment)), buffer.subspan(kHeads, bytes)};
}

}  // namespace railyard::packet
