#pragma once

#include <railyard/device/core/trace.hpp>

namespace railyard::detail {

/// Whether an operation may take the doorbell back end. If not, none of its code is compiled in.
enum class Rings : bool { never, if_connected };

/// What else an operation needs of its route, as flags.
enum RouteUse : std::uint8_t {
  kUseData = 0,
  kUseAtomics = 1,
  kUseFetch = 2,     ///< Data comes back.
  kUseProxy = 4,     ///< A NIC has no such atomic, or cannot reach the local memory.
  kUseUntraced = 8,  ///< Another thread of the group records it.
  kUseLoad = 16,     ///< An atomic that changes nothing, which is recorded as a get.
};

RAILYARD_DEVICE unsigned use_of_buffer(const DeviceState* state, const void* buffer) {
  return buffer == nullptr || in_heap(state, buffer) ? kUseData : kUseProxy;
}

/// What one operation needs of a RouteEntry.
struct BackendChoice {
  static constexpr unsigned kDirect = ~0U;
  static constexpr unsigned kFirstSendQueue = RAILYARD_MOST_QUEUES;

  std::int64_t offset;
  unsigned queue = kDirect;  ///< One of the proxy's or, numbered after those, the block's first send queue to that PE.

  RAILYARD_DEVICE bool is_direct() const { return queue == kDirect; }
  RAILYARD_DEVICE bool is_proxy() const { return queue < kFirstSendQueue; }
};

/// Has the host connect a PE, and copies its send queues into GPU memory. Returns the PE's new RouteBackends.
RAILYARD_DEVICE std::uint64_t fetch_connection(DeviceState* state, int pe, unsigned queue) {
  constexpr unsigned kWords = sizeof(SendQueue) / sizeof(std::uint64_t);
  DoorbellState* const doorbells = &state->doorbells;
  target::store<std::uint8_t>(&doorbells->wanted[pe], 1);
  target::release();
  target::store<std::uint8_t>(&state->kernel_status->wants_connection[queue], 1);
  std::uint64_t offer = 0;
  poll_until(state, [&] { return (offer = target::load(&doorbells->offers[pe])) != 0; });
  target::acquire();
  const auto via = same_bits<RouteBackends>(offer);
  const unsigned end = via.send_queue + (via.rails << doorbells->block_bits);
  RAILYARD_ROLLED
  for (unsigned word = via.send_queue * kWords; word != end * kWords; ++word) {
    target::store(reinterpret_cast<std::uint64_t*>(state + 1) + word,
                  target::load(reinterpret_cast<const std::uint64_t*>(doorbells->offered_queues) + word));
  }
  target::store_max(&doorbells->send_queues_used, end);
  target::release();
  return offer;
}

/// The first lane to come marks the entry by giving it a rail, and connects for all. Returns the new RouteBackends.
RAILYARD_DEVICE std::uint64_t await_connection(DeviceState* state, int pe, RouteBackends via) {
  auto* const word = reinterpret_cast<std::uint64_t*>(&state->routes[pe].via);
  via.rails = 0;
  const auto unmarked = same_bits<std::uint64_t>(via);
  via.rails = 1;
  const auto marked = same_bits<std::uint64_t>(via);
  if (target::update(word, {WordOp::compare_swap, 8, marked, unmarked}) == unmarked) {
    target::store(word, fetch_connection(state, pe, via.queue));
  }
  std::uint64_t connected = 0;
  poll_until(state, [&] { return (connected = target::load(word)) != marked; });
  target::acquire();
  return connected;
}

/// Spreads blocks over send queues as their rank would, without the grid's shape.
RAILYARD_DEVICE unsigned block_hash() { return blockIdx.x + blockIdx.y + blockIdx.z; }

/// Checks an operation's arguments, and picks its back end from the PE's current entry in the route table.
template <Rings May>
RAILYARD_STEP BackendChoice checked_route(DeviceState* state, int pe, const void* symmetric, std::size_t bytes,
                                          unsigned alignment, unsigned use) {
  state = target::global(state);
  const unsigned block = May == Rings::never ? 0 : target::opaque(block_hash());
  const RouteEntry* const entry = target::global(state->routes) + pe;
  const std::int64_t* offset = &entry->offset;
  // Not a flag of `use`, which most callers give as a constant that the code below folds.
  bool in_buffer = false;
  const bool is_no_pe = static_cast<unsigned>(pe) >= state->pe_count;
  if (__builtin_expect(state->checks != 0 || is_no_pe, 0)) {
    Fault fault = Fault::none;
    if (!in_heap(state, symmetric)) {
      const std::int64_t* const offsets = offsets_of_buffer(state, symmetric, bytes);
      if (offsets != nullptr) offset = target::global(offsets) + pe;
      if (offsets == nullptr ? bytes != 0 : (use & kUseAtomics) != 0) fault = Fault::outside_heap;
      in_buffer = true;
    } else if ((state->checks & RAILYARD_CHECK_BOUNDS) != 0) {
      fault = fault_in(state, symmetric, bytes, alignment);
    }
    if ((use & kUseUntraced) == 0 && bytes != 0 && heap_offset(state, symmetric) >= state->start) {
      const auto kind = (use & (kUseAtomics | kUseLoad)) == kUseAtomics ? RAILYARD_EVENT_ATOMIC
                        : (use & (kUseFetch | kUseLoad)) != 0           ? RAILYARD_EVENT_GET
                                                                        : RAILYARD_EVENT_PUT;
      record_event(state, kind, heap_offset(state, symmetric), bytes, pe);
    }
    if (is_no_pe) fault = Fault::pe_out_of_range;
    if (fault != Fault::none) report_and_exit(state, fault, pe);
  }
  // The entry stays one word until it is final. A choice between two members of a struct would put that on the stack.
  static_assert(offsetof(RouteBackends, data) == 0 && offsetof(RouteBackends, atomics) == 1);
  auto word = same_bits<std::uint64_t>(target::load(&entry->via));
  const auto backend = [&] { return static_cast<unsigned>(word) >> (use & kUseAtomics) * 8 & 0xff; };
  if (May == Rings::if_connected && __builtin_expect(backend() == RAILYARD_BACKEND_UNCONNECTED, 0)) {
    word = await_connection(state, pe, same_bits<RouteBackends>(word));
  }
  const auto via = same_bits<RouteBackends>(word);
  if constexpr (May == Rings::if_connected) {
    const unsigned needs_proxy = via.proxy_fetches ? kUseProxy | kUseFetch : kUseProxy;
    if (backend() == RAILYARD_BACKEND_DOORBELL && (use & needs_proxy) == 0 && !in_buffer) {
      const unsigned group = block & ((1U << state->doorbells.block_bits) - 1);
      return {*offset, BackendChoice::kFirstSendQueue + via.send_queue + group * via.rails};
    }
  }
  return {*offset, backend() == RAILYARD_BACKEND_DIRECT ? BackendChoice::kDirect : via.queue};
}

}  // namespace railyard::detail
