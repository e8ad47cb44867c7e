#pragma once

#include <railyard/device/backend/nic/work_request.hpp>

namespace railyard::detail {

/// Broadcom's Thor2: little-endian slots of 16 bytes. Requests may differ in length, but ours all take three.
struct Bnxt {
  static constexpr unsigned kSlots = 3;
  static constexpr unsigned kEntryBytes = 16 * kSlots;

  static RAILYARD_DEVICE std::uint32_t completed(std::uint32_t stored) { return stored; }

  template <class Store>
  static RAILYARD_DEVICE void encode(const WorkRequest& request, RingEntry /*entry*/, Store store) {
    constexpr std::uint32_t kSignalled = 1;
    constexpr std::uint32_t kFence = 4;
    constexpr std::uint32_t kInline = 0x10;
    const bool is_inline = request.op == NicOp::write_inline;
    const std::uint32_t flags =
        (request.is_signalled ? kSignalled : 0) | (request.is_fenced ? kFence : 0) | (is_inline ? kInline : 0);
    const std::uint32_t header = kSlots << 16 | flags << 8 | opcode(request.op);
    if (is_inline) {
      store(2, request.first, request.second);
    } else {
      store(2, request.local, joined(request.local_key, request.bytes));
    }
    if (request.is_atomic()) {
      store(1, request.first, request.second);
      store(0, joined(header, request.remote_key), request.remote);
    } else {
      store(1, request.remote, request.remote_key);
      store(0, header, request.bytes);
    }
  }

  static RAILYARD_DEVICE std::uint64_t doorbell(const WorkRequest& /*request*/, RingEntry entry) {
    constexpr std::uint32_t kEpoch = 1U << 24;
    constexpr std::uint32_t kValid = 1U << 26;
    const RingEntry next = entry.next();
    return joined(next.index() * kSlots | (next.is_on_odd_lap() ? kEpoch : 0), kValid | entry.queue_number);
  }

  // The NIC resends lost packets by a table that software fills, with a row for each request and twice as many rows as
  // the ring has entries.

  static RAILYARD_DEVICE std::uint32_t table_row(RingEntry entry) { return entry.number & (2 * entry.ring_mask + 1); }

  static RAILYARD_DEVICE std::uint64_t table_value(RingEntry entry, std::uint32_t first_psn, std::uint32_t packets) {
    constexpr std::uint64_t kPsnMask = 0xffffff;
    return std::uint64_t{entry.index()} * kSlots << 48 | ((first_psn + packets) & kPsnMask) << 24 |
           (first_psn & kPsnMask);
  }

 private:
  static RAILYARD_DEVICE std::uint32_t opcode(NicOp op) {
    return op == NicOp::read ? 6 : op == NicOp::compare_swap ? 8 : op == NicOp::fetch_add ? 11 : 4;
  }
};

}  // namespace railyard::detail
