#pragma once

// Operations on a PE that the proxy reaches for the kernel.

#include <railyard/device/backend/proxy_ring.hpp>

namespace railyard::detail::queued {

/// Up to here, a copy into a bounce slot frees a blocking put's source sooner than a round trip does.
inline constexpr std::size_t kEagerBytes = 512;

RAILYARD_DEVICE std::uint64_t offset_of(const DeviceState* state, const void* symmetric) {
  return reinterpret_cast<std::uintptr_t>(symmetric) - reinterpret_cast<std::uintptr_t>(state->heap);
}

RAILYARD_DEVICE bool in_heap(const DeviceState* state, const void* pointer) {
  return offset_of(state, pointer) < state->heap_size;
}

RAILYARD_DEVICE unsigned bounce_share(std::size_t left) { return left < kBounceBytes ? left : kBounceBytes; }

RAILYARD_DEVICE void put_word(DeviceState* state, RequestOp op, void* to, std::uint64_t word, unsigned width, int pe) {
  push(state, header_of(op, pe, width), offset_of(state, to), word);
}

/// Up to 8 bytes from any address, as the low bytes of a word.
RAILYARD_COLD std::uint64_t pack(const void* from, unsigned first, unsigned end) {
  std::uint64_t word = 0;
  RAILYARD_ROLLED
  while (end > first) word = word << 8 | static_cast<const std::uint8_t*>(from)[--end];
  return word;
}

RAILYARD_DEVICE void put_in_request(DeviceState* state, void* to, const void* from, unsigned bytes, int pe) {
  const std::uint64_t high = bytes > 8 ? pack(from, 8, bytes) : 0;
  const std::uint64_t low = pack(from, 0, bytes > 8 ? 8 : bytes);
  push(state, header_of(RequestOp::put_value, pe, bytes), offset_of(state, to), low, high);
}

RAILYARD_DEVICE void between_heaps(DeviceState* state, RequestOp op, const void* remote, const void* local,
                                   std::size_t bytes, int pe, bool blocking) {
  target::release();  // a NIC is to read or overwrite what the group has stored
  const std::uint64_t request =
      push(state, header_of(op, pe), offset_of(state, remote), offset_of(state, local), bytes);
  if (blocking) await_completion(state, request);
}

/// The source is near, so one load in flight will do.
RAILYARD_COLD void copy_into_slot(std::byte* slot, const void* from, unsigned bytes) {
  copy<Thread, 1>(target::Copy::put, target::global(slot), from, bytes);
}

RAILYARD_COLD void copy_out_of_slot(void* to, const std::byte* slot, unsigned bytes) {
  copy<Thread>(target::Copy::get, to, target::global(slot), bytes);
}

RAILYARD_DEVICE void send_slot(DeviceState* state, BounceSlot slot, void* to, unsigned bytes, int pe) {
  const std::uint64_t ticket = reserve(state);
  slot.hand_on(state, ticket + 1);  // its release serves the request too
  fill(state, ticket, header_of(RequestOp::put_bounce, pe), offset_of(state, to), slot.index(), bytes);
}

/// Returns a slot that holds the data. The caller must hand it on.
RAILYARD_DEVICE BounceSlot fetch_into_slot(DeviceState* state, const void* from, unsigned bytes, int pe) {
  const BounceSlot slot = take_bounce_slot(state);
  const std::uint64_t header = header_of(RequestOp::get_bounce, pe);
  await_completion(state, push(state, header, offset_of(state, from), slot.index(), bytes));
  return slot;
}

RAILYARD_DEVICE void put(DeviceState* state, void* to, const void* from, std::size_t bytes, int pe, target::Lane lane,
                         bool blocking) {
  if (bytes <= kRequestValueBytes) {
    if (lane.rank == 0 && bytes != 0) put_in_request(state, to, from, static_cast<unsigned>(bytes), pe);
  } else if (in_heap(state, from) && (!blocking || bytes > kEagerBytes)) {
    if (lane.rank == 0) between_heaps(state, RequestOp::put_heap, to, from, bytes, pe, blocking);
  } else {
    RAILYARD_ROLLED
    for (std::size_t at = lane.rank * kBounceBytes; at < bytes; at += lane.count * kBounceBytes) {
      const BounceSlot slot = take_bounce_slot(state);
      copy_into_slot(slot.data(state), shifted(from, at), bounce_share(bytes - at));
      send_slot(state, slot, shifted(to, at), bounce_share(bytes - at), pe);
    }
  }
}

RAILYARD_DEVICE void get(DeviceState* state, void* to, const void* from, std::size_t bytes, int pe, target::Lane lane,
                         bool blocking) {
  if (in_heap(state, to)) {
    if (lane.rank == 0 && bytes != 0) between_heaps(state, RequestOp::get_heap, from, to, bytes, pe, blocking);
  } else {
    // Only this thread can copy a slot to where the data belongs, so even a non-blocking get waits.
    RAILYARD_ROLLED
    for (std::size_t at = lane.rank * kBounceBytes; at < bytes; at += lane.count * kBounceBytes) {
      const BounceSlot slot = fetch_into_slot(state, shifted(from, at), bounce_share(bytes - at), pe);
      copy_out_of_slot(shifted(to, at), slot.data(state), bounce_share(bytes - at));
      slot.hand_on(state);
    }
  }
}

RAILYARD_DEVICE std::uint64_t take_word(DeviceState* state, BounceSlot slot) {
  const std::uint64_t word = target::load(reinterpret_cast<const std::uint64_t*>(slot.data(state)));
  slot.hand_on(state);
  return word;
}

/// The bytes beyond `width` are arbitrary.
RAILYARD_DEVICE std::uint64_t get_word(DeviceState* state, const void* from, unsigned width, int pe) {
  return take_word(state, fetch_into_slot(state, from, width, pe));
}

RAILYARD_DEVICE std::uint64_t fetch_atomic(DeviceState* state, const void* word, WordUpdate update, int pe) {
  const BounceSlot slot = take_bounce_slot(state);
  const std::uint64_t header = header_of(RequestOp::fetch_atomic, pe, update.width, update.op);
  // An address outside the heap must stay outside, for the proxy to refuse.
  const std::uint64_t offset = in_heap(state, word) ? offset_of(state, word) : state->heap_size;
  await_completion(state, push(state, header, slot.index() << kOffsetBits | offset, update.operand, update.expected));
  return take_word(state, slot);
}

/// On a mapped heap it waits, since a fence cannot hold a later direct store back until the proxy is done.
RAILYARD_DEVICE void atomic(DeviceState* state, RequestOp op, void* word, WordUpdate update, int pe) {
  const std::uint64_t header = header_of(op, pe, update.width, update.op);
  const std::uint64_t request = push(state, header, offset_of(state, word), update.operand);
  if (is_mapped(state->routes[pe].offset)) await_completion(state, request);
}

RAILYARD_DEVICE void fence(DeviceState* state) { push(state, header_of(RequestOp::fence)); }
RAILYARD_DEVICE void quiet(DeviceState* state) { await_completion(state, push(state, header_of(RequestOp::quiet))); }

}  // namespace railyard::detail::queued
