#pragma once

// The memory that kernels and the host share. Nothing here is public API.

#include <cstddef>
#include <cstdint>
#include <railyard/detail/words.hpp>

namespace railyard::detail {

/// Heaps are page aligned, so no real offset between two of them is odd.
inline constexpr std::int64_t kUnmapped = 1;

RAILYARD_ANYWHERE bool is_mapped(std::int64_t offset) { return (offset & kUnmapped) == 0; }

template <class T>
RAILYARD_ANYWHERE T* shifted(T* pointer, std::int64_t offset) {
  return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(pointer) + static_cast<std::uintptr_t>(offset));
}

enum class Carrier : std::uint8_t { direct, queue };

/// How this PE reaches one peer.
struct alignas(16) RouteEntry {
  std::int64_t offset;  ///< From this PE's heap to the peer's, or kUnmapped.
  Carrier atomics;      ///< A mapped heap that others reach by network takes all its atomics through the queue.
};
static_assert(sizeof(RouteEntry) == 16);

enum class RequestOp : std::uint8_t {
  put_value,     ///< `width` bytes, held in `local` and `size`
  put_heap,      ///< `size` bytes from heap offset `local`
  put_bounce,    ///< `size` bytes from bounce slot `local`
  get_heap,      ///< `size` bytes to heap offset `local`
  get_bounce,    ///< `size` bytes to bounce slot `local`
  atomic,        ///< operand in `local`
  fetch_atomic,  ///< the same, with the expected word in `size` and the bounce slot on top of `remote`
  signal_set,    ///< value in `local`; ordered after all earlier requests to that PE
  signal_add,
  notify,  ///< a barrier's flag: a put that no later quiet has to vouch for
  fence,
  quiet,
  flush,  ///< makes what the network has written to this heap visible to kernels
};

inline constexpr unsigned kOffsetBits = 48;

/// One slot of the ring. It is ready once its header, which is written last, holds the current lap.
struct alignas(32) Request {
  std::uint64_t remote;
  std::uint64_t local;
  std::uint64_t size;
  std::uint64_t header;  ///< From the top: PE (32 bits), width, WordOp, RequestOp, lap (8 each).
};

RAILYARD_ANYWHERE std::uint64_t header_of(RequestOp op, int pe = 0, unsigned width = 0, WordOp word_op = WordOp::set) {
  return static_cast<std::uint64_t>(pe) << 32 | width << 24 | static_cast<unsigned>(word_op) << 16 |
         static_cast<unsigned>(op) << 8;
}

RAILYARD_ANYWHERE std::uint8_t lap_of(std::uint64_t ticket, unsigned depth_bits) {
  return static_cast<std::uint8_t>((ticket >> depth_bits) + 1);
}

inline constexpr std::size_t kRequestValueBytes = 16;
inline constexpr std::size_t kBounceSlots = 256;
inline constexpr std::size_t kBounceBytes = 2048;

enum class Fault : std::uint32_t { none, pe_out_of_range };

/// Lies in pinned host memory. Kernels load and store here, and never do a read-modify-write.
struct Mailbox {
  alignas(128) std::uint64_t consumed;   ///< Requests that the proxy has taken from the ring.
  alignas(128) std::uint64_t completed;  ///< Requests that are done, with all before them.
  alignas(128) std::uint32_t aborted;
  Fault fault;
  int fault_pe;
  unsigned fault_block;
  unsigned fault_thread;
  alignas(128) std::uint64_t fetched;  ///< The result of an atomic that a kernel did for the host.
};

struct BounceTurn {
  std::uint64_t lap;         ///< How many owners the slot has had.
  std::uint64_t busy_until;  ///< The slot is the proxy's until this many requests are complete.
};

inline constexpr unsigned kBarrierRounds = 32;

struct alignas(64) BarrierFlag {
  std::uint64_t epoch;
};

/// The start of every heap.
struct HeapHeader {
  BarrierFlag kernel_barrier[kBarrierRounds];
  BarrierFlag host_barrier[2][kBarrierRounds];  ///< For even and odd epochs.
  std::uint64_t nic_trial;                      ///< Where the NIC's atomics are tried at init.
};

/// Lies in GPU memory.
struct DeviceState {
  const RouteEntry* routes;
  std::byte* heap;
  std::uint64_t heap_size;
  Mailbox* mailbox;
  Request* ring;
  std::byte* bounce;
  unsigned depth_bits;
  std::uint32_t fault_claimed;
  std::uint64_t barrier_epoch;
  alignas(128) std::uint64_t claimed;
  alignas(128) std::uint64_t consumed_cache;
  alignas(128) std::uint64_t bounce_claimed;
  alignas(128) BounceTurn bounce_turns[kBounceSlots];
};

inline constexpr unsigned kNearPes = 16;

/// Travels by value in a kernel's arguments, so that reaching a near PE takes no load from global memory.
struct HandleData {
  std::int64_t near_offsets[kNearPes];  ///< Of PEs near_first and up.
  DeviceState* state;
  int near_first;
  std::uint32_t near_atomics;  ///< Bit i: atomics on PE near_first + i are direct.
  int pe;
  int pe_count;
  bool has_queue;
  bool flush_on_arrival;
};

}  // namespace railyard::detail
