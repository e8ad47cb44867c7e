#pragma once

// Operations on a PE that the proxy reaches for the kernel.

#include <railyard/device/copy.hpp>
#include <railyard/device/ring.hpp>

namespace railyard::detail::queued {

/// Up to here, a copy into a bounce slot frees a blocking put's source sooner than a round trip does.
inline constexpr std::size_t kEagerBytes = 512;

RAILYARD_DEVICE std::uint64_t offset_of(const DeviceState* state, const void* symmetric) {
  return reinterpret_cast<std::uintptr_t>(symmetric) - reinterpret_cast<std::uintptr_t>(state->heap);
}

RAILYARD_DEVICE bool in_heap(const DeviceState* state, const void* pointer) {
  return offset_of(state, pointer) < state->heap_size;
}

RAILYARD_DEVICE std::size_t bounce_share(std::size_t left) { return left < kBounceBytes ? left : kBounceBytes; }

RAILYARD_COLD void put_word(DeviceState* state, RequestOp op, void* to, std::uint64_t word, unsigned width, int pe) {
  push(state, header_of(op, pe, width), offset_of(state, to), word);
}

RAILYARD_COLD void put(DeviceState* state, void* to, const void* from, std::size_t bytes, int pe, Lane lane,
                       bool blocking) {
  const std::uint64_t remote = offset_of(state, to);
  const auto* const source = static_cast<const std::byte*>(from);
  if (bytes <= kRequestValueBytes) {
    if (lane.rank != 0 || bytes == 0) return;
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    for (unsigned i = 0; i < bytes; ++i) {
      const std::uint64_t part = static_cast<std::uint64_t>(source[i]) << (i % 8 * 8);
      low |= i < 8 ? part : 0;
      high |= i < 8 ? 0 : part;
    }
    push(state, header_of(RequestOp::put_value, pe, static_cast<unsigned>(bytes)), remote, low, high);
  } else if (in_heap(state, from) && (!blocking || bytes > kEagerBytes)) {
    if (lane.rank != 0) return;
    const std::uint64_t request =
        push(state, header_of(RequestOp::put_heap, pe), remote, offset_of(state, from), bytes);
    if (blocking) await_completion(state, request);
  } else {
    for (std::size_t at = lane.rank * kBounceBytes; at < bytes; at += lane.count * kBounceBytes) {
      const std::size_t share = bounce_share(bytes - at);
      const BounceSlot slot(state);
      copy<Thread>(slot.data(), source + at, share);
      slot.hand_on(push(state, header_of(RequestOp::put_bounce, pe), remote + at, slot.index(), share));
    }
  }
}

RAILYARD_COLD void get(DeviceState* state, void* to, const void* from, std::size_t bytes, int pe, Lane lane,
                       bool blocking) {
  const std::uint64_t remote = offset_of(state, from);
  if (in_heap(state, to)) {
    if (lane.rank != 0 || bytes == 0) return;
    const std::uint64_t request = push(state, header_of(RequestOp::get_heap, pe), remote, offset_of(state, to), bytes);
    if (blocking) await_completion(state, request);
    return;
  }
  // Only this thread can copy the slot to where the data belongs, so even a non-blocking get waits.
  for (std::size_t at = lane.rank * kBounceBytes; at < bytes; at += lane.count * kBounceBytes) {
    const std::size_t share = bounce_share(bytes - at);
    const BounceSlot slot(state);
    await_completion(state, push(state, header_of(RequestOp::get_bounce, pe), remote + at, slot.index(), share));
    copy<Thread>(static_cast<std::byte*>(to) + at, slot.data(), share);
    slot.hand_on(0);
  }
}

RAILYARD_DEVICE std::uint64_t take_word(const DeviceState* state, const BounceSlot& slot, std::uint64_t request) {
  await_completion(state, request);
  const std::uint64_t word = target::load(reinterpret_cast<const std::uint64_t*>(slot.data()));
  slot.hand_on(0);
  return word;
}

/// The bytes beyond `width` are arbitrary.
RAILYARD_COLD std::uint64_t get_word(DeviceState* state, const void* from, unsigned width, int pe) {
  const BounceSlot slot(state);
  const std::uint64_t header = header_of(RequestOp::get_bounce, pe);
  return take_word(state, slot, push(state, header, offset_of(state, from), slot.index(), width));
}

RAILYARD_COLD std::uint64_t fetch_atomic(DeviceState* state, const void* word, WordUpdate update, int pe) {
  const BounceSlot slot(state);
  const std::uint64_t header = header_of(RequestOp::fetch_atomic, pe, update.width, update.op);
  // An address outside the heap must stay outside, for the proxy to refuse.
  const std::uint64_t offset = in_heap(state, word) ? offset_of(state, word) : state->heap_size;
  const std::uint64_t remote = slot.index() << kOffsetBits | offset;
  return take_word(state, slot, push(state, header, remote, update.operand, update.expected));
}

/// On a mapped heap it waits, since a fence cannot hold a later direct store back until the proxy is done.
RAILYARD_COLD void atomic(DeviceState* state, RequestOp op, void* word, WordUpdate update, int pe) {
  const std::uint64_t header = header_of(op, pe, update.width, update.op);
  const std::uint64_t request = push(state, header, offset_of(state, word), update.operand);
  if (is_mapped(state->routes[pe].offset)) await_completion(state, request);
}

RAILYARD_COLD void fence(DeviceState* state) { push(state, header_of(RequestOp::fence)); }

RAILYARD_COLD void drain(DeviceState* state, RequestOp op) { await_completion(state, push(state, header_of(op))); }

}  // namespace railyard::detail::queued
