#pragma once

// A packet is a header and then records, each padded to 8 bytes.

#include <cstdint>
#include <railyard/detail/words.hpp>

namespace railyard::packet {

struct Header {
  std::uint64_t number;  ///< Counts the packets of one sender to one target that want an ack; 0 in the others.
  std::uint32_t sender;
  std::uint32_t unused;
};

enum class Kind : std::uint8_t {
  put,           ///< `bytes` follow, for `offset`
  get,           ///< asks for `bytes` from `offset`
  atomic,        ///< Operands follow
  fetch_atomic,  ///< the same, and asks for the old word as 8 bytes
  flush,         ///< one-sided writes came before, and must land first
  data,          ///< `bytes` follow: the next of those that were asked for
  ack,           ///< packets up to number `offset` are applied and answered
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

inline constexpr std::size_t kAlignment = 8;

}  // namespace railyard::packet
