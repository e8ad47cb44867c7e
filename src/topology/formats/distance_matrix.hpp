#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "topology/model/machine.hpp"

namespace railyard {

/// What two devices share, nearest first, in nvidia-smi's terms.
enum class PcieDistance : std::uint8_t { pix, pxb, phb, node, sys };

/// A machine that is known only by how far its devices are from each other.
struct DistanceMatrix {
  struct Device {
    std::string label;  ///< For messages.
    std::optional<int> numa;
    CpuSet cpus;
  };

  std::vector<Device> devices;  ///< The GPUs, then the NICs.
  std::size_t gpu_count = 0;
  std::vector<std::vector<std::optional<PcieDistance>>> cells;  ///< Symmetric. None where the source does not tell.
};

/// A machine with these devices, in order, in a made-up PCIe tree that has these distances. Warns where no tree has.
/// The NICs have no names yet.
Machine machine_from_distances(const DistanceMatrix& matrix);

}  // namespace railyard
