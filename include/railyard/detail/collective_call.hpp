#pragma once

#include <railyard/team.hpp>

namespace railyard::detail {

enum class Collective : std::uint8_t {
  barrier,
  sync,
  broadcast,
  collect,
  fcollect,
  all_to_all,
  all_to_all_shares,
  reduce,
  reduce_scatter,
  split,
  allocate,
  deallocate,
  finalize,
  registration,
  deregistration,
};

/// The arguments of any collective. Counts and strides are in elements of `width` bytes.
struct CollectiveCall {
  Collective kind;
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t count = 0;
  std::size_t width = 1;
  int root = 0;
  bool root_keeps_its_own = false;  ///< The broadcast leaves the root's `to` alone.
  Strides strides{};
  Shares shares{};
};

/// A call's signature detects members that make different calls. It travels in the flags of each sync: the kind in the
/// low bits, and above it a hash of the size, the root and `more`, which is whatever else the members must agree on.
inline constexpr unsigned kSignatureBits = 20;
inline constexpr unsigned kKindBits = 4;

RAILYARD_ANYWHERE std::uint32_t signature_of(const CollectiveCall& call, std::uint64_t more) {
  const std::uint64_t size = call.kind == Collective::collect ? 0 : call.count * call.width;
  const auto mix = [](std::uint32_t so_far, std::uint64_t word) {
    return ((so_far ^ so_far >> 15) + static_cast<std::uint32_t>(word) + static_cast<std::uint32_t>(word >> 32)) *
           0x9e3779b9;
  };
  const std::uint32_t digest = mix(mix(mix(0, size), more), static_cast<unsigned>(call.root));
  return digest >> (32 - kSignatureBits + kKindBits) << kKindBits | static_cast<unsigned>(call.kind);
}

}  // namespace railyard::detail
