#pragma once

#include <array>
#include <atomic>
#include <filesystem>

#include "family.hpp"

namespace nic_sim {

/// What all processes under one scripts/nic-sim share, in a file of its folder. Each device has one RoCE port.
struct Fabric {
  /// The script writes these letters.
  enum class Port : char {
    up = 'u',
    down = 'd',  ///< The host is told.
    cut = 'c',   ///< It stays active, but nothing passes between it and other ports.
  };

  struct Pair {
    enum class State : std::uint8_t { made, receives, stopped };

    std::atomic<int> process;
    std::atomic<std::uint8_t> device;
    std::atomic<State> state;
  };

  std::array<std::atomic<Port>, 64> ports;
  std::atomic<std::uint32_t> pairs_made;
  std::array<Pair, 1 << 20> pairs;  ///< By number, which is never used twice.

  unsigned device_count() const;
};

Fabric& fabric();
Family& family();
std::filesystem::path folder();

/// 0 unless plain writes are to be placed out of order.
std::uint64_t reorder_seed();

/// Whether scripts/nic-sim was given that --fault.
bool has_fault(std::string_view name);

std::uint64_t guid_of(unsigned device);

/// Device i has the addresses fe80::<i+1> and 192.0.2.<i+1>.
std::vector<ibv_gid_entry> gids_of(unsigned device);

/// Answers a request to the kernel's RDMA netlink.
std::string answer_netlink(const std::byte* request, std::size_t bytes);

}  // namespace nic_sim
