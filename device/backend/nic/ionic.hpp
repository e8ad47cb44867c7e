#pragma once

#include <railyard/device/backend/nic/work_request.hpp>

namespace railyard::detail {

/// AMD's Pollara: entries of version 2, big-endian but for the index. Part 0 has the colour, by which the NIC may take
/// an entry before its doorbell.
struct Ionic {
  static constexpr unsigned kEntryBytes = 64;

  static RAILYARD_DEVICE std::uint32_t completed(std::uint32_t stored) { return target::swap_bytes(stored) >> 16; }

  template <class Store>
  static RAILYARD_DEVICE void encode(const WorkRequest& request, RingEntry entry, Store store) {
    constexpr std::uint32_t kFence = 1;
    constexpr std::uint32_t kInline = 4;
    constexpr std::uint32_t kSignalled = 8;
    constexpr std::uint32_t kColour = 0x10;
    const bool is_inline = request.op == NicOp::write_inline;
    store(1, big_endian(request.remote),
          big_endian(request.remote_key, request.is_atomic() ? high_half(request.first) : request.bytes));
    if (is_inline) {
      store(2, request.first, request.second);
    } else if (request.is_atomic()) {
      store(2, big_endian(low_half(request.first), high_half(request.second)),
            big_endian(low_half(request.second), request.local_key));
    } else {
      store(2, big_endian(request.local), big_endian(request.bytes, request.local_key));
    }
    store(3, request.is_atomic() ? big_endian(request.local) : 0, 0);
    const std::uint32_t flags = (request.is_fenced ? kFence : 0) | (is_inline ? kInline : 0) |
                                (request.is_signalled ? kSignalled : 0) | (entry.is_on_odd_lap() ? 0 : kColour);
    store(0, entry.index(), joined(flags << 24 | (is_inline ? 0 : 1U << 8) | opcode(request.op), 0));
  }

  static RAILYARD_DEVICE std::uint64_t doorbell(const WorkRequest& /*request*/, RingEntry entry) {
    return std::uint64_t{entry.queue_number} << 24 | entry.next().index();
  }

 private:
  static RAILYARD_DEVICE std::uint32_t opcode(NicOp op) {
    return op == NicOp::read ? 2 : op == NicOp::compare_swap ? 4 : op == NicOp::fetch_add ? 5 : 0x21;
  }
};

}  // namespace railyard::detail
