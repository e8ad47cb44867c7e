#pragma once

#include <railyard/device/backend/nic/work_request.hpp>

namespace railyard::detail {

/// NVIDIA's ConnectX: big-endian segments of 16 bytes, four to an entry.
struct Mlx5 {
  static constexpr unsigned kEntryBytes = 64;

  /// The NIC gives the last request's own number.
  static RAILYARD_DEVICE std::uint32_t completed(std::uint32_t stored) {
    return (target::swap_bytes(stored) >> 16) + 1;
  }

  template <class Store>
  static RAILYARD_DEVICE void encode(const WorkRequest& request, RingEntry entry, Store store) {
    constexpr std::uint32_t kInline = 1U << 31;
    constexpr std::uint32_t kSignalled = 0x08;
    constexpr std::uint32_t kFence = 0x80;
    store(1, big_endian(request.remote), big_endian(request.remote_key, 0));
    if (request.op == NicOp::write_inline) {
      store(2, joined(target::swap_bytes(kInline | request.bytes), low_half(request.first)),
            joined(high_half(request.first), low_half(request.second)));
      if (segments(request) == 4) store(3, high_half(request.second), 0);
    } else {
      if (request.is_atomic()) store(2, big_endian(request.first), big_endian(request.second));
      store(segments(request) - 1, big_endian(request.bytes, request.local_key), big_endian(request.local));
    }
    store(0, doorbell(request, entry),
          ((request.is_signalled ? kSignalled : 0) | (request.is_fenced ? kFence : 0)) << 24);
  }

  /// The start of the request's control segment.
  static RAILYARD_DEVICE std::uint64_t doorbell(const WorkRequest& request, RingEntry entry) {
    return big_endian((entry.number & 0xffff) << 8 | opcode(request.op), entry.queue_number << 8 | segments(request));
  }

  /// What the doorbell record must hold before that doorbell.
  static RAILYARD_DEVICE std::uint32_t record(RingEntry entry) {
    return target::swap_bytes((entry.number + 1) & 0xffff);
  }

 private:
  static RAILYARD_DEVICE std::uint32_t opcode(NicOp op) {
    return op == NicOp::read ? 0x10 : op == NicOp::compare_swap ? 0x11 : op == NicOp::fetch_add ? 0x12 : 0x08;
  }

  static RAILYARD_DEVICE unsigned segments(const WorkRequest& request) {
    return request.is_atomic() || (request.op == NicOp::write_inline && request.bytes > 12) ? 4 : 3;
  }
};

}  // namespace railyard::detail
