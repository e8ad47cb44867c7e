#pragma once

// C++ names and helpers for the layouts of abi.h. Nothing here is public API.

#include <cstddef>
#include <cstdint>
#include <railyard/detail/words.hpp>

namespace railyard::detail {

using RouteBackends = railyard_via;
using RouteEntry = railyard_route;
using Request = railyard_request;
using QueueProgress = railyard_queue_progress;
using BounceTurn = railyard_bounce_turn;
using QueueState = railyard_queue;
using SendQueue = railyard_send_queue;
using DoorbellState = railyard_doorbells;
using KernelStatus = railyard_kernel_status;
using TeamData = railyard_team;
using TeamFlags = railyard_team_flags;
using TeamLevels = railyard_team_levels;
using TeamSlot = railyard_team_slot;
using KernelEagerBuffers = railyard_eager_buffers;
using HeapHeader = railyard_heap_header;
using DeviceState = railyard_device_state;
using HandleData = railyard_handle;

inline constexpr railyard_abi kAbi{RAILYARD_ABI_MAGIC, RAILYARD_ABI_VERSION};
inline constexpr std::int64_t kUnmapped = RAILYARD_UNMAPPED;
inline constexpr std::uint64_t kUnwritten = RAILYARD_UNWRITTEN;
inline constexpr unsigned kNearPes = RAILYARD_NEAR_PES;
inline constexpr unsigned kOffsetBits = RAILYARD_OFFSET_BITS;
inline constexpr std::size_t kRequestValueBytes = sizeof(Request::local) + sizeof(Request::size);
inline constexpr std::size_t kBounceSlots = RAILYARD_BOUNCE_SLOTS;
inline constexpr std::size_t kBounceBytes = RAILYARD_BOUNCE_BYTES;
inline constexpr std::size_t kScratchBytes = RAILYARD_SCRATCH_BYTES;
inline constexpr unsigned kMostBuffers = RAILYARD_MOST_BUFFERS;
inline constexpr unsigned kResultSlots = RAILYARD_RESULT_SLOTS;
inline constexpr std::size_t kProbeBytes = RAILYARD_PROBE_BYTES;
inline constexpr int kRounds = RAILYARD_SYNC_ROUNDS;
inline constexpr unsigned kTeamSlots = RAILYARD_TEAM_SLOTS;
inline constexpr unsigned kOwnerBits = 12;  ///< Of a member's place in its team's levels.
inline constexpr unsigned kEagerSlots = RAILYARD_EAGER_SLOTS;
inline constexpr std::size_t kEagerBytes = RAILYARD_EAGER_BYTES;
inline constexpr std::size_t kAllEagerBytes = kEagerSlots * sizeof(KernelEagerBuffers);
inline constexpr std::uint16_t kWorldSlot = 0;
inline constexpr std::uint16_t kSharedSlot = 1;

using RequestOp = railyard_request_op;

enum class Fault : std::uint32_t {
  none = RAILYARD_FAULT_NONE,
  pe_out_of_range = RAILYARD_FAULT_PE_OUT_OF_RANGE,
  outside_heap = RAILYARD_FAULT_OUTSIDE_HEAP,
  misaligned = RAILYARD_FAULT_MISALIGNED,
  bad_team = RAILYARD_FAULT_BAD_TEAM,
  bad_root = RAILYARD_FAULT_BAD_ROOT,
  other_collective = RAILYARD_FAULT_OTHER_COLLECTIVE,
  bad_context = RAILYARD_FAULT_BAD_CONTEXT,
  pe_outside_team = RAILYARD_FAULT_PE_OUTSIDE_TEAM,
  bad_operation = RAILYARD_FAULT_BAD_OPERATION,
  other_arguments = RAILYARD_FAULT_OTHER_ARGUMENTS,
  two_callers = RAILYARD_FAULT_TWO_CALLERS,
  bad_stride = RAILYARD_FAULT_BAD_STRIDE
};

/// Beyond this an address could wrap round, and so look valid.
RAILYARD_ANYWHERE bool is_within_limit(Strides strides) {
  constexpr std::uint64_t kMost = std::uint64_t{1} << 40;
  return strides.to + kMost <= 2 * kMost && strides.from + kMost <= 2 * kMost;
}

RAILYARD_ANYWHERE bool is_mapped(std::int64_t offset) { return (offset & kUnmapped) == 0; }
RAILYARD_ANYWHERE bool has_direct_atomics(const RouteEntry& route) {
  return route.via.atomics == RAILYARD_BACKEND_DIRECT;
}

RAILYARD_ANYWHERE bool is_nic_atomic(WordUpdate update) {
  return update.width == 8 &&
         (update.op == WordOp::add || update.op == WordOp::compare_swap || update.op == WordOp::load);
}

template <class T>
RAILYARD_ANYWHERE T* shifted(T* pointer, std::int64_t offset) {
  return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(pointer) + static_cast<std::uintptr_t>(offset));
}

RAILYARD_ANYWHERE int pe_of_member(const TeamData& team, int member) {
  const int place = team.start + member * team.stride;
  return team.list != nullptr ? team.list[place] : place;
}

RAILYARD_ANYWHERE std::uint64_t header_of(RequestOp op, int pe = 0, unsigned width = 0, WordOp word_op = WordOp::set) {
  return static_cast<std::uint64_t>(pe) << 32 | width << 24 | static_cast<unsigned>(word_op) << 16 |
         static_cast<unsigned>(op) << 8;
}

RAILYARD_ANYWHERE void escape(Request& request) {
  if (request.local == kUnwritten) request = {request.remote, 0, request.size, request.header | RAILYARD_LOCAL_ESCAPED};
  if (request.size == kUnwritten) request = {request.remote, request.local, 0, request.header | RAILYARD_SIZE_ESCAPED};
}

inline void unescape(Request& request) {
  if ((request.header & RAILYARD_LOCAL_ESCAPED) != 0) request.local = kUnwritten;
  if ((request.header & RAILYARD_SIZE_ESCAPED) != 0) request.size = kUnwritten;
  request.header &= ~std::uint64_t{RAILYARD_LOCAL_ESCAPED | RAILYARD_SIZE_ESCAPED};
}

}  // namespace railyard::detail
