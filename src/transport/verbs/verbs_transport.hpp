#pragma once

#include <map>
#include <memory>
#include <vector>

#include "base/stopwatch.hpp"
#include "memory/heap_memory.hpp"
#include "transport/transport.hpp"

namespace railyard {

/// The part of the plan that verbs carries out.
struct VerbsLayout {
  struct Nic {
    std::string name;
    std::optional<int> node;
    bool may_reach_heap;  ///< If not, all that passes through this NIC goes by message.
    bool needs_flush;
  };

  struct Peer {
    std::string name;  ///< For messages.
    std::string nic;
    int port;
    int gid_index;
  };

  std::vector<Nic> nics;  ///< The main one first; it becomes the heap's updater if it can.
  std::map<int, Peer> peers;
};

/// One reliable queue pair for each peer. `exposed` is as for Transport::expose().
std::unique_ptr<Transport> open_verbs(const VerbsLayout& layout, HeapMemory& heap, std::size_t exposed,
                                      std::span<std::byte> scratch, const AllocatePinned& allocate, Seconds timeout);

}  // namespace railyard
