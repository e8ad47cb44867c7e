#pragma once

#include <optional>
#include <vector>

#include "support/process.hpp"

namespace railyard::test {

struct KfdGpu {
  unsigned domain = 0;
  unsigned location = 0;  ///< Bus, device and function, packed as on the wire.
  int socket = 0;
  unsigned target = 90010;  ///< gfx90a
  unsigned device_id = 0x740c;
};

struct KfdLink {
  bool xgmi = true;
  unsigned weight = 15;
  unsigned least_mb_per_s = 50000;
  unsigned most_mb_per_s = 50000;
  bool refused = false;
};

/// The topology files of AMD's kernel driver for a machine that does not exist.
struct KfdTopology {
  int sockets = 2;
  std::vector<KfdGpu> gpus;
  std::map<std::pair<int, int>, KfdLink> links;  ///< Between two GPUs, the lower index first.
  bool lists_pcie_peers = true;                  ///< As from Linux 6.0.

  void write(const ScratchFolder& folder) const;
};

}  // namespace railyard::test
