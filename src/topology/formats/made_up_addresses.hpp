#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "topology/model/machine.hpp"

// PCI addresses for a source that has none. They keep the source's order, and a snapshot keeps them recognisable.
namespace railyard {

/// Each is the first bus of a range with room for all that the limits allow.
enum class AddressRange : std::uint8_t { gpus = 0x00, nics = 0x10, switches = 0x40 };

inline BusId made_up_address(AddressRange range, std::size_t index) {
  const auto bus = static_cast<std::uint8_t>(static_cast<std::size_t>(range) + index / 32);
  return {0xffff, bus, static_cast<std::uint8_t>(index % 32), 0};
}

/// A host bridge is known by its bus alone, so each needs one.
inline BusId made_up_host_bridge(std::size_t index) {
  return {static_cast<std::uint32_t>(0xffff + index / 256), static_cast<std::uint8_t>(index), 0, 0};
}

inline bool has_made_up_addresses(const Machine& machine) {
  const std::uint32_t domain = made_up_address(AddressRange::gpus, 0).domain;
  const auto is_made_up = [&](const Gpu& gpu) { return gpu.bus.domain == domain; };
  return !machine.gpus.empty() && std::ranges::all_of(machine.gpus, is_made_up);
}

}  // namespace railyard
