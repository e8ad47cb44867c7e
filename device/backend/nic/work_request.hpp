#pragma once

// What the three families of NICs have in common. Each has a structure of pure functions:
//
// - encode(request, entry, store) calls store(part, low, high) for each 16 bytes of the ring's entry, part 0 last.
// - doorbell(request, entry) is the value that tells the NIC of all requests up to that one.
// - completed(stored) is the number of completed requests, by the 16 bits that a completion has for it.

#include <railyard/detail/protocol.hpp>
#include <railyard/device/target/select.hpp>

namespace railyard::detail {

enum class NicOp : std::uint8_t { write_inline, write, read, compare_swap, fetch_add };

/// Each takes one entry of a ring.
struct WorkRequest {
  NicOp op;
  bool is_signalled = false;
  bool is_fenced = false;  ///< It starts only once the reads and atomics before it are complete.
  std::uint32_t bytes = 0;
  std::uint64_t remote = 0;
  std::uint32_t remote_key = 0;
  std::uint64_t local = 0;
  std::uint32_t local_key = 0;
  std::uint64_t first = 0;   ///< The first 8 bytes of inline data, or what an atomic adds or swaps in.
  std::uint64_t second = 0;  ///< The next 8 bytes, or what it compares with.

  RAILYARD_DEVICE bool is_atomic() const { return op >= NicOp::compare_swap; }
};

/// Where a request goes.
struct RingEntry {
  std::uint32_t queue_number = 0;
  std::uint32_t ring_mask = 0;
  std::uint32_t number = 0;  ///< The low bits of the request's.

  RAILYARD_DEVICE std::uint32_t index() const { return number & ring_mask; }
  RAILYARD_DEVICE bool is_on_odd_lap() const { return (number & (ring_mask + 1)) != 0; }
  RAILYARD_DEVICE RingEntry next() const { return {queue_number, ring_mask, number + 1}; }
};

/// Two 32-bit words that follow each other in memory.
RAILYARD_DEVICE std::uint64_t joined(std::uint32_t first, std::uint32_t second) {
  return std::uint64_t{second} << 32 | first;
}

RAILYARD_DEVICE std::uint32_t low_half(std::uint64_t word) { return static_cast<std::uint32_t>(word); }
RAILYARD_DEVICE std::uint32_t high_half(std::uint64_t word) { return static_cast<std::uint32_t>(word >> 32); }

RAILYARD_DEVICE std::uint64_t big_endian(std::uint32_t first, std::uint32_t second) {
  return joined(target::swap_bytes(first), target::swap_bytes(second));
}

RAILYARD_DEVICE std::uint64_t big_endian(std::uint64_t word) { return big_endian(high_half(word), low_half(word)); }

}  // namespace railyard::detail
