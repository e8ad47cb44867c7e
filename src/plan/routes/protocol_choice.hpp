#pragma once

// How each operation crosses the network, and who applies atomics to a heap. These are pure functions of the plan and
// of what init has found out about the NICs.

#include <cstddef>
#include <cstdint>

namespace railyard {

/// The atomics of a GPU, a CPU and a NIC are not atomic with each other, so each heap has exactly one updater.
enum class Updater : std::uint8_t {
  processors,  ///< Each PE's own GPU or CPU, through its mapping.
  nic,         ///< The owner's main NIC.
  proxy,       ///< The owner's proxy.
};

struct HeapFacts {
  bool all_pes_map_it = false;  ///< Over links that carry atomics.
  bool failover = false;
  bool main_nic_has_atomics = false;  ///< It reaches the heap, has passed a probe and has not failed since.
  bool on_gpu = false;
};

/// A NIC's atomic cannot be repeated safely after a link fails, so failover rules the NIC out. NICs have no atomics of
/// 4 bytes. On a GPU such words are still read and written through the NIC, since a copy could wait for a kernel.
constexpr Updater choose_updater(const HeapFacts& heap, unsigned width = 8) {
  if (heap.all_pes_map_it) return Updater::processors;
  const bool nic_serves = heap.main_nic_has_atomics && !heap.failover && (width == 8 || heap.on_gpu);
  return nic_serves ? Updater::nic : Updater::proxy;
}

enum class Protocol : std::uint8_t {
  active_message,  ///< In a packet, which the target's proxy applies.
  ordered_rdma,    ///< One-sided on the main connection, in order with its packets.
  unordered_rdma,  ///< One-sided and in no order: stripes, or a connection that keeps none.
};

/// What a connection can do, as its two ends have agreed at wireup.
struct ConnectionFacts {
  bool one_sided = false;  ///< NICs reach both heaps.
  bool atomics = false;    ///< The NIC at the far end is the updater of that heap.

  /// As on a queue pair: a packet, a read or an atomic lands after the earlier writes, but a completed write may still
  /// be on its way to memory. On other connections a write lands at any time until it is complete.
  bool ordered = false;

  std::size_t least_bytes = 0;  ///< A smaller transfer is faster as an active message.

  /// Even on an ordered connection, a write may pass earlier ones, as under adaptive routing.
  bool writes_may_pass = false;

  /// A connection that is not ordered may still keep a packet behind the earlier writes, as one stream of TCP does.
  bool packets_follow_writes = false;
};

/// A target may poll for the data of a put up to this size, so such a put must never arrive twice.
inline constexpr std::size_t kPolledPutBytes = 256;

constexpr Protocol choose_get_protocol(const ConnectionFacts& main, std::size_t stripes, std::size_t bytes) {
  // Below this, a second rail saves less than the round trip that it adds to a fence.
  constexpr std::size_t kStripeFrom = std::size_t{128} << 10;
  if (!main.one_sided || bytes < main.least_bytes) return Protocol::active_message;
  return main.ordered && (bytes < kStripeFrom || stripes < 2) ? Protocol::ordered_rdma : Protocol::unordered_rdma;
}

/// On a route that has a relay, a smaller transfer is faster as it would go without one.
inline constexpr std::size_t kRelayedFrom = std::size_t{64} << 10;

/// Only active messages are applied exactly once when a link fails.
constexpr Protocol choose_put_protocol(const ConnectionFacts& main, std::size_t stripes, std::size_t bytes,
                                       bool failover) {
  return failover && bytes <= kPolledPutBytes ? Protocol::active_message : choose_get_protocol(main, stripes, bytes);
}

/// What a put by that protocol counts as, when it must follow a fence.
constexpr Protocol order_of_put(const ConnectionFacts& main, Protocol protocol) {
  return protocol == Protocol::ordered_rdma && main.writes_may_pass ? Protocol::unordered_rdma : protocol;
}

/// `nics_have_it`: the operation is one of those that NICs can do.
constexpr Protocol choose_atomic_protocol(const ConnectionFacts& main, bool nics_have_it, bool failover) {
  return main.atomics && nics_have_it && !failover ? Protocol::ordered_rdma : Protocol::active_message;
}

}  // namespace railyard
