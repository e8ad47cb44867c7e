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
};

inline constexpr unsigned kOffsetBits = 48;

/// What each word of a free slot holds. No header is equal to it, and nor is the distance between two addresses.
inline constexpr std::uint64_t kUnwritten = 0x9d3c'6b17'e4a2'58f1;

/// One slot of the ring. A kernel stores the four words with no fence between them, so they may arrive in any order:
/// the request is ready once none of them is kUnwritten. The proxy puts that value back when it frees the slot.
struct alignas(32) Request {
  std::uint64_t remote;
  std::uint64_t local;
  std::uint64_t size;
  std::uint64_t header;  ///< From the top: PE (32 bits), width, WordOp, RequestOp, the flags below (8 each).
};

// A program's own value may happen to be kUnwritten. It then travels as 0, with a flag.
inline constexpr std::uint64_t kLocalEscaped = 1;
inline constexpr std::uint64_t kSizeEscaped = 2;

RAILYARD_ANYWHERE void escape(Request& request) {
  if (request.local == kUnwritten) request = {request.remote, 0, request.size, request.header | kLocalEscaped};
  if (request.size == kUnwritten) request = {request.remote, request.local, 0, request.header | kSizeEscaped};
}

inline void unescape(Request& request) {
  if ((request.header & kLocalEscaped) != 0) request.local = kUnwritten;
  if ((request.header & kSizeEscaped) != 0) request.size = kUnwritten;
  request.header &= ~(kLocalEscaped | kSizeEscaped);
}

RAILYARD_ANYWHERE std::uint64_t header_of(RequestOp op, int pe = 0, unsigned width = 0, WordOp word_op = WordOp::set) {
  return static_cast<std::uint64_t>(pe) << 32 | width << 24 | static_cast<unsigned>(word_op) << 16 |
         static_cast<unsigned>(op) << 8;
}

inline constexpr std::size_t kRequestValueBytes = 16;
inline constexpr std::size_t kBounceSlots = 256;
inline constexpr std::size_t kBounceBytes = 2048;

enum class Fault : std::uint32_t {
  none,
  pe_out_of_range,
  outside_heap,
  misaligned,
  bad_team,
  bad_root,
  other_collective,
  bad_context,
  pe_outside_team,
  bad_operation
};

/// Lies in pinned host memory. Kernels load and store here, and never do a read-modify-write.
struct Mailbox {
  alignas(128) std::uint64_t room;       ///< The ring has a free slot for each ticket below this.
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

struct TeamData {
  const int* list;  ///< Null, or PEs in pinned host memory, which start and stride then pick from.
  int start;
  int stride;
  int size;
  int rank;
  std::uint32_t serial;  ///< Tells the team from earlier owners of its slot.
  std::uint16_t slot;
  bool is_direct;  ///< All members map each other's heaps.

  RAILYARD_ANYWHERE int pe_of(int member) const {
    const int place = start + member * stride;
    return list != nullptr ? list[place] : place;
  }
};

inline constexpr int kRounds = 32;

/// Flags hold epochs, which only grow, so none is ever reset.
struct alignas(128) TeamFlags {
  /// For even and odd epochs: a peer can be one meeting ahead but not two, so it never overwrites an unread flag.
  std::uint64_t syncs[2][kRounds];
  std::uint64_t steps[2 * kRounds];
  std::uint64_t values[kRounds];
};

struct TeamSlot {
  TeamData team;
  std::uint64_t kernel_epoch;
  TeamFlags kernels;
  TeamFlags hosts;
};

inline constexpr unsigned kTeamSlots = 256;
inline constexpr std::uint16_t kWorldSlot = 0;
inline constexpr std::uint16_t kSharedSlot = 1;

/// No MTU is larger.
inline constexpr std::size_t kTrialBytes = 4096;

/// The start of every heap.
struct HeapHeader {
  std::uint64_t nic_trial;  ///< Where the NIC's atomics are tried at init.
  TeamSlot teams[kTeamSlots];
  std::byte route_trial[kTrialBytes];  ///< Takes the writes that prove a route.
};

/// Lies in GPU memory.
struct DeviceState {
  const RouteEntry* routes;
  std::byte* heap;
  std::uint64_t heap_size;
  Mailbox* mailbox;
  Request* ring;
  std::byte* bounce;
  std::uint32_t ring_mask;  ///< The ring's size, a power of two, less one.
  std::uint32_t pe_count;
  bool checks;
  std::uint32_t fault_claimed;
  std::uint64_t start;   ///< Of the program's part of the heap.
  std::uint64_t extent;  ///< The allocated part of the heap ends here. Kept up only under RAILYARD_CHECK.
  alignas(128) std::uint64_t watch_turn;
  alignas(128) std::uint64_t claimed;
  alignas(128) std::uint64_t room_cache;  ///< A recent Mailbox::room.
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
  bool checks;  ///< No PE is near then, so that each operation takes the path that checks it.
};

}  // namespace railyard::detail
