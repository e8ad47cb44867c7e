#pragma once

#include <vector>

#include "base/settings.hpp"
#include "plan/paths/graph.hpp"

// How many channels a collective library should open. The runtime has none, so this is advice.
namespace railyard {

/// The channels between two GPUs of one machine.
int local_pair_channels(const Gpu& gpu, const Path& path);

struct ChannelFacts {
  int collective = 1;            ///< The channels that collectives use.
  int min_pair_channels = 1;     ///< The least that any GPU of the machine has with any peer.
  bool all_direct = false;       ///< Every pair of the machine's GPUs has an NVL path.
  bool one_gpu_per_cpu = false;  ///< No NUMA node has two GPUs.
  bool nvidia = false;
};

struct Channels {
  int total = 0;
  int per_peer = 0;
  std::vector<int> order;  ///< Bit-reversed, so that neighbouring peers take channels far apart.
};

Channels count_channels(const ChannelFacts& facts, const Settings& settings);

}  // namespace railyard
