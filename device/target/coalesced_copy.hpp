#pragma once

// How the lanes of a group share a copy on a GPU, and on the CPU target under RAILYARD_CHAOS. `Memory` has load() and
// store() for one unit. Include it after the target has defined its macros.

#include <cstddef>
#include <railyard/detail/words.hpp>
#include <railyard/device/target/types.hpp>

namespace railyard::target {

/// One integer, since Clang keeps a copied array on the stack.
template <std::size_t Bytes>
struct __attribute__((may_alias, aligned(Bytes))) Unit {
  std::conditional_t<Bytes == 16, __uint128_t, detail::Unsigned<Bytes>> bits;
};

template <unsigned Bytes, class Memory>
RAILYARD_DEVICE void copy_unit(std::byte* to, const std::byte* from, Memory memory) {
  memory.store(reinterpret_cast<Unit<Bytes>*>(to), memory.load(reinterpret_cast<const Unit<Bytes>*>(from)));
}

/// Neighbouring lanes move neighbouring units, from byte `first` on.
template <unsigned Bytes, class Size, class Memory>
RAILYARD_DEVICE void copy_units(std::byte* to, const std::byte* from, detail::Given<Size> first, Size bytes, Lane lane,
                                Memory memory) {
  RAILYARD_ROLLED
  for (Size at = first + lane.rank * Bytes; at < bytes; at += lane.count * Bytes) {
    copy_unit<Bytes>(to + at, from + at, memory);
  }
}

/// Several loads in flight hide the latency of a link. `Row` lanes take a tile of `InFlight` rows of 16-byte units, so
/// that a lane's accesses lie a constant distance apart and share one address register. Returns the bytes that whole
/// tiles cover.
template <unsigned Row, unsigned InFlight, class Size, class Memory>
RAILYARD_DEVICE Size copy_tiles(std::byte* to, const std::byte* from, Size bytes, Lane lane, Memory memory) {
  using Wide = Unit<16>;
  constexpr unsigned kTile = Row * InFlight * sizeof(Wide);
  const unsigned tiles_at_once = lane.count / Row;
  const Size end = tiles_at_once != 0 ? bytes / kTile * kTile : 0;
  if (lane.rank / Row >= tiles_at_once) return end;
  RAILYARD_ROLLED
  for (Size at = lane.rank / Row * kTile + lane.rank % Row * 16; at < end; at += tiles_at_once * kTile) {
    decltype(Wide::bits) held[InFlight];
    for (unsigned k = 0; k < InFlight; ++k) held[k] = memory.load(reinterpret_cast<const Wide*>(from + at) + k * Row);
    for (unsigned k = 0; k < InFlight; ++k) memory.store(reinterpret_cast<Wide*>(to + at) + k * Row, held[k]);
  }
  return end;
}

/// One lane's part of a copy, in the widest unit that the two addresses allow. `Row` is 1 for a lone thread.
/// A 32-bit `Size`, for a short copy, saves registers.
template <unsigned Row, unsigned InFlight, class Size, class Memory>
RAILYARD_DEVICE void copy_coalesced(void* destination, const void* source, Size bytes, Lane lane, Memory memory) {
  auto* to = static_cast<std::byte*>(destination);
  const auto* from = static_cast<const std::byte*>(source);
  const auto address = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(to));
  const unsigned skew = address ^ static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(from));
  const unsigned unit = skew % 16 == 0 ? 16 : skew % 8 == 0 ? 8 : skew % 4 == 0 ? 4 : 1;

  // The bytes before the first whole unit and after the last.
  const unsigned to_boundary = (0 - address) & (unit - 1);
  const unsigned head = to_boundary < bytes ? to_boundary : static_cast<unsigned>(bytes);
  const unsigned edges = head + (static_cast<unsigned>(bytes - head) & (unit - 1));
  bytes -= edges;
  // Words stay whole there too, since a peer may poll one as a flag.
  const unsigned grain = skew | head | edges | address;
  RAILYARD_ROLLED
  for (unsigned edge = lane.rank; edge < edges; edge += lane.count) {
    const Size at = edge < head ? edge : bytes + edge;
    if (grain % 8 == 0) {
      if (edge % 8 == 0) copy_unit<8>(to + at, from + at, memory);
    } else if (grain % 4 == 0) {
      if (edge % 4 == 0) copy_unit<4>(to + at, from + at, memory);
    } else {
      copy_unit<1>(to + at, from + at, memory);
    }
  }
  to += head;
  from += head;

  if (unit == 16) {
    copy_units<16>(to, from, InFlight > 1 ? copy_tiles<Row, InFlight>(to, from, bytes, lane, memory) : 0, bytes, lane,
                   memory);
  } else if (unit == 8) {
    copy_units<8>(to, from, 0, bytes, lane, memory);
  } else if (unit == 4) {
    copy_units<4>(to, from, 0, bytes, lane, memory);
  } else {
    copy_units<1>(to, from, 0, bytes, lane, memory);
  }
}

}  // namespace railyard::target
