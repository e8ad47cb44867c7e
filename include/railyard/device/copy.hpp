#pragma once

#include <railyard/device/groups.hpp>

namespace railyard::detail {

struct Lane {
  unsigned rank;
  unsigned count;
};

/// One integer, since Clang keeps a copied array on the stack.
template <std::size_t Bytes>
struct __attribute__((may_alias, aligned(Bytes))) Unit {
  std::conditional_t<Bytes == 16, __uint128_t, Unsigned<Bytes>> bits;
};

/// Neighbouring lanes move neighbouring units. Both pointers must lie alike within a unit.
/// Several loads in flight hide the latency of a link, and cost registers.
template <std::size_t Bytes, unsigned InFlight = 1>
RAILYARD_DEVICE void copy_in_units(std::byte* to, const std::byte* from, std::size_t bytes, Lane lane) {
  const std::size_t to_boundary = (0 - reinterpret_cast<std::uintptr_t>(to)) % Bytes;
  const std::size_t head = to_boundary < bytes ? to_boundary : bytes;
  const std::size_t units = (bytes - head) / Bytes;
  auto* const body_to = reinterpret_cast<Unit<Bytes>*>(to + head);
  const auto* const body_from = reinterpret_cast<const Unit<Bytes>*>(from + head);

  RAILYARD_ROLLED
  for (std::size_t i = lane.rank; i < head; i += lane.count) to[i] = from[i];
  const std::size_t step = lane.count;
  std::size_t i = lane.rank;
  if constexpr (InFlight > 1) {
    RAILYARD_ROLLED
    for (; i + (InFlight - 1) * step < units; i += InFlight * step) {
      decltype(body_from->bits) held[InFlight];
      for (unsigned k = 0; k < InFlight; ++k) held[k] = body_from[i + k * step].bits;
      for (unsigned k = 0; k < InFlight; ++k) body_to[i + k * step].bits = held[k];
    }
  }
  RAILYARD_ROLLED
  for (; i < units; i += step) body_to[i].bits = body_from[i].bits;
  RAILYARD_ROLLED
  for (i = head + units * Bytes + lane.rank; i < bytes; i += step) to[i] = from[i];
}

/// One lane's part of a copy, in the widest unit that the two addresses allow.
template <unsigned InFlight>
RAILYARD_DEVICE void copy_coalesced(void* to, const void* from, std::size_t bytes, Lane lane) {
  const std::uintptr_t skew = reinterpret_cast<std::uintptr_t>(to) ^ reinterpret_cast<std::uintptr_t>(from);
  auto* const target = static_cast<std::byte*>(to);
  const auto* const source = static_cast<const std::byte*>(from);
  if (skew % 16 == 0) {
    copy_in_units<16, InFlight>(target, source, bytes, lane);
  } else if (skew % 8 == 0) {
    copy_in_units<8>(target, source, bytes, lane);
  } else if (skew % 4 == 0) {
    copy_in_units<4>(target, source, bytes, lane);
  } else {
    copy_in_units<1>(target, source, bytes, lane);
  }
}

/// Call it straight after a sync of the group. Where lanes take turns, no second sync is needed.
template <class Group, unsigned InFlight = 4>
RAILYARD_DEVICE void copy(void* to, const void* from, std::size_t bytes) {
  if constexpr (target::kLanesRunTogether) {
    copy_coalesced<InFlight>(to, from, bytes, {Group::rank(), Group::size()});
  } else if ((std::is_same_v<Group, Thread> || target::first_at_sync()) && bytes != 0) {
    __builtin_memmove(to, from, bytes);
  }
}

}  // namespace railyard::detail
