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

RAILYARD_DEVICE unsigned bounce_share(std::size_t left) { return left < kBounceBytes ? left : kBounceBytes; }

RAILYARD_COLD void put_word(DeviceState* state, RequestOp op, void* to, std::uint64_t word, unsigned width, int pe) {
  push(state, header_of(op, pe, width), offset_of(state, to), word);
}

// A cold function is a leaf with few nested branches: a call inside one, or a deep nest, spills on AMD GPUs.

RAILYARD_COLD void put_in_request(DeviceState* state, void* to, const void* from, unsigned bytes, int pe) {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  RAILYARD_ROLLED
  for (unsigned i = 0; i < bytes; ++i) {
    const std::uint64_t part = std::uint64_t{static_cast<const std::uint8_t*>(from)[i]} << (i % 8 * 8);
    low |= i < 8 ? part : 0;
    high |= i < 8 ? 0 : part;
  }
  push(state, header_of(RequestOp::put_value, pe, bytes), offset_of(state, to), low, high);
}

RAILYARD_COLD void between_heaps(DeviceState* state, RequestOp op, const void* remote, const void* local,
                                 std::size_t bytes, int pe, bool blocking) {
  const std::uint64_t request =
      push(state, header_of(op, pe), offset_of(state, remote), offset_of(state, local), bytes);
  if (blocking) await_completion(state, request);
}

RAILYARD_COLD void put_bounced(DeviceState* state, void* to, const void* from, unsigned bytes, int pe) {
  const BounceSlot slot(state);
  copy<Thread, 2>(slot.data(), from, bytes);  // the source is near, and four loads in flight would spill
  slot.hand_on(push(state, header_of(RequestOp::put_bounce, pe), offset_of(state, to), slot.index(), bytes));
}

/// Only this thread can copy the slot to where the data belongs, so even a non-blocking get waits.
RAILYARD_COLD void get_bounced(DeviceState* state, void* to, const void* from, unsigned bytes, int pe) {
  const BounceSlot slot(state);
  const std::uint64_t header = header_of(RequestOp::get_bounce, pe);
  await_completion(state, push(state, header, offset_of(state, from), slot.index(), bytes));
  copy<Thread>(to, slot.data(), bytes);
  slot.hand_on(0);
}

RAILYARD_DEVICE void put(DeviceState* state, void* to, const void* from, std::size_t bytes, int pe, Lane lane,
                         bool blocking) {
  if (bytes <= kRequestValueBytes) {
    if (lane.rank == 0 && bytes != 0) put_in_request(state, to, from, static_cast<unsigned>(bytes), pe);
  } else if (in_heap(state, from) && (!blocking || bytes > kEagerBytes)) {
    if (lane.rank == 0) between_heaps(state, RequestOp::put_heap, to, from, bytes, pe, blocking);
  } else {
    RAILYARD_ROLLED
    for (std::size_t at = lane.rank * kBounceBytes; at < bytes; at += lane.count * kBounceBytes) {
      put_bounced(state, shifted(to, at), shifted(from, at), bounce_share(bytes - at), pe);
    }
  }
}

RAILYARD_DEVICE void get(DeviceState* state, void* to, const void* from, std::size_t bytes, int pe, Lane lane,
                         bool blocking) {
  if (in_heap(state, to)) {
    if (lane.rank == 0 && bytes != 0) between_heaps(state, RequestOp::get_heap, from, to, bytes, pe, blocking);
  } else {
    RAILYARD_ROLLED
    for (std::size_t at = lane.rank * kBounceBytes; at < bytes; at += lane.count * kBounceBytes) {
      get_bounced(state, shifted(to, at), shifted(from, at), bounce_share(bytes - at), pe);
    }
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
