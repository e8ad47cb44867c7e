#pragma once

#include <railyard/device/core/checks.hpp>

namespace railyard::detail {

/// Whether an operation may take the doorbell back end. If not, none of its code is compiled in.
enum class Rings : bool { never, if_connected };

/// What else an operation needs of its route, as flags.
enum RouteUse : std::uint8_t {
  kUseData = 0,
  kUseAtomics = 1,
  kUseFetch = 2,  ///< Data comes back.
  kUseProxy = 4,  ///< A NIC has no such atomic, or cannot reach the local memory.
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

RAILYARD_DEVICE RouteBackends await_connection(const DeviceState* state, int pe, unsigned queue) {
  target::store<std::uint8_t>(&state->doorbells.wanted[pe], 1);
  target::release();
  target::store<std::uint8_t>(&state->kernel_status->wants_connection[queue], 1);
  std::uint64_t via = 0;
  poll_until(state, [&] {
    via = target::load(reinterpret_cast<const std::uint64_t*>(&state->routes[pe].via));
    const auto seen = same_bits<RouteBackends>(via);
    return seen.data != RAILYARD_BACKEND_UNCONNECTED && seen.atomics != RAILYARD_BACKEND_UNCONNECTED;
  });
  target::acquire();
  return same_bits<RouteBackends>(via);
}

/// Spreads blocks over send queues as their rank would, without the grid's shape.
RAILYARD_DEVICE unsigned block_hash() { return blockIdx.x + blockIdx.y + blockIdx.z; }

/// Checks an operation's arguments, and picks its back end from the PE's current entry in the route table.
template <Rings May>
RAILYARD_STEP BackendChoice checked_route(DeviceState* state, int pe, const void* symmetric, std::size_t bytes,
                                          unsigned alignment, unsigned use) {
  state = target::global(state);
  const unsigned block = May == Rings::never ? 0 : target::opaque(block_hash());
  Fault fault = state->checks ? fault_in(state, symmetric, bytes, alignment) : Fault::none;
  if (static_cast<unsigned>(pe) >= state->pe_count) fault = Fault::pe_out_of_range;
  if (fault != Fault::none) report_and_exit(state, fault, pe);
  const RouteEntry* const entry = target::global(state->routes) + pe;
  RouteBackends via = target::load(&entry->via);
  // Not a choice between the two members, which would put `via` on the stack.
  const auto backend = [&] { return (via.atomics << 8 | via.data) >> (use & kUseAtomics) * 8 & 0xff; };
  if constexpr (May == Rings::if_connected) {
    if (__builtin_expect(backend() == RAILYARD_BACKEND_UNCONNECTED, 0)) via = await_connection(state, pe, via.queue);
    const unsigned needs_proxy = via.proxy_fetches ? kUseProxy | kUseFetch : kUseProxy;
    if (backend() == RAILYARD_BACKEND_DOORBELL && (use & needs_proxy) == 0) {
      const unsigned group = block & ((1U << state->doorbells.block_bits) - 1);
      return {entry->offset, BackendChoice::kFirstSendQueue + via.send_queue + group * via.rails};
    }
  }
  return {entry->offset, backend() == RAILYARD_BACKEND_DIRECT ? BackendChoice::kDirect : via.queue};
}

}  // namespace railyard::detail
